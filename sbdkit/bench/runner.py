"""Running suites and writing their report."""

import os
import pkgutil
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from sbdkit.bench import suites as suite_package
from sbdkit.bench.report import write_report
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import describe, synthetic
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.video import Size

_SYNTHETIC_SIZES = [Size(640, 360), Size(1280, 720)]


def suite_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(suite_package.__path__)]


def run_bench(
    videos: Sequence[str | os.PathLike[str]],
    folder: Path,
    *,
    suites: Sequence[str] = (),
    footage: Path | None = None,
    inputs: Path | None = None,
    repeats: int = 7,
    quick: bool = False,
    prepare_only: bool = False,
    progress: Progress = no_progress,
) -> list[Section]:
    """Run the suites named, or all, and write `speed.md` with its plot and figures into `folder`.

    Without videos, synthetic ones are made. `inputs` keeps the loops and encodes for later runs;
    `prepare_only` makes them and times nothing.
    """
    modules = _load(suites or suite_names())
    if prepare_only and inputs is None:
        raise UsageError("preparing needs a folder to keep the inputs in")
    if footage is not None and not footage.is_dir():
        raise InputError(footage, "no such folder")
    paths = [describe(Path(video).absolute()).path for video in videos]
    if not prepare_only:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sbdkit-bench-") as scratch:
        inputs = (inputs or Path(scratch)).absolute()
        inputs.mkdir(parents=True, exist_ok=True)
        paths = paths or [synthetic(size, inputs) for size in _SYNTHETIC_SIZES[: 1 if quick else None]]
        repeats = 1 if quick else repeats
        bench = Bench(paths, footage and footage.absolute(), inputs, repeats, quick, prepare_only, progress)
        sections = [module.run(bench) for module in modules]
    if not prepare_only:
        write_report(sections, folder)
    return sections


def _load(names: Sequence[str]) -> list[ModuleType]:
    if unknown := sorted(set(names) - set(suite_names())):
        raise UsageError(f"no suite '{unknown[0]}': use {', '.join(suite_names())}")
    modules = [import_module(f"{suite_package.__name__}.{name}") for name in set(names)]
    return sorted(modules, key=lambda module: (module.ORDER, module.__name__))

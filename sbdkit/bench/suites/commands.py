"""Every command on a small input, and on one ten times the size."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sbdkit.bench.labels import TRANSITIONS_A_VIDEO, random_labels
from sbdkit.bench.suite import Bench, Case, Section, at_two_sizes
from sbdkit.bench.timing import find_program, sbdkit_command
from sbdkit.bench.videos import encoded, looped, opening
from sbdkit.core.files import write_text
from sbdkit.core.wording import counted
from sbdkit.datasets import write_dataset, write_run, write_two_csv
from sbdkit.detectors import DETECTORS
from sbdkit.scoring import score_runs
from sbdkit.synth import load_source
from sbdkit.synth.segments.rows import SEGMENT_FRAMES

ORDER = 40
_METHOD = (
    "Each command once on a small input and once on ten times that, so the second row of a pair less the "
    "first is nine times the work without the start-up. "
    "Video is the first one given, as 240p H.264; labels and runs are random."
)
_RECIPE = """
network = "fast"
data = [{ name = "S", kind = "synthetic", dataset = "footage" }]
schedule = { steps = 1, batch = 4, learning_rate = 0.001 }
settings = { validation_sequences = 4 }
"""


def run(bench: Bench) -> Section:
    paired = at_two_sizes(partial(_cases, bench))
    return bench.measure("Every command", _METHOD, [_case("", "--help"), *paired, _case("", "demo")])


def _case(size: str, command: str, *arguments: object, frames: int | None = None) -> Case:
    label = f"{command}: {size}" if size else command
    return Case(label, [sbdkit_command(*command.split(), *arguments)], frames, repeats=1)


def _cases(bench: Bench, scale: int) -> Iterator[Case]:
    folder = bench.inputs / f"commands-{scale}"
    shutil.rmtree(folder, ignore_errors=True)
    unit = 1 if bench.quick else 10
    yield from _label_cases(folder, 5 * unit * scale)
    yield from _video_cases(bench, folder, unit * scale)
    yield from _synthesis_cases(folder, unit * scale)


def _label_cases(folder: Path, count: int) -> Iterator[Case]:
    labels, found = folder / "labels", folder / "found.parquet"
    reference, run = random_labels(count)
    write_two_csv(reference, labels)
    write_run(run, found)
    score_runs(labels, [found], workspace=folder)
    size = counted(count * TRANSITIONS_A_VIDEO, "transition")
    yield _case(size, "ingest", "labels", labels)
    yield _case(size, "datasets", labels)
    yield _case(size, "score", "--gt", labels, found)
    yield _case(size, "score --by frames", "--gt", labels, found)
    yield _case(size, "report", "--workspace", folder, "-o", "report")


def _video_cases(bench: Bench, folder: Path, seconds: int) -> Iterator[Case]:
    piece = encoded(bench.videos[0], "H.264", 240, 2 if bench.quick else 10, bench.inputs)
    clip, short, many = looped(piece, seconds, bench.inputs), opening(piece, 2, bench.inputs), folder / "many"
    many.mkdir()
    for number in range(seconds):
        shutil.copyfile(short.path, many / f"{number}.mp4")
    size = f"{clip.seconds:.0f} s"
    for detector in DETECTORS:
        yield _case(size, f"detect -d {detector}", clip.path, frames=clip.frames)
    yield _case(size, "detect --live", clip.path, frames=clip.frames)
    files = f"{counted(seconds, 'file')} of 2 s"
    yield _case(files, "detect", many, "-o", "run.parquet", frames=short.frames * seconds)
    if find_program("ffmpeg"):
        yield _case(size, "split", clip.path, frames=clip.frames)
        yield _case(size, "split --copy", clip.path, frames=clip.frames)
        yield _case(
            files, "split --skip graphic --crop-borders --height 144", many, frames=short.frames * seconds
        )
    yield _case(size, "mine", clip.path, frames=clip.frames)


def _synthesis_cases(folder: Path, count: int) -> Iterator[Case]:
    footage, recipe = folder / "footage", folder / "recipe.toml"
    write_dataset(load_source(), footage)
    write_text(recipe, _RECIPE)
    yield _case(
        counted(5 * count, "segment"), "synth dissolves", "-n", 5 * count, frames=5 * count * SEGMENT_FRAMES
    )
    yield _case(
        counted(5 * count, "segment"), "synth wipes", "-n", 5 * count, frames=5 * count * SEGMENT_FRAMES
    )
    yield _case(
        counted(10 * count, "frame"), "synth videos", "-n", 1, "--frames", 10 * count, frames=10 * count
    )
    steps = max(1, count // 5)
    yield _case(counted(steps, "step"), "train", recipe, "--data", footage, "--steps", steps, "-o", "model")

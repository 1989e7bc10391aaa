"""Options and terminal output that commands share."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, reduce
from pathlib import Path
from typing import Any

import click

from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.urls import Url, is_url
from sbdkit.core.workspace import Workspace

_QUIET_SECONDS = 1.0  # a short clip should not wait for the import of rich


class LocalPath(click.Path):
    """Refuses a URL, which `Path` would turn into folders that are named after its key."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_url(value):
            self.fail(f"{Url(value)} is a URL, and this takes a local path", param, ctx)
        return super().convert(value, param, ctx)


workspace_option = click.option(
    "--workspace",
    type=LocalPath(file_okay=False, path_type=Path),
    callback=lambda ctx, _, folder: Workspace.find(folder or ctx.obj),
    help="Folder of manifests, runs, models and reports.  [default: $SBDKIT_WORKSPACE, or the current one]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")
device_option = click.option("--device", default="cpu", help="Where networks run: cpu, cuda or cuda:N.")
workers_option = click.option(
    "-j", "--workers", type=click.IntRange(1), help="Worker processes.  [default: one a core]"
)
ray_option = click.option(
    "--ray",
    is_flag=False,
    flag_value="",
    callback=lambda _, __, address: address is not None and (address or True),
    metavar="[ADDRESS]",
    help="Run on Ray Data: at ADDRESS, at $RAY_ADDRESS, or on the cluster that runs here, if any.",
)
DETECTOR_HELP = (
    "fast, deepsbd, histogram, liu, transnetv2, pyscenedetect, scdet, another that is installed, "
    "a model's folder, module:Name or file.py:Name."
)
detector_option = click.option("-d", "--detector", help=f"{DETECTOR_HELP}  [default: fast]")
threshold_option = click.option(
    "-t",
    "--threshold",
    type=float,
    help="Lowest score that counts as a transition.  [default: the detector's or the run's]",
)
run_format_option = click.option(
    "--run-format", metavar="F", help="The format of a run, where it is ambiguous."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Also replace files that were edited or made elsewhere."
)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    return lambda function: reduce(lambda decorated, option: option(decorated), reversed(options), function)


def _parse_crop(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,9}(\s*,\s*\d{1,9}){3}", text.strip()):
        raise click.BadParameter(f"'{text}' is not X,Y,WIDTH,HEIGHT in pixels, such as 0,140,1920,800")
    return tuple(map(int, text.split(",")))


job_options = together(device_option, workers_option, ray_option, json_option, workspace_option)
# Shared by `detect` and `split`. Each is named as the keyword that it sets.
shot_options = together(
    detector_option,
    threshold_option,
    click.option(
        "--run",
        type=LocalPath(path_type=Path),
        help="Take the transitions from this run or label file instead of detecting them.",
    ),
    run_format_option,
    click.option(
        "--gapless/--clean",
        default=None,
        help="Split each gradual in its middle, or leave its blended frames out.  [default: clean]",
    ),
    click.option("--min-length", metavar="TIME", help="A shorter shot loses the weaker of its boundaries."),
    click.option("--max-length", metavar="TIME", help="A longer shot is divided into equal parts."),
    click.option("--start", metavar="TIME", help="Leave out what comes before."),
    click.option("--end", metavar="TIME", help="Leave out the rest."),
    click.option(
        "--crop", metavar="X,Y,W,H", callback=_parse_crop, help="Look for transitions in this rectangle only."
    ),
    click.option("--rate", metavar="FPS", help="Of image folders, and streams without timestamps."),
    click.option("--exact", is_flag=True, help="Use one plain decoder: slower, with the same result."),
    overwrite_option,
    job_options,
)
TIME_HELP = "TIME is seconds (1.5), a clock time (00:01:30.5), frames (15f) or a timecode (01:00:02:12)."


def exit_on(failures: Sequence[object], videos: int = 0) -> None:
    """List the videos that failed, if any, and end with status 1."""
    for failure in failures:
        click.echo(f"Error: {failure}", err=True)
    if failures and videos > 1:
        click.echo(f"{len(failures):,} of {videos:,} videos failed", err=True)
    if failures:
        raise click.exceptions.Exit(1)


def echo_json(fields: Mapping[str, Any]) -> None:
    click.echo(json.dumps(fields, allow_nan=False))


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    with suppress(BrokenPipeError):  # Ctrl-C ends `| tee` too, and the results are yet to be written
        click.echo(f"Warning: {message}", err=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per step on standard error, if that is a terminal, once a step is announced or proves long."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    start = time.monotonic()
    with ExitStack() as stack:
        shown = cache(lambda: stack.enter_context(_shown_bars()))

        def advance(step: str, done: int, total: int | None) -> None:
            if done == 0 or time.monotonic() - start > _QUIET_SECONDS or shown.cache_info().currsize:
                shown()(step, done, total)

        yield advance


@contextmanager
def _shown_bars() -> Iterator[Progress]:
    import rich.console
    import rich.markup
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bars:
        tasks: dict[str, rich.progress.TaskID] = {}

        def advance(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(rich.markup.escape(step))
            bars.update(tasks[step], completed=done, total=total, visible=done != total)

        yield advance

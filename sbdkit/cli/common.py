"""Options and terminal output that commands share."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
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


def echo_json(fields: Mapping[str, Any]) -> None:
    click.echo(json.dumps(fields, allow_nan=False))


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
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

"""Where the results of a job go when it is stopped."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sbdkit.core.errors import warn
from sbdkit.core.results import Detection
from sbdkit.core.urls import Url, is_url, shown
from sbdkit.jobs.inputs import VideoFile
from sbdkit.jobs.outputs import PRINTED, Output, Outputs

T = TypeVar("T")
_PREFIX = "partial-"  # in front, since the end of a name tells its format
_SAYS_SO_ITSELF = {"json", "jsonl", "parquet"}


class ClosedPipeGuard:
    """Ctrl-C also ends the rest of a pipeline. The error of printing to that waits until files are written.

    A feed, which cannot be read again, is stopped as if by Ctrl-C whenever its reader goes.
    """

    def __init__(self, stop: threading.Event, live: bool) -> None:
        self._stop, self._live = stop, live
        self._error: BrokenPipeError | None = None

    def __call__(self, show: Callable[[T], object] | None) -> Callable[[T], object] | None:
        def guarded(item: T) -> None:
            try:
                if show and not self._error:
                    show(item)
            except BrokenPipeError as error:
                if not (self._live or self._stop.is_set()):
                    raise
                self._error = error
                self._stop.set()

        return guarded if show else None

    def close(self) -> None:
        if self._error:
            raise self._error


def write_partial(
    outputs: Iterable[Output],
    checked: Callable[[list[Output]], AbstractContextManager[Outputs]],
    videos: Sequence[VideoFile],
    stopped: Sequence[Detection],
    together: Callable[[], Iterable[Detection]],
) -> None:
    """Write the `stopped` videos' own files, and those of all `together`. Finished ones have theirs already.

    A partial result must neither pass for a whole one nor replace one.
    """
    renamed = [
        output if len(videos) == 1 and _may_keep_name(output, videos[0].id) else _renamed(output)
        for output in outputs
        if stopped or not output.per_video
    ]
    with checked(renamed) as files:
        for found in stopped:
            files.write_each(found)
        files.write_together(together)
    if written := [shown(output.target) for output in renamed if output.target != PRINTED]:
        warn(f"what was found is in {', '.join(written)}")


def _may_keep_name(output: Output, video_id: str) -> bool:
    is_new = not is_url(output.target) and not output.path(video_id).exists()
    return is_new and output.format.name in _SAYS_SO_ITSELF


def _renamed(output: Output) -> Output:
    if output.target == PRINTED:
        return output
    if is_url(output.target):
        url = Url(output.target)
        folder, _, name = url.place.rstrip("/").rpartition("/")
        return replace(output, target=f"{url.scheme}{url.login}{folder}/{_PREFIX}{name}{url.query}")
    path = Path(output.target)
    return replace(output, target=str(path.parent / f"{_PREFIX}{path.name}"))

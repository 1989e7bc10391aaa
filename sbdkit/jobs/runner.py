"""The one runner over videos. Every job gets its workers, Ray, progress and resuming from here."""

import hashlib
import json
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from sbdkit.core.errors import InputError, SbdkitError, UsageError
from sbdkit.core.files import source_identity, write_text
from sbdkit.core.progress import Progress, no_progress, usable_cores
from sbdkit.core.version import __version__
from sbdkit.jobs.inputs import VideoFile

Result = TypeVar("Result")
Work = Callable[[VideoFile, int | None, Progress], Result]
"""What is done for one video, given the threads that it may decode with and where to tell its progress."""

STALL_SECONDS = 120.0


class Failure(NamedTuple):
    video: str
    error: InputError

    def __str__(self) -> str:
        return str(self.error)


class FailedVideosError(SbdkitError):
    """Some videos of a job failed, and all the others were done."""

    def __init__(self, failures: list[Failure]) -> None:
        super().__init__(f"{len(failures):,} of the videos failed, such as {failures[0]}")
        self.failures = failures


@dataclass(frozen=True)
class Store(Generic[Result]):
    """A JSON file for each finished video. A job's results wait here, so it is also the job's journal."""

    folder: Path
    settings: object  # all that decides a result, beside the video
    dump: Callable[[Result], dict[str, Any]]
    load: Callable[[dict[str, Any], VideoFile], Result]
    is_whole: Callable[[Result], bool] = lambda _: True  # any other is to be done again

    def put(self, video: VideoFile, result: Result) -> None:
        if not self.is_whole(result):
            return
        path, job = self._place(video)
        write_text(path, json.dumps(self.dump(result) | {"job": job}))

    def get(self, video: VideoFile) -> Result | None:
        """None if the video is still to do: also if its entry is stale, or damaged by a power cut."""
        path, job = self._place(video)
        with suppress(OSError, ValueError, KeyError, TypeError, InputError):
            if (record := json.loads(path.read_bytes()))["job"] == job:
                return self.load(record, video)
        return None

    def read(self, video: VideoFile) -> Result:
        """Of a video that is known to be finished."""
        if (result := self.get(video)) is None:
            raise InputError(self._place(video)[0], f"the result of '{video.id}' was changed during the job")
        return result

    def forget(self, videos: Iterable[VideoFile]) -> None:
        """Remove their entries alone, since another job may share the folder."""
        for video in videos:
            self._place(video)[0].unlink(missing_ok=True)

    def _place(self, video: VideoFile) -> tuple[Path, str]:
        given = video.given and (video.given, video.given.rows, video.given.rules)
        keys = (video.id, str(source_identity(video.path))), (__version__, self.settings, video.stamp, given)
        name, job = (hashlib.sha256(ascii(key).encode()).hexdigest()[:32] for key in keys)
        return self.folder / f"{name}.json", job


@dataclass
class Runner:
    """A video that is bad, crashes its worker or hangs joins the `failures`, and the rest go on."""

    videos: Sequence[VideoFile]
    workers: int | None = None
    progress: Progress = no_progress
    stall_seconds: float = STALL_SECONDS
    in_process: bool = False  # where workers would take longer to start than they could save
    in_parent: Callable[[Iterator[Any]], object] | None = None  # as in `map_items`
    is_stopped: Callable[[], bool] = lambda: False  # likewise
    failures: list[Failure] = field(default_factory=list)

    def map(
        self, work: Work[Result], store: Store[Result] | None = None, step: str = "Videos"
    ) -> Generator[tuple[VideoFile, Result], None, None]:
        """Yield each video with its result: first those in the store, then the rest as they finish."""
        progress = no_progress if self.in_process and len(self.videos) == 1 else self.progress
        done, pending = 0, []
        progress(step, done, len(self.videos))
        for video in self.videos:
            if store and (stored := store.get(video)) is not None:
                yield video, stored
                progress(step, done := done + 1, len(self.videos))
            else:
                pending.append(video)
        with closing((self._here if self.in_process else self._in_workers)(work, pending)) as results:
            for video, result in results:
                if isinstance(result, SbdkitError):
                    self._fail(video, result)
                else:
                    if store:
                        store.put(video, result)
                    yield video, result
                progress(step, done := done + 1, len(self.videos))
        self.failures.sort(key=lambda failure: failure.video)

    def _fail(self, video: VideoFile, error: SbdkitError) -> None:
        if isinstance(error, UsageError):  # no fault of this video
            raise error
        named = error if isinstance(error, InputError) else InputError(video.place or video.id, str(error))
        self.failures.append(Failure(video.id, named))

    def _here(self, work: Work[Any], videos: list[VideoFile]) -> Generator[tuple[VideoFile, Any], None, None]:
        for video in videos:
            try:
                result = work(video, None, self.progress)
            except InputError as error:
                result = error
            yield video, result

    def _in_workers(
        self, work: Work[Any], videos: list[VideoFile]
    ) -> Generator[tuple[VideoFile, Any], None, None]:
        """Largest first, and threads by share of the work, so that no long video is left on one core."""
        from sbdkit.parallel import is_on_ray, map_items

        videos.sort(key=lambda video: -video.size)
        cores = 1 if is_on_ray() else min(self.workers or math.inf, usable_cores())
        total, count = sum(video.size for video in videos), len(videos)

        def run(video: VideoFile) -> Any:
            return work(
                video, max(1, round(cores * (video.size / total if total else 1 / count))), no_progress
            )

        limits: dict[str, Any] = {"workers": self.workers, "stall_seconds": self.stall_seconds}
        with closing(
            map_items(run, videos, in_parent=self.in_parent, is_stopped=self.is_stopped, **limits)
        ) as outcomes:
            yield from ((videos[outcome.index], outcome.error or outcome.value) for outcome in outcomes)

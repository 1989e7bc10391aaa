"""Detection in many videos at once."""

import inspect
import math
import os
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sbdkit.core.cores import usable_cores
from sbdkit.core.dataset import Run
from sbdkit.core.errors import InputError, SbdkitError, SbdkitWarning, UsageError, warn
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.shots import ShotRules
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detection.batch_inputs import VideoFile, VideosLike, list_videos, opened
from sbdkit.detection.batch_journal import Journal, journal_beside, remove_journal
from sbdkit.detection.result import Detection
from sbdkit.detection.shared_detector import StandIn
from sbdkit.detection.single import DetectorLike, detect
from sbdkit.detectors import DEFAULT_DETECTOR, Detector, load_detector
from sbdkit.parallel import is_on_ray, map_items

__all__ = ["STALL_SECONDS", "Batch", "Failure", "detect_videos", "journal_beside", "remove_journal"]

STALL_SECONDS = 120.0


class Failure(NamedTuple):
    video: str
    error: InputError

    def __str__(self) -> str:
        return str(self.error)

    @classmethod
    def of(cls, video: VideoFile, error: SbdkitError) -> "Failure":
        named = error if isinstance(error, InputError) else InputError(video.location or video.id, str(error))
        return cls(video.id, named)


class Batch(NamedTuple):
    """Both are in the order in which the videos were listed."""

    run: Run
    failures: list[Failure]


def detect_videos(
    videos: VideosLike,
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    threshold: float | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    journal: str | os.PathLike[str] | None = None,
    keep_frame_scores: bool = False,
    on_detection: Callable[[Detection], object] | None = None,
    workers: int | None = None,
    stall_seconds: float = STALL_SECONDS,
    progress: Progress = no_progress,
    **options: Any,
) -> Batch:
    """Run a detector over a dataset, or over files, folder trees and URLs, on every core.

    A video that is bad, crashes the decoder or gives no frame for `stall_seconds` becomes a failure, and the
    rest go on. `on_detection` gets each result as it finishes. `options` are those of `detect`.
    With a GPU as `device`, the workers only decode, and feed one detector in this process.

    Finished videos are kept in the folder `journal`, and a later call takes them from there if they and the
    settings are unchanged. See `journal_beside` and `remove_journal`.
    """
    if is_on_ray() and device != "cpu":
        raise UsageError(f"on Ray the detectors run on CPUs, not on '{device}'")
    inspect.signature(detect).bind(None, **options)  # a misspelt option is no fault of each video
    listed = list_videos(videos)
    task = _Task(detector, device, Workspace.find(workspace), options | {"threshold": threshold})
    loaded = task.loaded
    threshold = loaded.threshold if threshold is None else threshold
    settings = {
        name: str(value) for name, value in options.items() if value is not None and value is not False
    }
    settings.pop("threads", None)
    rules = ShotRules(**{each.name: options[each.name] for each in fields(ShotRules) if each.name in options})
    identity = {"detector": loaded.name, "weights": loaded.weights_hash, "threshold": str(threshold)}
    kept = None if journal is None else Journal(Path(journal), settings | identity, rules)

    found, frame_scores, failures = {}, {}, {}
    progress("Videos", 0, len(listed))
    with closing(_results(task, listed, kept, workers, stall_seconds)) as results:
        for done, result in enumerate(results, 1):
            if isinstance(result, Failure):
                failures[result.video] = result
            else:
                for message in result.warnings:
                    warn(message)
                found[result.video] = result.to_video()
                if keep_frame_scores:
                    frame_scores[result.video] = result.frame_scores
                if on_detection:
                    on_detection(result)
            progress("Videos", done, len(listed))
    run = Run(
        loaded.name,
        tuple(found[video.id] for video in listed if video.id in found),
        detector=loaded.name,
        weights_hash=loaded.weights_hash,
        threshold=threshold,
        settings=settings,
        frame_scores=frame_scores,
    )
    return Batch(run, [failures[video.id] for video in listed if video.id in failures])


@dataclass
class _Task:
    """The work for one video. A detector that has a name travels as that, and is loaded once per worker."""

    detector: DetectorLike
    device: str
    workspace: Workspace
    options: dict[str, Any]

    @cached_property
    def loaded(self) -> Detector:
        if isinstance(self.detector, str | os.PathLike):
            return load_detector(self.detector, device=self.device, workspace=self.workspace)
        return self.detector

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "loaded"}

    def __call__(self, job: tuple[VideoFile, int]) -> Detection:
        video, threads = job
        options: dict[str, Any] = self.options | {"threads": self.options.get("threads") or threads}
        # The parent warns from the result, as it does for one from the journal.
        with opened(video) as source, warnings.catch_warnings(action="ignore", category=SbdkitWarning):
            found = detect(source, self.loaded, video_id=video.id, **options)
        renamed = tuple(text.replace(str(source), str(video.location), 1) for text in found.warnings)
        return replace(found, path=video.location, warnings=renamed)


def _results(
    task: _Task, videos: list[VideoFile], journal: Journal | None, workers: int | None, stall_seconds: float
) -> Generator[Detection | Failure, None, None]:
    pending = []
    for video in videos:
        if journal and (finished := journal.load(video)):
            yield finished
        else:
            pending.append(video)
    jobs = _schedule(pending, 1 if is_on_ray() else workers)
    outcomes = map_items(
        task if task.device == "cpu" else replace(task, detector=StandIn.of(task.loaded)),
        jobs,
        workers=workers,
        stall_seconds=stall_seconds,
        in_parent=lambda batches: list(task.loaded.scan(batches)),
    )
    with closing(outcomes):
        for outcome in outcomes:
            video, _ = jobs[outcome.index]
            if isinstance(outcome.error, UsageError):
                raise outcome.error
            if outcome.error:
                yield Failure.of(video, outcome.error)
                continue
            if journal:
                journal.save(video, outcome.result())
            yield outcome.result()


def _schedule(videos: list[VideoFile], workers: int | None) -> list[tuple[VideoFile, int]]:
    """Largest first, and threads by share of the work, so that no long video is left on one core."""
    cores, total = min(workers or math.inf, usable_cores()), sum(video.size for video in videos)
    return [
        (video, max(1, round(cores * (video.size / total if total else 1 / len(videos)))))
        for video in sorted(videos, key=lambda video: -video.size)
    ]

"""From the paths that a user names to finished outputs."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sbdkit.core.dataset import Run
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.shots import ShotRules
from sbdkit.core.urls import is_url, shown
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.detection.batch_inputs import VideoFile, list_videos
from sbdkit.detection.result import Detection
from sbdkit.detection.single import DetectorLike, detect
from sbdkit.detectors import DEFAULT_DETECTOR, load_detector
from sbdkit.export.outputs import Output, Outputs, Printer
from sbdkit.export.saved import SAVED_SUFFIXES, RunLike, apply_run, as_run, restored, video_in_run
from sbdkit.export.writers.thumbnails import DEFAULT_SIDE
from sbdkit.parallel import is_on_ray
from sbdkit.parallel.storage import is_storage_uri

Paths = Sequence[str | os.PathLike[str]]
_DECODING_OPTIONS = ("start", "end", "crop", "rate", "exact")


@dataclass(slots=True)
class Tally:
    videos: int = 0
    shots: int = 0
    failures: list[InputError] = field(default_factory=list)


def detect_to_files(
    paths: Paths | str | os.PathLike[str],
    outputs: Sequence[Output | str | os.PathLike[str]],
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    run: RunLike | None = None,
    threshold: float | None = None,
    thumbnail_size: int = DEFAULT_SIDE,
    overwrite: bool = False,
    printer: Printer | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Tally:
    """Check the outputs, detect in files, folders and URLs, and write the outputs. Bad videos are listed.

    A saved run in `paths` is decided again without decoding. With `run`, transitions come from there
    instead of the detector. `printer` receives the output named `-`. `options` are those of `detect`.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    rules = ShotRules(options.get("gapless", False), options.get("min_length"), options.get("max_length"))
    saved = _saved_run(
        paths, threshold, {"run": run} | {name: options.get(name) for name in _DECODING_OPTIONS}
    )
    given = None if run is None else as_run(run, threshold)
    videos = [VideoFile(video.id, video.path) for video in saved.videos] if saved else list_videos(paths)
    files = Outputs(
        outputs,
        {video.id: video.location for video in videos},
        other_inputs=[Path(each.name) for each in (saved, given) if each],
        thumbnail_size=thumbnail_size,
        overwrite=overwrite,
        printer=printer,
    )
    job = _Job(files, rules)
    options |= {"threshold": threshold, "progress": progress}
    if saved:
        job.decide_again(saved)
    elif given:
        job.apply(given, videos, options)
    elif (
        is_on_ray()
        or is_storage_uri(paths[0])
        or [str(video.location) for video in videos] != [_as_listed(paths[0])]
    ):
        job.in_parallel(videos, detector, device=device, workspace=workspace, workers=workers, **options)
    else:  # workers would cost a single file more time to start than they could save
        if isinstance(detector, str | os.PathLike):
            detector = load_detector(detector, device=device, workspace=workspace)
        job.one_by_one(videos, lambda video: detect(video.location, detector, video_id=video.id, **options))
    return job.tally


def _as_listed(path: str | os.PathLike[str]) -> str:
    return shown(path if is_url(path) else Path(path))


def _saved_run(paths: Paths, threshold: float | None, decoding: dict[str, Any]) -> Run | None:
    runs = [path for path in paths if not is_url(path) and Path(path).suffix.lower() in SAVED_SUFFIXES]
    if not runs:
        return None
    if len(paths) > 1:
        raise UsageError(f"{runs[0]}: a saved run must be the only path; to apply it to videos, use --run")
    if used := [name for name, value in decoding.items() if value]:
        raise UsageError(f"--{used[0]} needs the video itself, and {runs[0]} is a saved run")
    return as_run(runs[0], threshold)


@dataclass(slots=True)
class _Job:
    """The ways of getting detections, all ending in the same outputs. If every video fails, there is none."""

    files: Outputs
    rules: ShotRules
    tally: Tally = field(default_factory=Tally)

    def decide_again(self, run: Run) -> None:
        for detection in restored(run, self.rules):
            for message in detection.warnings:
                warn(message)
            self._finish(detection)
        self.files.write_together(lambda: restored(run, self.rules))

    def apply(self, run: Run, videos: list[VideoFile], options: dict[str, Any]) -> None:
        """Where files of one name all match the same video of the run, only its own id gets it."""
        claims = defaultdict(list)
        for video in videos:
            with suppress(InputError):  # `apply_run` reports it
                claims[video_in_run(run, video.location or video.id).id].append(video.id)
        losers = {
            claimant: name
            for name, claimants in claims.items()
            if len(claimants) > 1
            for claimant in set(claimants) - match_ids(claimants, [name]).keys()
        }

        def find(video: Any) -> Detection:
            if video.id in losers:
                raise InputError(run.name, f"it has no video '{video.id}', only '{losers[video.id]}'")
            return apply_run(video.location, run, video_id=video.id, **options)

        self.one_by_one(videos, find)

    def one_by_one(self, videos: list[VideoFile], find: Callable[[Any], Detection]) -> None:
        found = []
        for video in videos:
            try:
                found.append(find(video))
            except InputError as error:
                self.tally.failures.append(error)
            else:
                self._finish(found[-1])
        if found:
            self.files.write_together(lambda: found)

    def in_parallel(self, videos: list[VideoFile], detector: DetectorLike, **options: Any) -> None:
        from sbdkit.detection.batch import detect_videos, journal_beside, remove_journal

        journal = self.files.anchor and journal_beside(self.files.anchor)
        run, failures = detect_videos(videos, detector, journal=journal, on_detection=self._finish, **options)
        self.tally.failures += [failure.error for failure in failures]
        if run.videos:
            self.files.write_together(lambda: restored(run, self.rules))
        # After a failure the journal stays, so that the same command tries only the failed videos again.
        if journal and not (run.videos and self.tally.failures):
            remove_journal(journal)

    def _finish(self, detection: Detection) -> None:
        try:
            self.files.write_each(detection)
        except InputError as error:
            self.tally.failures.append(error)
        else:
            self.tally.videos += 1
            self.tally.shots += len(detection.shots)

"""Detections from a run that was saved or edited, in place of a detector's."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.core.dataset import Dataset, Run, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import real_path
from sbdkit.core.ids import match_ids
from sbdkit.core.lengths import Length, LengthLike
from sbdkit.core.shots import ShotRules
from sbdkit.core.transitions import Transition
from sbdkit.detection.result import Detection
from sbdkit.detection.single import detect
from sbdkit.detection.stored import DECODED, unpack_decoded
from sbdkit.detectors.base import Findings
from sbdkit.video.frames import FrameBatch, Size
from sbdkit.video.paths import locate
from sbdkit.video.timeline import Timeline

RunLike = Dataset | str | os.PathLike[str]
SAVED_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".parquet"})
_NO_SCORES = np.zeros(0, np.float32)


def load_detections(
    run: RunLike,
    *,
    threshold: float | None = None,
    gapless: bool = False,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
) -> list[Detection]:
    """Decide again from the JSON or Parquet that `detect` saved. No video is opened."""
    return list(restored(as_run(run, threshold), ShotRules(gapless, min_length, max_length)))


def as_run(run: RunLike, threshold: float | None = None) -> Run:
    """With a file's path for its name, so that messages can point to it."""
    if not isinstance(run, Dataset):
        from sbdkit.datasets import load_run

        return replace(load_run(run, threshold=threshold), name=os.fspath(run))
    run = run if isinstance(run, Run) else Run(run.name, run.videos)
    return run if threshold is None else replace(run, threshold=threshold)


def restored(run: Run, rules: ShotRules) -> Iterator[Detection]:
    for video in run.videos:
        if DECODED not in video.extra or not (video.rate and video.width and video.height):
            cause = f"it lacks the frame times of '{video.id}'; name the video, and this file with --run"
            raise InputError(run.name, cause)
        decoded = _decoded(run, video)
        yield Detection(
            video=video.id,
            path=video.path,
            rate=video.rate,
            size=Size(video.width, video.height),
            candidates=_timed(run, video, decoded["timeline"]),
            frame_scores=run.frame_scores.get(video.id, _NO_SCORES),
            rules=rules,
            **_identity(run),
            **decoded,
        )


def _decoded(run: Run, video: Video) -> dict[str, Any]:
    try:
        return unpack_decoded(video.extra[DECODED])
    except ValueError as error:
        raise InputError(run.name, f"the frame times of '{video.id}' are damaged") from error


def covered_frames(run: Run, video: Video) -> range:
    """The frames that the run has examined. Labels, and runs that do not say, cover any number."""
    return _decoded(run, video)["frame_range"] if DECODED in video.extra else range(sys.maxsize)


def apply_run(
    source: str | os.PathLike[str], run: RunLike, *, threshold: float | None = None, **options: Any
) -> Detection:
    """Take a video's transitions from a run or labels in any known format, and only its times from itself.

    `options` are those of `detect`. A run that examined only a range of the video gives only that range.
    """
    run = as_run(run, threshold)
    video = video_in_run(run, source)
    covered = covered_frames(run, video)
    bounds = {"start": covered.start, "end": covered.stop}
    unset = {name: Length(Fraction(at), True) for name, at in bounds.items() if options.get(name) is None}
    empty = timed_only(source, **options | unset)
    examined = empty.frame_range
    if examined.start < covered.start or examined.stop > covered.stop:
        raise InputError(run.name, f"it examined only frames {covered.start}-{covered[-1]} of '{video.id}'")
    if options.get("end") is None:
        check_fit(run, video, len(empty.timeline))
    if not empty.rules.gapless:
        empty = _up_to_clean_frame(empty, run.detections(video))
    # A gradual that runs over an edge of the range still counts, as far as it lies inside.
    last = empty.frame_range[-1]
    inside = tuple(
        row._replace(post_frame=min(row.post_frame, last))
        for row in video.rows
        if row.post_frame > examined.start and row.pre_frame < last
    )
    candidates = _timed(run, replace(video, rows=inside), empty.timeline)
    return replace(empty, candidates=candidates, frame_scores=_NO_SCORES, **_identity(run))


def _up_to_clean_frame(empty: Detection, transitions: Iterable[Transition]) -> Detection:
    """A range that ends within a gradual would make a shot of its last blended frame."""
    first, last = empty.frame_range[0], empty.frame_range[-1]
    last = min((row.pre_frame for row in transitions if row.pre_frame < last < row.post_frame), default=last)
    if last < first:
        raise InputError(empty.path or empty.video, "the range asked for lies within one gradual transition")
    timeline = replace(empty.timeline, ticks=empty.timeline.ticks[: last + 2])
    return replace(empty, timeline=timeline, frame_range=range(first, last + 1))


def timed_only(source: str | os.PathLike[str], **options: Any) -> Detection:
    """A video's frames and times, with no transitions."""
    return detect(source, _NoDetector(), **options)


def video_in_run(run: Run, source: str | os.PathLike[str]) -> Video:
    """By its file, or else by the longest end of its path that is an id in the run."""
    source = locate(source)
    path = Path(source).absolute()
    for video in run.videos:
        if video.path and video.path.name == path.name and real_path(video.path) == real_path(path):
            return video
    videos, parts = {video.id: video for video in run.videos}, path.parts
    for start in range(1, len(parts)):
        name = "/".join(parts[start:])
        if found := videos.get(name) or videos.get(name.removesuffix(path.suffix)):
            return found
    if matches := match_ids([parts[-1]], videos):
        return videos[matches[parts[-1]]]
    # A list of scenes or shots names no video, so its reader calls it after the file.
    if len(videos) == 1 and not run.videos[0].path and Path(run.name).name.startswith(run.videos[0].id):
        return run.videos[0]
    raise InputError(run.name, f"it has no video, or more than one, that matches {os.fspath(source)}")


def check_fit(run: Run, video: Video, frames: int) -> None:
    if late := [row for row in video.transitions if row.post_frame >= frames]:
        cause = f"a transition ends at frame {late[0].post_frame}, but '{video.id}' has {frames} frames"
        raise InputError(run.name, cause, late[0].origin and late[0].origin.line)


def _timed(run: Run, video: Video, timeline: Timeline) -> tuple[Transition, ...]:
    check_fit(run, video, len(timeline))
    return tuple(
        row._replace(
            pre_time=timeline.time(row.pre_frame), post_time=timeline.time(row.post_frame), origin=None
        )
        for row in video.transitions
    )


def _identity(run: Run) -> dict[str, Any]:
    name = run.detector or Path(run.name).stem
    return {"detector": name, "weights_hash": run.weights_hash or "", "threshold": run.threshold}


class _NoDetector:
    """Finds nothing, which leaves only the timing of the frames."""

    name = weights_hash = ""
    threshold = 0.0
    frame_size = Size(8, 8)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        deque(batches, maxlen=0)
        return iter(())

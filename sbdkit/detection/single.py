"""Detection in one video, which is decoded in the background while the detector works."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.lengths import LengthLike
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.shots import ShotRules
from sbdkit.core.transitions import Transition
from sbdkit.detection.result import Detection
from sbdkit.detectors import DEFAULT_DETECTOR, Detector, Findings, load_detector
from sbdkit.video.decoder import RateLike, Source, VideoReader
from sbdkit.video.frames import CropLike, FrameBatch
from sbdkit.video.paths import url_parts

DetectorLike = Detector | str | os.PathLike[str]


def detect(
    source: Source,
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    threshold: float | None = None,
    gapless: bool = False,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
    start: LengthLike | None = None,
    end: LengthLike | None = None,
    crop: CropLike | None = None,
    rate: RateLike | None = None,
    exact: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    video_id: str | None = None,
    progress: Progress = no_progress,
) -> Detection:
    """Find the transitions and shots of a file, a URL, a folder of numbered images or an array of frames.

    Lengths, `start` and `end` are seconds, or text such as `01:30` or `15f` for frames. `crop` is
    x, y, width and height in the upright picture. `rate` is for sources without timestamps. `exact`
    gives the same result from one decoder. Damage gives an `SbdkitWarning`, which is also in the result.
    """
    rules = ShotRules(gapless, min_length, max_length)
    detector, threshold = _prepare(detector, threshold, device)
    with VideoReader(source, rate=rate, threads=threads) as reader:
        scan = _Scan(reader, detector, progress)
        findings = list(scan.run(start, end, crop, exact))
    unexamined = np.zeros(scan.frames.start, np.float32)
    return Detection(
        video=video_id or id_of_source(reader.location),
        path=reader.location,
        rate=reader.rate,
        size=reader.size,
        display_size=reader.display_size,
        timeline=reader.timeline(),
        frame_range=scan.frames,
        candidates=tuple(candidate for found in findings for candidate in found.candidates),
        frame_scores=np.concatenate([unexamined, *(found.frame_scores for found in findings)]),
        detector=detector.name,
        weights_hash=detector.weights_hash,
        threshold=threshold,
        rules=rules,
        timecode=reader.timecode,
        stream_index=reader.stream_index,
        warnings=scan.warnings,
    )


def iter_transitions(
    source: Source,
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    threshold: float | None = None,
    start: LengthLike | None = None,
    end: LengthLike | None = None,
    crop: CropLike | None = None,
    rate: RateLike | None = None,
    exact: bool = False,
    threads: int | None = None,
    device: str = "cpu",
) -> Iterator[Transition]:
    """Yield the transitions that `detect` finds, while the video is still decoding."""
    detector, threshold = _prepare(detector, threshold, device)
    with VideoReader(source, rate=rate, threads=threads) as reader:
        for found in _Scan(reader, detector, no_progress).run(start, end, crop, exact):
            yield from (candidate for candidate in found.candidates if candidate.passes(threshold))


def _prepare(detector: DetectorLike, threshold: float | None, device: str) -> tuple[Detector, float]:
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must be from 0 to 1, not {threshold}")
    if detector == DEFAULT_DETECTOR:
        detector = _default_detector(device)
    elif isinstance(detector, str | os.PathLike):
        detector = load_detector(detector, device=device)
    return detector, detector.threshold if threshold is None else threshold


@cache
def _default_detector(device: str) -> Detector:
    """Loading it takes as long as detecting in a short clip."""
    return load_detector(DEFAULT_DETECTOR, device=device)


def id_of_source(location: Path | str | None) -> str:
    if location is None:
        return "array"
    if isinstance(location, str):
        url = url_parts(location)
        return Path(unquote(url.path)).stem or url.hostname or url.scheme
    return location.resolve().name if location.is_dir() else location.stem


class _Scan:
    """Shows the detector a range as if it were a whole video, and places what it finds in the real one."""

    def __init__(self, reader: VideoReader, detector: Detector, progress: Progress) -> None:
        self.frames = range(0)
        self.warnings: tuple[str, ...] = ()
        self._reader = reader
        self._detector = detector
        self._progress = progress

    def run(
        self,
        start: LengthLike | None,
        end: LengthLike | None,
        crop: CropLike | None,
        exact: bool,
    ) -> Iterator[Findings]:
        size = self._detector.frame_size
        batches = self._reader.batches(size, start=start, end=end, crop=crop, exact=exact)
        for found in self._detector.scan(self._from_zero(batches)):
            placed = map(self._placed, found.candidates)
            yield Findings(self._reader.without_repairs(placed), found.frame_scores)
        self.warnings = tuple(self._reader.warnings())
        for message in self.warnings:
            warn(message)

    def _from_zero(self, batches: Iterable[FrameBatch]) -> Iterator[FrameBatch]:
        reader = self._reader
        for batch in batches:
            first = self.frames.start if self.frames else int(batch.indices[0])
            self.frames = range(first, int(batch.indices[-1]) + 1)
            yield replace(
                batch, indices=batch.indices - first, seconds=batch.seconds - float(reader.time(first))
            )
            total = reader.expected_frames and max(reader.expected_frames, self.frames.stop + 1)
            self._progress("Frames", self.frames.stop, total)
        if not self.frames:
            timeline = reader.timeline()
            read = f"{len(timeline)} frames ({float(timeline.end):.2f} s)"
            raise InputError(reader.name, f"the range asked for holds no frame: it lies past the {read} read")
        self._progress("Frames", self.frames.stop, self.frames.stop)

    def _placed(self, candidate: Transition) -> Transition:
        pre, post = candidate.pre_frame + self.frames.start, candidate.post_frame + self.frames.start
        time = self._reader.time
        return candidate._replace(pre_frame=pre, post_frame=post, pre_time=time(pre), post_time=time(post))

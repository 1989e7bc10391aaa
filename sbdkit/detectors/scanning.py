"""Detection in one video, which is decoded in the background while the detector works."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import numpy as np

from sbdkit.core.errors import InputError, SbdkitError, UsageError, warn
from sbdkit.core.files import STDIN
from sbdkit.core.measures import MEASURED_SIZE
from sbdkit.core.media import LengthLike, Size
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import UNCUT, Detection
from sbdkit.core.shots import ShotRules
from sbdkit.core.spool import Spool
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.base import DetectorSpec
from sbdkit.detectors.measuring import FrameMeter, measures_hash
from sbdkit.detectors.registry import DEFAULT_DETECTOR, DetectorLike, load_detector
from sbdkit.video.decoder import RateLike, Source, VideoReader
from sbdkit.video.frames import CropLike, FrameBatch
from sbdkit.video.paths import url_parts, without_pattern

_MAX_BATCH_FRAMES, _MAX_BATCH_PIXELS = 128, 1 << 23
_KINDS = list(Kind)
TIMES_ONLY = DetectorSpec(lambda batches: (), "", frame_size=MEASURED_SIZE)
"""Finds nothing, which leaves only the timing and the measures of the frames."""


@dataclass(frozen=True)
class Options:
    """The arguments of `detect` that every job shares."""

    threshold: float | None = None
    gapless: bool | None = None
    min_length: LengthLike | None = None
    max_length: LengthLike | None = None
    start: LengthLike | None = None
    end: LengthLike | None = None
    crop: CropLike | None = None
    rate: RateLike | None = None
    exact: bool = False
    threads: int | None = None
    device: str = "cpu"
    live: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UsageError(f"the threshold must be from 0 to 1, not {self.threshold}")
        self.rules(ShotRules())

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Those of a public function, given its `locals()`."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments})

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) != getattr(Options, name)}

    def refuse(self, cause: str, *names: str) -> None:
        for name in self.given(*names):
            raise UsageError(f"--{name} cannot be used here: {cause}")

    def rules(self, otherwise: ShotRules) -> ShotRules:
        return replace(otherwise, **self.given("gapless", "min_length", "max_length"))

    @property
    def settings(self) -> dict[str, str]:
        """Those that can change the candidates."""
        given = self.given("start", "end", "crop", "rate", "device", "live")
        return {name: str(value) for name, value in given.items()}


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
    """Find the transitions and shots of one video. Damage gives an `SbdkitWarning`, which the result keeps.

    Lengths and positions are seconds, or text such as `01:30`, or `15f` for frames.

    Args:
        source: A file, a URL, `-` for standard input, numbered images as a folder or a pattern such as
            `f%04d.png`, a DVD's folder with one title, or a uint8 array (frames, height, width, 3).
        detector: Anything that `load_detector` takes, or a detector itself.
        threshold: The lowest score that counts, from 0 to 1. By default the detector's.
        gapless: Split each gradual in its middle, instead of leaving its frames out of both shots.
        min_length: A shorter shot loses the weaker of its boundaries.
        max_length: A longer shot is divided into nearly equal parts.
        start: Leave out what comes before.
        end: Leave out the rest.
        crop: Look only at this x, y, width and height of the upright picture, in pixels.
        rate: Frames a second, for sources without timestamps. By default 25.
        exact: Use one plain decoder: slower, with the same result.
        threads: For decoding. By default all cores, up to 8.
        device: Where the network runs: `cpu`, `cuda` or `cuda:N`.
        video_id: The result's `video`. By default the file's name without extension.
        progress: Called with a step's name, the frames done and the total, if known.
    """
    found = scan_video(source, detector_spec(detector, device), Options.among(locals()), video_id, progress)
    warn(*found.warnings)
    return found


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
    live: bool = False,
) -> Iterator[Transition]:
    """Yield the transitions that `detect` finds, with its arguments, while the video is decoding.

    Those of a detector that gives only frame scores come at the end.

    Args:
        live: For a pipe, a growing file or a stream: yield each within 2 s of video, though a few then differ
            from those of `detect`.
    """
    options = Options.among(locals())
    spec = detector_spec(detector, device, live=live)
    with VideoReader(source, rate=rate, threads=threads, live=live) as reader:
        scan = _Scan(reader, spec, options, no_progress)
        yield from (candidate for candidate in scan.candidates() if candidate.passes(scan.threshold))
        found = scan.result((), None)
    yield from found.transitions
    warn(*found.warnings)


def detector_spec(
    detector: DetectorLike,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    allow_code: bool = True,
    live: bool = False,
) -> DetectorSpec:
    if not isinstance(detector, str | os.PathLike):
        return detector if isinstance(detector, DetectorSpec) else DetectorSpec.of(detector, live)
    load: Callable[..., Any] = _load_default if detector == DEFAULT_DETECTOR else load_detector
    workspace = None if detector == DEFAULT_DETECTOR else Workspace.find(workspace)
    spec = DetectorSpec.of(load(detector, device=device, workspace=workspace, allow_code=allow_code), live)
    return replace(spec, scan=_NamedScan(spec.scan, (detector, device, workspace, allow_code, live)))


_load_default = cache(load_detector)  # loading it takes as long as detecting in a short clip


@dataclass(frozen=True)
class _NamedScan:
    """A detector that has a name travels to a worker as that, and is loaded there once."""

    scan: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __call__(self, batches: Iterable[FrameBatch]) -> Any:
        return self.scan(batches)

    def __reduce__(self) -> tuple[Any, ...]:
        return _scan_of, self.arguments


def _scan_of(*arguments: Any) -> Callable[..., Any]:
    return detector_spec(*arguments).scan


class Watcher(NamedTuple):
    """Whoever follows a scan, in its own process."""

    on_transition: Callable[[Transition], object] | None = None  # as each is decided
    stop: threading.Event | None = None  # ends the scan with a partial result


def scan_video(
    source: Source,
    spec: DetectorSpec,
    options: Options,
    video_id: str | None = None,
    progress: Progress = no_progress,
    watcher: Watcher | None = None,
) -> Detection:
    tell, stop = watcher or Watcher()
    with VideoReader(source, **options.given("rate", "threads", "live"), stop=stop) as reader:
        scan, rows = _Scan(reader, spec, options, progress), Spool("d", spills=options.live)
        for found in scan.candidates():
            rows.extend(
                [_KINDS.index(found.kind), *found[1:3], math.nan if found.score is None else found.score]
            )
            if tell and found.passes(scan.threshold):
                tell(found)
        candidates = tuple(
            Transition(_KINDS[int(kind)], int(pre), int(post), None if math.isnan(score) else score)
            for kind, pre, post, score in rows.to_numpy().reshape(-1, 4).tolist()
        )
        result = scan.result(candidates, video_id)
    if tell and result.cut_at is not None:  # they come from frame scores
        for found in result.transitions:
            tell(found)
    return result


def id_of_source(location: Path | str | None) -> str:
    if location is None:
        return "array"
    if isinstance(location, str):
        url = url_parts(location)
        return Path(unquote(url.path)).stem or url.hostname or url.scheme
    if location == STDIN:
        return "stdin"
    return location.resolve().name if location.is_dir() else without_pattern(location).stem


class _Scan:
    """Shows the detector a range as if it were a whole video, and places what it finds in the real one."""

    def __init__(self, reader: VideoReader, spec: DetectorSpec, options: Options, progress: Progress) -> None:
        self.threshold = spec.threshold if options.threshold is None else options.threshold
        self._reader, self._spec, self._options, self._progress = reader, spec, options, progress
        self._frames = range(0)
        self._scores = Spool("f", spills=options.live)
        self._meter = FrameMeter()
        self._gave_candidates = spec.gives_candidates

    def candidates(self) -> Iterator[Transition]:
        batches = self._batches()
        scan: object = self._spec.scan(batches)
        if not isinstance(scan, Iterable):
            raise SbdkitError(f"the scan of the detector {self._spec.name} must yield, not give {scan!r:.40}")
        for found in scan:
            is_pair = isinstance(found, tuple) and len(found) == 2 and not np.isscalar(found[0])
            candidates, scores = found if is_pair else ((), found)
            self._scores.extend(np.ravel(scores).astype(np.float32).tolist())
            self._gave_candidates |= len(candidates) > 0
            yield from self._reader.without_repairs(map(self._placed, candidates))
        deque(batches, maxlen=0)  # the times are needed, however few frames the detector took

    def result(self, candidates: tuple[Transition, ...], video_id: str | None) -> Detection:
        reader, options, timeline = self._reader, self._options, self._reader.timeline()
        scores = self._scores.to_numpy()
        if len(scores) not in (0, len(self._frames)) or not np.isfinite(scores).all():
            cause = f"it gave {len(scores)} scores for {len(self._frames)} frames"
            raise SbdkitError(f"the detector {self._spec.name} must give one finite score a frame: {cause}")
        end = None if options.end is None else reader.place(options.end)
        is_whole = end is None or end.amount > (len(timeline) if end.in_frames else timeline.end)
        stopped = f"{reader.name}: stopped after {float(timeline.end):.2f} s, so the result is partial"
        return Detection(
            video_id or id_of_source(reader.location),
            candidates,
            path=None if reader.location == STDIN else reader.location,
            rate=reader.rate,
            width=reader.size.width,
            height=reader.size.height,
            timeline=timeline,
            first_frame=self._frames.start,
            reached_end=is_whole and not reader.was_stopped,
            partial=reader.was_stopped,
            display_size=reader.display_size,
            timecode=reader.timecode,
            stream_index=reader.stream_index,
            warnings=(*reader.warnings(), *[stopped] * reader.was_stopped),
            frame_scores=np.pad(scores, (self._frames.start, 0)) if len(scores) else scores,
            frame_measures=self._meter.result(self._frames.start, reader.size, options.crop),
            measures_hash=measures_hash(),
            cut_at=UNCUT if len(scores) and not self._gave_candidates else None,
            detector=self._spec.name,
            weights_hash=str(self._spec.weights_hash),
            settings=options.settings,
            threshold=self.threshold,
            rules=options.rules(ShotRules()),
        )

    def _batches(self) -> Iterator[FrameBatch]:
        reader, options, start = self._reader, self._options, Fraction(0)
        size = self._spec.frame_size or (Size(*options.crop[2:]) if options.crop else reader.size)
        count = max(1, min(_MAX_BATCH_FRAMES, _MAX_BATCH_PIXELS // max(1, size.width * size.height)))
        for batch in reader.batches(
            size, 1 if options.live else count, **options.given("start", "end", "crop", "exact")
        ):
            first = self._frames.start if self._frames else int(batch.indices[0])
            start = start if self._frames else reader.time(first)
            self._frames = range(first, int(batch.indices[-1]) + 1)
            if not options.live:  # the measures are held in memory
                self._meter.add(batch.pixels)
            yield replace(batch, indices=batch.indices - first, seconds=batch.seconds - float(start))
            total = reader.expected_frames and max(reader.expected_frames, self._frames.stop + 1)
            self._progress("Frames", self._frames.stop, total)
        if not self._frames:
            timeline = reader.timeline()
            read = f"{len(timeline)} frames ({float(timeline.end):.2f} s)"
            raise InputError(reader.name, f"the range asked for holds no frame: it lies past the {read} read")
        self._progress("Frames", self._frames.stop, self._frames.stop)

    def _placed(self, found: Transition) -> Transition:
        if not 0 <= found.pre_frame < found.post_frame < len(self._frames):
            span = f"({found.pre_frame}, {found.post_frame})"
            raise SbdkitError(
                f"the detector {self._spec.name} gave {span}, which is not two frames that it saw"
            )
        pre, post = self._frames[found.pre_frame], self._frames[found.post_frame]
        score = None if found.score is None else float(found.score)
        if not math.isfinite(score or 0):
            raise SbdkitError(f"the detector {self._spec.name} gave a candidate a score that is not finite")
        return Transition(Kind(found.kind), pre, post, score, self._reader.time(pre), self._reader.time(post))

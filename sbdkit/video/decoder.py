"""The one streaming decoder."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.core.cores import usable_cores
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.heartbeat import heartbeat
from sbdkit.core.lengths import Length, LengthLike, parse_length
from sbdkit.core.transitions import Transition
from sbdkit.video.damage import is_same_view
from sbdkit.video.frames import Crop, CropLike, FrameBatch, Picture, Size
from sbdkit.video.paths import locate
from sbdkit.video.quick import quick_pictures
from sbdkit.video.scaling import WHOLE, Orientation, Region, Scaler
from sbdkit.video.selection import Selection
from sbdkit.video.source import FrameSource
from sbdkit.video.stills import FrameArray, ImageFolder
from sbdkit.video.timeline import Clock, Timeline
from sbdkit.video.track import Track

Source = str | os.PathLike[str] | NDArray[Any]
"""A file, a folder of numbered images, a URL, or frames of shape (frames, height, width, RGB)."""

RateLike = Fraction | float | str

DEFAULT_RATE = Fraction(25)
_HIGHEST_RATE = 1_000_000
_WORTH_PASSING_OVER = 100  # frames
MOST_THREADS = 8  # each holds frames of its own, and more gain little


class VideoReader:
    """An open video. Use it as a context manager, and read its batches once.

    `rate` is for sources without timestamps. `threads` is the most that decode at once.
    """

    def __init__(self, source: Source, *, rate: RateLike | None = None, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be 1 or more, not {threads}")
        self.location = _location(source)
        self._threads = min(threads or usable_cores(), MOST_THREADS)
        with ExitStack() as stack:
            self._source = stack.enter_context(
                self._open(source, None if rate is None else _parse_rate(rate))
            )
            first = self._source.first_frame()
            self._resources = stack.pop_all()
        self.orientation = Orientation.of(first)
        square_width = max(1, round(first.width * self._source.pixel_aspect))
        self.size = self.orientation.turn(Size(first.width, first.height))
        self.display_size = self.orientation.turn(Size(square_width, first.height))
        self.rate = self._source.rate or DEFAULT_RATE
        self.time_base = self._source.time_base
        self.pixel_aspect = self._source.pixel_aspect
        self.expected_frames = self._source.expected_frames  # from the header, so only good for progress
        self.stream_index = self._source.stream_index
        self.timecode = self._source.timecode
        self._clock = self._new_clock()
        self._repairs: set[int] = set()  # keyframes that look like a cut only because damage ends there
        self._last_pixels: NDArray[np.uint8] | None = None
        self._read_to_end = False

    def _open(self, source: Source, rate: Fraction | None) -> FrameSource:
        if self.location is None:
            return FrameArray(np.asarray(source), rate or DEFAULT_RATE)
        if isinstance(self.location, Path) and self.location.is_dir():
            return ImageFolder(self.location, rate or DEFAULT_RATE, self._threads)
        return Track(self.location, self._threads, rate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def name(self) -> str:
        return "the array" if self.location is None else str(self.location)

    def time(self, frame: int) -> Fraction:
        """The exact time of a frame that has been read."""
        return self._clock.time(frame)

    def timeline(self) -> Timeline:
        """From the video's first frame to the last one read."""
        return self._clock.timeline(self._source.container_start)

    def warnings(self) -> list[str]:
        """The damage met in reading. Call it after the batches, while the reader is open."""
        return [f"{self.name}: {text}" for text in self._source.warnings(self.timeline(), self._read_to_end)]

    def without_repairs(self, transitions: Iterable[Transition]) -> list[Transition]:
        """Leave out cuts, among the frames read, at keyframes that only mend a damaged picture."""
        return [each for each in transitions if each.is_gradual or each.post_frame not in self._repairs]

    def batches(
        self,
        size: Size,
        batch_frames: int = 128,
        *,
        start: LengthLike | None = None,
        end: LengthLike | None = None,
        crop: CropLike | None = None,
        exact: bool = False,
    ) -> Iterator[FrameBatch]:
        """The frames from `start` up to but not including `end`, upright and stretched to `size`.

        Indices and times count from the video's first frame. `exact` gives the same frames
        from one decoder that runs straight through.
        """
        first, stop = parse_length(start or 0), None if end is None else parse_length(end)
        if stop is not None and stop.amount <= (first.amount if first.in_frames == stop.in_frames else 0):
            raise UsageError(f"the end {end} must come after the start {start or 0}")
        scaler = Scaler(size, self.orientation, self._region(crop))
        selection = Selection(self._new_clock(), first)
        if not exact and (track := self._rewindable()):
            pictures = self._in_ranges(track, scaler, selection)
        else:
            pictures = self._source.pictures(selection.sparing(scaler, 0))
        batches = self._batches(pictures, batch_frames, first, stop)
        return self._resources.enter_context(closing(_ahead(batches) if self._threads > 1 else batches))

    def pick(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Only these frames, in rising order, each with its index."""
        wanted = set(indices)
        scaler = Scaler(size, self.orientation)
        selection = Selection(self._new_clock(), parse_length(0), wanted)
        stop = max(wanted, default=-1) + 1
        if stop - len(wanted) > _WORTH_PASSING_OVER and (track := self._rewindable()):
            pictures = self._in_ranges(track, scaler, selection)
        else:
            pictures = self._source.pictures(selection.sparing(scaler, 0))
        for index, picture in enumerate(islice(pictures, max(stop, 0))):
            heartbeat()
            if picture.pixels is not None:
                yield index, picture.pixels

    def whole_frames(self) -> Iterator[VideoFrame]:
        """Every frame as it is stored, for encoding again. `orientation` says how to turn it upright."""
        waiting: deque[VideoFrame] = deque()
        for picture in self._source.pictures(waiting.append):
            self._clock.add(picture.timestamp, picture.duration)
            waiting[0].pts = picture.timestamp
            yield waiting.popleft()
        self._read_to_end = True

    def _new_clock(self) -> Clock:
        return Clock(self._source.time_base, self.rate)

    def _rewindable(self) -> Track | None:
        return self._source if isinstance(self._source, Track) and self._source.can_rewind else None

    def _in_ranges(self, track: Track, scaler: Scaler, selection: Selection) -> Iterator[Picture]:
        pictures = quick_pictures(track, scaler, self.size, self._threads, selection)
        return self._resources.enter_context(closing(pictures))

    def _region(self, crop: CropLike | None) -> Region:
        if crop is None:
            return WHOLE
        if len(crop) != 4 or min(crop[:2]) < 0 or min(crop[2:]) < 4:
            raise UsageError(
                f"a crop needs x and y from 0, then a width and a height from 4, not {tuple(crop)}"
            )
        x, y, width, height = crop
        if x + width > self.size.width or y + height > self.size.height:
            picture = f"{self.size.width}x{self.size.height}"
            raise InputError(self.name, f"a crop of {width}x{height} at {x},{y} does not fit in {picture}")
        return Region.of(Crop(*crop), self.size, self.orientation)

    def _batches(
        self, pictures: Iterable[Picture], batch_frames: int, start: Length, end: Length | None
    ) -> Generator[FrameBatch]:
        clock, pending = self._clock, []
        first_index, first_tick = clock.position(start)
        stop_index, stop_tick = clock.position(end) if end else (math.inf, math.inf)
        for index, picture in enumerate(pictures):
            heartbeat()
            tick = clock.add(picture.timestamp, picture.duration)
            if index >= stop_index and tick >= stop_tick:
                clock.end_tick = clock.ticks.pop()
                break
            if index >= first_index and tick >= first_tick:
                pending.append(picture.pixels)
                self._note_repair(index, picture)
            if len(pending) == batch_frames:
                yield self._batch(pending)
                pending = []
        else:
            self._read_to_end = True
        if self._source.rate is None:
            self.rate = self.timeline().usual_rate
        if pending:
            yield self._batch(pending)

    def _note_repair(self, index: int, picture: Picture) -> None:
        before, self._last_pixels = self._last_pixels, picture.pixels
        if not picture.ends_damage or before is None or picture.pixels is None:
            return
        if is_same_view(before, picture.pixels):
            self._repairs.add(index)

    def _batch(self, latest: list[Any]) -> FrameBatch:
        ticks = self._clock.ticks
        seconds = np.array(ticks[-len(latest) :]) * float(self._clock.time_base)
        return FrameBatch(np.array(latest), np.arange(len(ticks) - len(latest), len(ticks)), seconds)


def _location(source: Source) -> str | Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    return locate(source)


def _parse_rate(value: RateLike) -> Fraction:
    try:
        rate = Fraction(str(value)).limit_denominator(100_000)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not 0 < rate <= _HIGHEST_RATE:
        raise UsageError(
            f"'{value}' is not a frame rate above 0 and up to {_HIGHEST_RATE:,}, such as 25 or 30000/1001"
        )
    return rate


def _ahead(batches: Iterator[FrameBatch]) -> Generator[FrameBatch]:
    """Decode the next batch on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1, "sbdkit-reader") as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch

"""The reader, through which all frames come: as a stream of batches, or by number."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import STDIN
from sbdkit.core.media import Length, LengthLike, parse_length
from sbdkit.core.progress import heartbeat, usable_cores
from sbdkit.core.transitions import Transition
from sbdkit.video.damage import is_same_view
from sbdkit.video.demuxer import Waiting
from sbdkit.video.frames import Crop, CropLike, FrameBatch, Picture, Pixels, Size
from sbdkit.video.paths import is_image_sequence, locate, only_title
from sbdkit.video.scaling import WHOLE, Orientation, Region, Scaler, usable_matrix
from sbdkit.video.shortcuts import FastTrack
from sbdkit.video.shortcuts.images import FastImageFolder
from sbdkit.video.sources import FrameArray, FrameSource, Request
from sbdkit.video.timeline import DEFAULT_RATE, Clock, Timeline

Source = str | os.PathLike[str] | NDArray[Any]
"""A file, a folder of numbered images, a URL, or frames of shape (frames, height, width, RGB)."""

RateLike = Fraction | float | str

MAX_THREADS = 8  # each holds frames of its own, and more gain little
_MAX_RATE = 1_000_000
_MAX_NEIGHBOURS = 16  # on each side
_MAX_NEARBY_BYTES = 64_000_000


class VideoReader:
    """An open video, to be used as a context manager.

    Stream it once with `batches`, or ask for frames by number as often as needed. In a local file these
    are reached through an index of keyframes, which lasts as long as the reader. Threads may share it
    for `read_frame` and `frames_at`. A pipe or URL can be read only once.

    Args:
        source: A file, a folder of numbered images, a URL, or an array of shape (frames, height, width, RGB).
        rate: Frames a second, for a source without timestamps. By default its own, or 25.
        threads: The most threads that decode at once. By default one a core, up to 8.
        live: Give each frame as soon as it can be had, from one decoder, and follow a file as it grows.
        stop: Once this is set, the batches end early, also where the source is silent.
    """

    def __init__(
        self,
        source: Source,
        *,
        rate: RateLike | None = None,
        threads: int | None = None,
        live: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be 1 or more, not {threads}")
        self.location = _location(source)
        self._threads = 1 if live else min(threads or usable_cores(), MAX_THREADS)
        self._is_abandoned = False
        self._waiting = Waiting(lambda: self._is_abandoned or bool(stop and stop.is_set()), live)
        self.was_stopped = False  # the batches ended because of `stop`
        with ExitStack() as stack:
            self._source = stack.enter_context(self._open(source, None if rate is None else parse_rate(rate)))
            first = self._source.first_frame()
            self._resources = stack.pop_all()
        self.orientation = Orientation.of(first)
        self._colours = usable_matrix(first), first.color_range
        square_width = max(1, round(first.width * self._source.pixel_aspect))
        self.size = self.orientation.turn(Size(first.width, first.height))
        self.display_size = self.orientation.turn(Size(square_width, first.height))
        self.rate = self._source.rate or DEFAULT_RATE
        self.time_base = self._source.time_base
        self.pixel_aspect = self._source.pixel_aspect
        self.expected_frames = self._source.expected_frames  # from the header, so only good for progress
        self.stream_index = self._source.stream_index
        self.timecode = self._source.timecode
        self._clock = Clock(self.time_base, self.rate, is_endless=live)
        self._repairs: set[int] = set()  # keyframes that look like a cut only because damage ends there
        self._last_pixels: NDArray[np.uint8] | None = None
        self._first_frame = sys.maxsize  # of the batches
        self._read_to_end = False
        self._picks: WeakSet[Generator[tuple[int, Pixels]]] = WeakSet()
        self._nearby: dict[tuple[int, Size], Pixels] = {}
        self._seeking = threading.Lock()

    def _open(self, source: Source, rate: Fraction | None) -> FrameSource:
        if self.location is None:
            return FrameArray(np.asarray(source), rate or DEFAULT_RATE)
        if isinstance(self.location, Path) and is_image_sequence(self.location):
            return FastImageFolder(self.location, rate or DEFAULT_RATE, self._threads)
        return FastTrack(self.location, self._threads, rate, self._waiting)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for picked in list(self._picks):  # their threads must end before the file closes
            picked.close()
        self._resources.close()

    @property
    def name(self) -> str:
        return "the array" if self.location is None else str(self.location)

    def time(self, frame: int) -> Fraction:
        """The exact time of a frame that has been read."""
        return self._clock.time(frame)

    def place(self, time: LengthLike) -> Length:
        """A time as users type it, counted from the first frame. A timecode is the video's own."""
        length = parse_length(time, timecode=True)
        try:
            return length.in_video(self.timecode, self.rate)
        except UsageError as error:  # it may suit the other videos of a job
            raise InputError(self.name, str(error)) from None

    def timeline(self) -> Timeline:
        """From the video's first frame to the last one read."""
        return self._clock.timeline(self._source.container_start)

    def warnings(self) -> list[str]:
        """The damage met in reading. Call it after the batches, while the reader is open."""
        found = self._source.warnings(self.timeline(), self._first_frame, self._read_to_end)
        return [f"{self.name}: {text}" for text in found]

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
        """Stream the frames once. Their indices and times count from the video's first frame.

        Args:
            size: The width and height to which each upright frame is stretched.
            batch_frames: The number of frames in each batch but the last.
            start: The first frame, as seconds, or as `01:30`, `15f` or the timecode `01:00:02:00`.
            end: Where to stop, likewise. The frame there is left out.
            crop: x, y, width and height, in pixels of the upright picture.
            exact: Use one decoder on one thread. It is slower, and gives the same frames.
        """
        first, stop = self.place(start or 0), None if end is None else self.place(end)
        if stop is not None and stop.amount <= (first.amount if first.in_frames == stop.in_frames else 0):
            raise UsageError(f"the end {end} must come after the start {start or 0}")
        request = self._request(size, crop)._replace(start=first, exact=exact)
        pictures = self._resources.enter_context(closing(self._source.pictures(request)))
        batches = self._batches(pictures, batch_frames, first, stop)
        return self._resources.enter_context(closing(self._ahead(batches) if self._threads > 1 else batches))

    def pick(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, Pixels]]:
        """Stream some frames in rising order, each with its index. Those that the video lacks are left out.

        Args:
            indices: Frame numbers from 0, in any order.
            size: The width and height to which each upright frame is stretched.
        """
        if wanted := sorted({int(index) for index in indices if index >= 0}):
            with closing(self._source.pick(wanted, self._request(size))) as picked:
                self._picks.add(picked)
                yield from picked

    def frames_at(self, indices: Iterable[int], size: Size) -> NDArray[np.uint8]:
        """Some frames as one array of shape (frames, height, width, RGB).

        Args:
            indices: Frame numbers from 0, in the order wanted. One that the video lacks is an `InputError`.
            size: The width and height to which each upright frame is stretched.
        """
        indices = [int(index) for index in indices]
        with self._seeking:
            found = dict(self.pick(indices, size))
        if missing := [index for index in indices if index not in found]:
            raise InputError(self.name, f"it has no frame {missing[0]}")
        return np.array([found[index] for index in indices], np.uint8).reshape(-1, size.height, size.width, 3)

    def read_frame(self, index: int, size: Size) -> Pixels:
        """One frame. Its neighbours are kept, so that stepping either way seldom decodes.

        Args:
            index: A frame number from 0. If the video lacks it, that is an `InputError`.
            size: The width and height to which the upright frame is stretched.
        """
        with self._seeking:
            if (index, size) not in self._nearby and index >= 0:
                reach = min(_MAX_NEIGHBOURS, _MAX_NEARBY_BYTES // (6 * size.width * size.height))
                gop = self._source.gop_of(index)
                around = range(max(gop.start, index - reach), min(gop.stop, index + reach + 1))
                self._nearby = {(number, size): pixels for number, pixels in self.pick(around, size)}
            if (index, size) not in self._nearby:
                raise InputError(self.name, f"it has no frame {index}")
            return self._nearby[index, size].copy()

    def gop_of(self, index: int) -> range:
        """The frames that decode along with this one, from a keyframe. The file is indexed that far."""
        with self._seeking:
            return self._source.gop_of(index)

    def whole_frames(self) -> Iterator[VideoFrame]:
        """Every frame as it is stored, for encoding again. `orientation` says how to turn it upright."""
        waiting: deque[VideoFrame] = deque()
        pictures = self._source.pictures(Request(waiting.append, frame_bytes=sys.maxsize))
        for picture in self._resources.enter_context(closing(pictures)):
            self._first_frame = 0
            self._clock.add(picture.timestamp, picture.duration)
            waiting[0].pts = picture.timestamp
            yield waiting.popleft()
        self._read_to_end = True

    def _request(self, size: Size, crop: CropLike | None = None) -> Request:
        return Request(Scaler(size, self.orientation, self._region(crop)), 3 * size.width * size.height)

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
        # What a feed has delivered cannot be had again, so that is decoded to its end.
        is_feed = isinstance(self._source, FastTrack) and not self._source.can_rewind
        for index, picture in enumerate(pictures):
            heartbeat()
            if index and not is_feed and self._waiting.is_stopped():
                self.was_stopped = True
                break
            tick = clock.add(picture.timestamp, picture.duration)
            if index >= stop_index and tick >= stop_tick:
                clock.end_tick = clock.ticks.pop()
                break
            if index >= first_index and tick >= first_tick:
                self._first_frame = min(self._first_frame, index)
                pending.append(picture.pixels)
                self._note_repair(index, picture)
            if len(pending) == batch_frames:
                yield self._batch(pending)
                pending = []
        else:
            self.was_stopped = is_feed and self._waiting.is_stopped()
            self._read_to_end = not self.was_stopped
        if self._source.rate is None:
            self.rate = self.timeline().usual_rate
        if pending:
            yield self._batch(pending)

    def _ahead(self, batches: Iterator[FrameBatch]) -> Generator[FrameBatch]:
        """Decode the next batch on another thread while the caller works on this one."""
        with ThreadPoolExecutor(1, "sbdkit-reader") as pool:
            coming = pool.submit(next, batches, None)
            try:
                while (batch := coming.result()) is not None:
                    coming = pool.submit(next, batches, None)
                    yield batch
            finally:
                self._is_abandoned = not coming.done()

    def _note_repair(self, index: int, picture: Picture) -> None:
        before, self._last_pixels = self._last_pixels, picture.pixels
        if not picture.ends_damage or before is None or picture.pixels is None:
            return
        if is_same_view(before, picture.pixels):
            self._repairs.add(index)

    def _batch(self, latest: list[Any]) -> FrameBatch:
        ticks = self._clock.ticks
        seconds = ticks.to_numpy(len(ticks) - len(latest)) * float(self._clock.time_base)
        return FrameBatch(
            np.array(latest), np.arange(len(ticks) - len(latest), len(ticks)), seconds, self._colours
        )


def read_frames(
    source: Source, size: Size, first_frame: int = 0, count: int | None = None
) -> NDArray[np.uint8]:
    """Consecutive frames of a video as one array of shape (frames, height, width, RGB).

    Args:
        source: A file, a folder of numbered images, a URL or an array of frames.
        size: The width and height to which each upright frame is stretched.
        first_frame: The number of the first frame wanted, from 0.
        count: How many, or fewer if the video ends. By default, all the rest.
    """
    parts = [np.empty((0, size.height, size.width, 3), np.uint8)]
    with VideoReader(source) as reader:
        if count is None:
            parts += [batch.pixels for batch in reader.batches(size, start=f"{first_frame}f")]
        else:
            picked = reader.pick(range(first_frame, first_frame + count), size)
            parts += [pixels[None] for _, pixels in picked]
    return np.concatenate(parts)


def frames_at(source: Source, indices: Iterable[int], size: Size) -> NDArray[np.uint8]:
    """Some frames of a video as one array of shape (frames, height, width, RGB).

    To ask more than once, keep a `VideoReader` open, so that the file is indexed only once.

    Args:
        source: A file, a folder of numbered images, a URL or an array of frames.
        indices: Frame numbers from 0, in the order wanted. One that the video lacks is an `InputError`.
        size: The width and height to which each upright frame is stretched.
    """
    with VideoReader(source) as reader:
        return reader.frames_at(indices, size)


def _location(source: Source) -> str | Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    location = locate(source)
    is_folder = isinstance(location, Path) and location != STDIN and location.is_dir()
    return (is_folder and only_title(Path(location))) or location


def parse_rate(value: RateLike) -> Fraction:
    try:
        rate = Fraction(str(value)).limit_denominator(100_000)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not 0 < rate <= _MAX_RATE:
        raise UsageError(
            f"'{value}' is not a frame rate above 0 and up to {_MAX_RATE:,}, such as 25 or 30000/1001"
        )
    return rate

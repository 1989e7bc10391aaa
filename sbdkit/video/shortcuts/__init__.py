"""Quicker ways to the frames that `Track` gives: GOPs side by side, passing over them, and seeking.

They save work and decide nothing. The reader works the same with `Track` in place of `FastTrack`.
"""

from collections.abc import Generator, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

from av import VideoFrame

from sbdkit.core.media import Length
from sbdkit.video.demuxer import Waiting
from sbdkit.video.frames import Picture, Pixels
from sbdkit.video.shortcuts.gops import GopRange, StreamFormat
from sbdkit.video.shortcuts.parallel import MAX_PICTURE_BYTES, MIN_PACKETS, ParallelDecoder
from sbdkit.video.shortcuts.seeking import KeyframeIndex
from sbdkit.video.sources import Request
from sbdkit.video.timeline import DEFAULT_RATE, Clock
from sbdkit.video.track import Track

_MIN_FRAMES_TO_SEEK = 100  # that are not wanted, before the last one that is
_MIN_FRAMES_FOR_THREADS = 300


class FastTrack(Track):
    def __init__(self, location: str | Path, threads: int, rate: Fraction | None, waiting: Waiting) -> None:
        super().__init__(location, rate, waiting)
        self._threads = threads
        self._index: KeyframeIndex | None = None

    def first_frame(self) -> VideoFrame:
        first = super().first_frame()
        self._format = StreamFormat.of(self.demuxer.stream.codec_context, first)
        return first

    def close(self) -> None:
        super().close()
        if self._index:
            self._index.close()

    def pictures(self, request: Request) -> Generator[Picture]:
        is_live = self.is_live or not (self.can_rewind or self._packets)
        is_worth_it = self._threads > 1 or (request.start is not None and request.start.amount > 0)
        fits = request.frame_bytes * MIN_PACKETS <= MAX_PICTURE_BYTES
        # Whole GOPs would hold up a live feed.
        if request.exact or is_live or not (self._format.is_separable and is_worth_it and fits):
            yield from super().pictures(request)
            return
        packets, self._packets, self._frames = self._packets or self._rewind(), None, None
        self.demuxer.damage.bad_packets = 0  # the first frame's will be counted again
        decoder = ParallelDecoder(self.demuxer, self._format, request, self._threads)
        clock = Clock(self.time_base, self.rate or DEFAULT_RATE)
        is_unwanted = _Before(request.start, clock, self._is_retimed) if request.start else lambda _: False
        with closing(decoder.run(packets, is_unwanted)) as stretches:
            yield from self._finish(chain.from_iterable(pictures for _, pictures in stretches))

    def pick(self, indices: Sequence[int], request: Request) -> Generator[tuple[int, Pixels]]:
        stop = indices[-1] + 1
        if (self._index or stop - len(indices) > _MIN_FRAMES_TO_SEEK) and (index := self._keyframes()):
            return index.pick(indices, request)
        return super().pick(indices, request._replace(exact=stop < _MIN_FRAMES_FOR_THREADS))

    def gop_of(self, frame: int) -> range:
        index = self._keyframes()
        return index.gop_of(frame) if index else range(frame + 1)

    def _keyframes(self) -> KeyframeIndex | None:
        if self._index is None and self.can_rewind and self._format.is_separable:
            self._index = KeyframeIndex(self.location, self._format, self._threads)
        return self._index


class _Before:
    """Whether each range in turn ends before `start`. Damage can only make frames earlier than announced."""

    def __init__(self, start: Length, clock: Clock, is_retimed: bool) -> None:
        self._clock = clock
        self._first_index, self._first_tick = clock.position(start)
        self._is_retimed = is_retimed
        self._is_before = True

    def __call__(self, part: GopRange) -> bool:
        for picture in part.announced() if self._is_before else ():
            stamps = (None, 1) if self._is_retimed else (picture.timestamp, picture.duration)
            tick = self._clock.add(*stamps)
            self._is_before = tick < self._first_tick or len(self._clock.ticks) <= self._first_index
        return self._is_before

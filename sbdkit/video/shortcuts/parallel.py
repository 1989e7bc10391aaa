"""Decoding ranges of GOPs side by side, each with a decoder of its own.

A range counts only if it gives one frame for each packet, without complaint. From the range before one
that does not, up to the next that does, one decoder runs straight through, as `Track` would.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain, islice, takewhile

import av
import numpy as np
from av import VideoFrame
from av.bitstream import BitStreamFilterContext
from av.video.codeccontext import VideoCodecContext

from sbdkit.core.errors import InputError
from sbdkit.video.container import Packet
from sbdkit.video.demuxer import DecodingError, Demuxer, decode
from sbdkit.video.frames import Picture
from sbdkit.video.shortcuts.gops import GopRange, StreamFormat, coded_units, split_gops
from sbdkit.video.sources import Request

MIN_PACKETS = 48  # in a range, since each pays for a new decoder
MAX_PICTURE_BYTES = 24_000_000  # of a range
_MAX_RANGE_BYTES = 24_000_000  # of its packets, up to 1080p
_FULL_HD = 1920 * 1080
_RETRY_INTERVAL = 8  # ranges, once so many in a row have failed
_TRIAL_PACKETS = 8

_Result = tuple[GopRange, list[Picture] | None]


def max_decoders(stream: StreamFormat) -> int:
    """Up to about 1080p, the process should stay under 300 MB. Without reference frames, more fit in that."""
    at_full_hd = 10 if stream.is_intra else 3
    fewest = 4 if stream.pixels > 1.5 * _FULL_HD else 2
    return max(fewest, at_full_hd * _FULL_HD // (stream.pixels * stream.sample_bytes))


def decode_range(
    part: GopRange, codec: VideoCodecContext, packets: Iterable[Packet], demuxer: Demuxer
) -> Iterator[VideoFrame]:
    """The range's own frames among those of `packets`. It raises `DecodingError` at damage."""
    must_be_key = part.first_packet > 0 and not part.packets[0].is_discard  # a container's flag may lie
    for number, frame in enumerate(part.from_keyframe(decode(codec, packets, demuxer.location, None))):
        if (not number and must_be_key and not frame.key_frame) or _is_unfinished(frame):
            raise DecodingError
        if not (number and part.is_next_keyframe(frame)):
            yield frame


def _is_unfinished(frame: VideoFrame) -> bool:
    """Some decoders give up on a picture unsaid. A new one leaves zeros where a used one has old pixels."""
    if not frame.format.name.startswith("yuv") or not frame.format.is_planar:
        return False
    chroma = frame.planes[1]
    return not np.frombuffer(chroma, np.uint8)[-chroma.line_size :].any()  # type: ignore[call-overload]


class ParallelDecoder:
    """One pass over a stream."""

    def __init__(self, demuxer: Demuxer, stream: StreamFormat, request: Request, threads: int) -> None:
        self._demuxer = demuxer
        self._stream = stream
        self._request = request
        self._workers = min(threads, max_decoders(stream))
        self._max_bytes = _MAX_RANGE_BYTES * max(1, stream.pixels // _FULL_HD)
        self._failures = 0  # in a row
        self._stopping = threading.Event()

    def run(
        self,
        packets: Iterable[Packet],
        is_unwanted: Callable[[GopRange], bool],
        min_packets: int = MIN_PACKETS,
    ) -> Generator[tuple[GopRange | None, Iterable[Picture]]]:
        """Every frame: each sound range with its own, and None with those between. Use them up in turn.

        The frames of unwanted ranges, which must be the first ones, may come without pixels.
        """
        ranges = split_gops(packets, self._stream, min_packets, self._max_bytes)
        previous = None
        with closing(self._attempts(ranges, is_unwanted)) as results:
            for part, pictures in results:
                if pictures is None:
                    resumed: list[_Result] = []
                    yield None, self._straight_through(previous, part, results, resumed)
                    if not resumed:
                        return
                    part, pictures = resumed[0]
                yield part, pictures or []
                previous = part

    def _attempts(
        self, ranges: Iterator[GopRange], is_unwanted: Callable[[GopRange], bool]
    ) -> Generator[_Result]:
        pool = ThreadPoolExecutor(self._workers, "sbdkit-range")
        counter = _FrameCounter(self._demuxer, self._stream)
        waiting: deque[tuple[GopRange, Future[list[Picture] | None]]] = deque()
        try:
            for part in ranges:
                if is_unwanted(part) and counter.can_count(part):
                    future: Future[list[Picture] | None] = Future()
                    future.set_result(part.announced())
                else:
                    future = pool.submit(self._attempt, part)
                waiting.append((part, future))
                while waiting and (waiting[0][1].done() or self._is_full([part for part, _ in waiting])):
                    part, future = waiting.popleft()
                    yield part, future.result()
            yield from ((part, future.result()) for part, future in waiting)
        finally:
            self._stopping.set()
            pool.shutdown(cancel_futures=True)

    def _is_full(self, waiting: list[GopRange]) -> bool:
        size = sum(part.size + len(part.packets) * self._request.frame_bytes for part in waiting)
        return len(waiting) > 2 * self._workers or (len(waiting) > 1 and size > 1.5 * self._max_bytes)

    def _attempt(self, part: GopRange) -> list[Picture] | None:
        if not self._fits(part) or part.headers is None:
            return None
        self._failures += 1
        if self._failures > _RETRY_INTERVAL + self._workers and self._failures % _RETRY_INTERVAL:
            return None
        packets = takewhile(lambda _: not self._stopping.is_set(), chain(part.packets, part.overlap))
        with suppress(DecodingError, InputError):
            codec = self._stream.new_decoder(part.headers, is_strict=True)
            frames = decode_range(part, codec, packets, self._demuxer)
            pictures = [Picture.of(frame, self._request.convert(frame)) for frame in frames]
            if len(pictures) == len(part.shown()):
                self._failures = 0
                return pictures
        return None

    def _fits(self, part: GopRange) -> bool:
        return part.is_whole and len(part.packets) * self._request.frame_bytes <= MAX_PICTURE_BYTES

    def _straight_through(
        self, previous: GopRange | None, first: GopRange, results: Iterator[_Result], resumed: list[_Result]
    ) -> Iterator[Picture]:
        """The frames from `first` up to the next sound range, which goes into `resumed`."""
        start = previous or first  # damage is concealed with what the range before has left in the decoder
        assert start.headers
        codec = self._stream.new_decoder(start.headers)
        ending: list[GopRange] = []

        def packets() -> Iterator[Packet]:
            last = first
            yield from first.packets if start is first else start.packets + first.packets
            for part, pictures in results:
                if pictures is not None:
                    resumed.append((part, pictures))
                    ending.append(last)
                    yield from last.overlap
                    return
                yield from part.packets
                last = part

        frames = start.from_keyframe(decode(codec, packets(), self._demuxer.location, self._demuxer.damage))
        for frame in islice(frames, 0 if start is first else len(start.shown()), None):
            if ending and ending[0].is_next_keyframe(frame):
                ending.clear()
            else:
                yield Picture.of(frame, self._request.convert(frame))
        # Where a stream does not state this, a decoder learns it once, at the price of a frame.
        self._stream.settings["reorder_depth"] = codec.reorder_depth


class _FrameCounter:
    """Tells from headers alone that each packet of a range will give a frame.

    The decoders of these codecs conceal damage to a picture, and lose a frame only with its headers.
    """

    _FILTERS = {"h264": "h264_metadata", "hevc": "hevc_metadata", "mpeg2video": "mpeg2_metadata"}  # noqa: RUF012
    _PICTURES = {"h264": {1, 5}, "hevc": {*range(10), *range(16, 22)}, "mpeg2video": {0}}  # noqa: RUF012

    def __init__(self, demuxer: Demuxer, stream: StreamFormat) -> None:
        self._demuxer = demuxer
        self._stream = stream
        self._parser: BitStreamFilterContext | None = None
        # Each field of interlaced H.264 may have a packet of its own.
        self._is_usable = stream.codec in self._FILTERS and not (
            stream.codec == "h264" and stream.is_interlaced
        )
        self._can_enter = False  # whether a decoder has started at a keyframe other than the first

    def can_count(self, part: GopRange) -> bool:
        """Ask about every range in turn."""
        if not self._is_usable:
            return False
        are_sound = [self._parses(packet, part) for packet in part.packets + part.overlap]
        is_shuffled = self._stream.settings["reorder_depth"] and self._demuxer.timestamps_rise
        if not (all(are_sound) and part.is_whole and part.has_display_order()) or is_shuffled:
            return False
        if self._can_enter:
            return True
        starts = self._starts(part)
        self._can_enter = starts and part.first_packet > 0
        return starts

    def _parses(self, packet: Packet, part: GopRange) -> bool:
        codec = self._stream.codec
        try:
            if self._parser is None:
                self._is_usable = False
                self._parser = BitStreamFilterContext(self._FILTERS[codec], self._demuxer.stream)
                self._is_usable = True
            self._parser.filter(av.Packet(bytes(packet)))  # a copy, since the filter takes it
        except av.FFmpegError:
            return False
        kinds = (kind for kind, _ in coded_units(packet, codec, part.headers and part.headers.extradata))
        return not packet.is_corrupt and not self._PICTURES[codec].isdisjoint(kinds)

    def _starts(self, part: GopRange) -> bool:
        """Whether a new decoder gives the first few frames. With intra refresh, for one, it does not."""
        assert part.headers
        packets = part.packets[: _TRIAL_PACKETS + part.leading]
        trial = GopRange(part.first_packet, part.headers, packets=packets, leading=part.leading)
        with suppress(DecodingError, InputError):
            codec = self._stream.new_decoder(part.headers, is_strict=True)
            stamps = [frame.pts for frame in decode_range(trial, codec, packets, self._demuxer)]
            return stamps == [picture.timestamp for picture in trial.announced()]
        return False

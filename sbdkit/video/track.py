"""The video stream of a file or URL, decoded from its start by one decoder on one thread."""

import heapq
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av import VideoFrame

from sbdkit.core.errors import InputError
from sbdkit.video.container import Packet, as_fraction
from sbdkit.video.demuxer import MAX_REORDERING, Demuxer, Waiting
from sbdkit.video.frames import Picture
from sbdkit.video.paths import can_reopen
from sbdkit.video.sources import FrameSource, Request
from sbdkit.video.timeline import Timeline

_MAX_PLAUSIBLE_RATE = 999  # from here on, FFmpeg's guess is just the container's time base
_LIVE_HOLD = Fraction(1, 8)  # seconds
_MAX_OPENING_BYTES = 32_000_000


class Track(FrameSource):
    """What this gives is the definition of a file's frames, their numbers and their warnings."""

    def __init__(
        self, location: str | Path, rate: Fraction | None = None, waiting: Waiting | None = None
    ) -> None:
        self.location = location
        self.is_live = bool(waiting and waiting.live)
        self.can_rewind = can_reopen(location) and not self.is_live
        self.demuxer = Demuxer(location, None if self.can_rewind else waiting)
        self.reorders = False
        # The first frame's packets and decoder are kept, because a pipe cannot be opened again.
        self._frames: Iterator[VideoFrame] | None = None
        self._packets: Iterator[Packet] | None = None
        self._describe(rate)

    def _describe(self, rate: Fraction | None) -> None:
        container, stream = self.demuxer.container, self.demuxer.stream
        has_timestamps = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
        self._is_retimed = rate is not None and not has_timestamps
        rates = [rate] if self._is_retimed else map(as_fraction, [stream.guessed_rate, stream.average_rate])
        self.rate = next((rate for rate in rates if rate and rate <= _MAX_PLAUSIBLE_RATE), None)
        stated = as_fraction(stream.time_base) or Fraction(1, 90000)
        self.time_base = 1 / rate if rate and self._is_retimed else stated
        if container.start_time is not None:
            self.container_start = Fraction(container.start_time, av.time_base)
        self.pixel_aspect = as_fraction(stream.sample_aspect_ratio) or Fraction(1)
        self.stream_index = stream.index
        tagged = chain([stream.metadata, container.metadata], (other.metadata for other in container.streams))
        self.timecode = next(filter(None, map(_timecode, tagged)), None)
        estimate = round((container.duration or 0) / av.time_base * (self.rate or 0))
        self.expected_frames = stream.frames or estimate or None

    def close(self) -> None:
        self._frames = self._packets = None
        self.demuxer.close()

    def first_frame(self) -> VideoFrame:
        packets, codec = self.demuxer.packets(), self.demuxer.stream.codec_context
        opening: list[Packet] = []
        self._packets = chain(opening, packets)
        frames = self.demuxer.frames(self._kept(packets, opening))
        first = self.demuxer.first_of(frames)
        self._frames = _put_back(deque([first]), frames)
        self.reorders = codec.has_b_frames
        self.timecode = self.timecode or _timecode(first.metadata)  # from a GOP header or an SEI message
        return first

    def _kept(self, packets: Iterator[Packet], opening: list[Packet]) -> Iterator[Packet]:
        size = 0
        for packet in packets:
            if size > _MAX_OPENING_BYTES:
                self._packets = None
            size += packet.size
            if self._packets is None:
                opening.clear()
            else:
                opening.append(packet)
            yield packet

    def pictures(self, request: Request) -> Generator[Picture]:
        frames, self._frames, self._packets = self._frames, None, None
        if frames is None:
            packets = self._rewind()
            frames = self.demuxer.frames(packets)
        yield from self._finish(Picture.of(frame, request.convert(frame)) for frame in frames)

    def warnings(self, timeline: Timeline, first_frame: int, read_to_end: bool) -> list[str]:
        return self.demuxer.damage.warnings(timeline, first_frame, read_to_end)

    def _rewind(self) -> Iterator[Packet]:
        """By opening the file anew, because seeking is not exact in every format."""
        if not self.can_rewind:
            raise InputError(self.location, "only a local file can be read twice")
        self.demuxer.close()
        self.demuxer = Demuxer(self.location)
        return self.demuxer.packets()

    def _finish(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        """Mark where damage ends, and give each frame its timestamp.

        AVI files, and raw streams copied into a container, stamp packets in decoding order. B-frames
        then come out with those stamps shuffled, and sorting puts them right.
        """
        pictures = self.demuxer.damage.watch(pictures)
        if self._is_retimed:
            yield from (picture._replace(timestamp=None, duration=1) for picture in pictures)
            return
        held: deque[Picture] = deque()
        stamps: list[int] = []
        most = min(MAX_REORDERING, round((self.rate or 25) * _LIVE_HOLD)) if self.is_live else MAX_REORDERING
        for picture in chain(pictures, [None]):
            if picture and picture.timestamp is not None and self.reorders and self.demuxer.timestamps_rise:
                held.append(picture)
                heapq.heappush(stamps, picture.timestamp)
                picture, keep = None, most
            else:
                keep = 0
            while len(held) > keep:
                yield held.popleft()._replace(timestamp=heapq.heappop(stamps))
            if picture:
                yield picture


def _put_back(taken: deque[VideoFrame], frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
    """Unlike `chain`, this lets go of the frame, so that the decoder can use its memory again."""
    yield taken.pop()
    yield from frames


def _timecode(metadata: Mapping[str, str]) -> str | None:
    return metadata.get("timecode") or metadata.get("TIMECODE")

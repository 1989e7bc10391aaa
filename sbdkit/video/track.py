"""The video stream of a file or URL, decoded from its start to its end."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path

import av
from av import VideoFrame

from sbdkit.core.errors import InputError
from sbdkit.video.container import (
    DECODER_LIMITS,
    SIZE_LIMIT,
    Packet,
    as_fraction,
    check_size,
    main_stream,
    open_container,
)
from sbdkit.video.damage import DamageLog
from sbdkit.video.decoder_recipe import DecoderRecipe
from sbdkit.video.frames import Picture
from sbdkit.video.source import Convert, FrameSource
from sbdkit.video.tail import DEEPEST_REORDERING, Tail
from sbdkit.video.timeline import Timeline

_HIGHEST_PLAUSIBLE_RATE = 999  # from here on, FFmpeg's guess is just the container's time base
_READ_ATTEMPTS = 100
_OPENING_PACKETS = DEEPEST_REORDERING + 1  # enough for a sound file's first frame
# With threads, their decoders may refuse every packet after a bad one.
_JAM_AT_ERRORS = {"vp9", "av1"}


class Track(FrameSource):
    """Decodes what it can, and logs what it cannot."""

    def __init__(self, location: str | Path, threads: int, rate: Fraction | None = None) -> None:
        self.location = location
        self._threads = threads
        # A file is often decoded by others, and for the first frame alone threads only cost memory.
        self._open({}, 1 if self.can_rewind else threads)
        self._describe(rate)

    def _open(self, decoder_options: Mapping[str, str], threads: int) -> None:
        self.container = open_container(self.location)
        try:
            self.stream = main_stream(self.container, self.location)
        except InputError:
            self.container.close()
            raise
        self.damage = DamageLog(self.container, self.stream)
        self.codec = self.stream.codec_context
        self.codec.thread_count = self._codec_threads = threads
        self.codec.thread_type = "AUTO"
        self.codec.options = {**DECODER_LIMITS, **decoder_options}
        self._packets_rise = True
        self._frames: Iterator[VideoFrame] | None = None
        self._from_start: Iterator[Packet] | None = None

    @property
    def can_rewind(self) -> bool:
        return isinstance(self.location, Path) and self.location.is_file()

    def rewind(self, decoder_options: Mapping[str, str]) -> None:
        """Start again by opening the file anew, because seeking is not exact in every format."""
        self.close()
        self._open(decoder_options, self._threads)

    def _describe(self, rate: Fraction | None) -> None:
        container, stream = self.container, self.stream
        has_timestamps = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
        self._is_retimed = rate is not None and not has_timestamps
        rates = [rate] if self._is_retimed else map(as_fraction, [stream.guessed_rate, stream.average_rate])
        self.rate = next((rate for rate in rates if rate and rate <= _HIGHEST_PLAUSIBLE_RATE), None)
        stated = as_fraction(stream.time_base) or Fraction(1, 90000)
        self.time_base = 1 / rate if rate and self._is_retimed else stated
        if container.start_time is not None:
            self.container_start = Fraction(container.start_time, av.time_base)
        self.pixel_aspect = as_fraction(stream.sample_aspect_ratio) or Fraction(1)
        self.stream_index = stream.index
        self.codec_name = self.codec.codec.canonical_name
        tagged = chain([stream.metadata, container.metadata], (other.metadata for other in container.streams))
        self.timecode = next(filter(None, map(_timecode, tagged)), None)
        estimate = round((container.duration or 0) / av.time_base * (self.rate or 0))
        self.expected_frames = stream.frames or estimate or None

    def close(self) -> None:
        self._frames = self._from_start = None
        self.container.close()

    def first_frame(self) -> VideoFrame:
        packets = self.packets()
        opening = list(islice(packets, _OPENING_PACKETS if self.can_rewind else 0))
        self._from_start = chain(opening, packets)
        frames = self.decode(chain(opening, self._past_opening(packets)))
        first = next(frames, None)
        if first is None:
            too_large = "" if self.codec.width else f" (or they are past the limit of {SIZE_LIMIT})"
            raise InputError(self.location, f"none of its frames can be decoded{too_large}")
        self._frames = chain([first], frames)
        self.sample_bytes = 1 + (first.format.components[0].bits > 8)
        return first

    def _past_opening(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        self._from_start = None
        yield from packets

    def undecoded_packets(self) -> Iterator[Packet]:
        """In place of `pictures`: every packet, also those that gave the first frame, for other decoders."""
        if self._from_start is None:
            self.rewind({})
        packets, self._from_start, self._frames = self._from_start or self.packets(), None, None
        return packets

    def pictures(self, convert: Convert) -> Iterator[Picture]:
        if self._codec_threads < self._threads:
            self.rewind({})
        return self.stamp(self._frames or self.decode(self.packets()), convert)

    def warnings(self, timeline: Timeline, read_to_end: bool) -> list[str]:
        return self.damage.warnings(timeline, read_to_end)

    def packets(self) -> Iterator[Packet]:
        """The video's packets in decoding order.

        A last packet that is cut off is left out: half a picture could pass for a cut.
        """
        index, last_stamp, held = self.stream.index, None, None
        for packet in self._all_packets():
            self.damage.see(packet)
            if packet.stream_index == index:
                if packet.pts is not None:
                    self._packets_rise &= last_stamp is None or packet.pts >= last_stamp
                    last_stamp = packet.pts
                if held is not None:
                    yield held
                held = packet if packet.is_corrupt else None
                if held is None:
                    yield packet

    def _all_packets(self) -> Iterator[Packet]:
        failures = 0
        while True:
            try:
                for packet in self.container.demux():
                    if packet.size:
                        failures = 0
                        yield packet
                return
            except av.FFmpegError as error:
                failures += 1
                if failures == _READ_ATTEMPTS or not isinstance(error, av.InvalidDataError):
                    self.damage.read_error = str(error.strerror)
                    return
                self.damage.bad_packets += failures == 1

    def decode(self, packets: Iterable[Packet]) -> Iterator[VideoFrame]:
        if self._codec_threads > 1 and self.codec_name in _JAM_AT_ERRORS:
            yield from self._with_threads_until_an_error(iter(packets))
            return
        tail = Tail()
        for frame in self._decode(map(tail.sent, packets), self.damage):
            tail.shown.append(frame.pts)
            yield frame
        if self._codec_threads > 1 and (due := tail.due()):
            # Spare keyframes behind the tail bring its errors out before the flush.
            self.codec.flush_buffers()
            again = DamageLog(self.container, self.stream)
            for frame in self._decode(tail.packets + tail.packets[:1] * self._threads, again):
                if frame.pts in due:
                    due.remove(frame.pts)
                    yield frame
            self.damage.bad_packets = max(self.damage.bad_packets, again.bad_packets)

    def _with_threads_until_an_error(self, packets: Iterator[Packet]) -> Iterator[VideoFrame]:
        """From the keyframe before the error on, a decoder without threads takes over."""
        tail, trouble, latest = Tail(), DamageLog(self.container, self.stream), -math.inf
        sent = takewhile(lambda _: not trouble.bad_packets, map(tail.sent, packets))
        for frame in takewhile(lambda _: not trouble.bad_packets, self._decode(sent, trouble)):
            latest = frame.pts or 0
            yield frame
            tail.shown.append(frame.pts)
        if trouble.bad_packets or tail.due():
            self.codec = DecoderRecipe.like(self.codec).make()
            again = self._decode(chain(tail.packets, packets), self.damage)
            yield from dropwhile(lambda frame: (frame.pts or 0) <= latest, again)

    def _decode(self, packets: Iterable[Packet], damage: DamageLog) -> Iterator[VideoFrame]:
        for packet in chain(packets, [None]):
            try:
                frames = self.codec.decode(packet)
            except av.FFmpegError:
                damage.bad_packets += 1
                continue
            for frame in frames:
                damage.patched_frames += frame.is_corrupt
                check_size(frame.width, frame.height, self.location)
                yield frame

    def stamp(self, frames: Iterable[VideoFrame], convert: Convert) -> Iterator[Picture]:
        """Give each frame its timestamp.

        AVI files, and raw streams copied into a container, stamp packets in decoding order. B-frames
        then come out with those stamps shuffled, and sorting puts them right.
        """
        pictures = (
            Picture(f.pts, f.duration, convert(f), f.key_frame, self.damage.ends_damage(f)) for f in frames
        )
        if self._is_retimed:
            yield from (picture._replace(timestamp=None, duration=1) for picture in pictures)
            return
        held: deque[Picture] = deque()
        stamps: list[int] = []
        for picture in chain(pictures, [None]):
            may_be_shuffled = self._packets_rise and self.codec.has_b_frames
            if picture and picture.timestamp is not None and may_be_shuffled:
                held.append(picture)
                heapq.heappush(stamps, picture.timestamp)
                picture, keep = None, DEEPEST_REORDERING
            else:
                keep = 0
            while len(held) > keep:
                yield held.popleft()._replace(timestamp=heapq.heappop(stamps))
            if picture:
                yield picture


def _timecode(metadata: Mapping[str, str]) -> str | None:
    return metadata.get("timecode") or metadata.get("TIMECODE")

"""The packets of a file's video stream, and the one loop that turns them into frames."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import av
from av import VideoFrame
from av.video.codeccontext import VideoCodecContext

from sbdkit.core.errors import InputError
from sbdkit.core.files import is_pipe
from sbdkit.video.container import DECODER_LIMITS, SIZE_LIMIT, Packet, check_size, main_stream, open_container
from sbdkit.video.damage import DamageLog
from sbdkit.video.feed import Feed

MAX_REORDERING = 16  # frames between the order of decoding and the order of display
_MAX_READ_ATTEMPTS = 100


class DecodingError(Exception):
    """A decoder that was to stop at damage has met some."""


class Waiting(NamedTuple):
    """How to read a source that may keep its reader waiting."""

    is_stopped: Callable[[], bool]  # then it ends at once
    live: bool = False  # hold back as few frames as can be, and follow a file as it grows


class Demuxer:
    """Reads what it can, and logs what it cannot."""

    def __init__(self, location: str | Path, waiting: Waiting | None = None) -> None:
        self.location = location
        feed = waiting and Feed(
            str(location), partial(open_container, location, waiting.live), waiting.is_stopped
        )
        self.container = feed.container if feed else open_container(location)
        self._input = feed or self.container
        try:
            self.stream = main_stream(self.container, location)
        except InputError:
            self.close()
            raise
        self.damage = DamageLog(self.container, self.stream)
        self.timestamps_rise = True  # in the packets so far

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()

    def packets(self) -> Iterator[Packet]:
        """The video's packets in decoding order.

        A last packet that is cut off is left out: half a picture could pass for a cut.
        """
        index, last_stamp, held = self.stream.index, None, None
        for packet in self._all_packets():
            self.damage.see(packet)
            if packet.stream_index == index:
                if packet.pts is not None:
                    self.timestamps_rise &= last_stamp is None or packet.pts >= last_stamp
                    last_stamp = packet.pts
                if held is not None:
                    yield held
                held = packet if packet.is_corrupt else None
                if held is None:
                    yield packet

    def frames(self, packets: Iterable[Packet]) -> Iterator[VideoFrame]:
        """From the container's own decoder, on one thread."""
        return decode(configure(self.stream.codec_context), packets, self.location, self.damage)

    def first_of(self, frames: Iterator[VideoFrame]) -> VideoFrame:
        if first := next(frames, None):
            return first
        if is_pipe(self.location) and self.container.format.name.startswith("mov,"):
            raise InputError(self.location, "an MP4 or MOV file with its index at the end cannot be piped")
        too_large = (
            "" if self.stream.codec_context.width else f" (or they are past the limit of {SIZE_LIMIT})"
        )
        raise InputError(self.location, f"none of its frames can be decoded{too_large}")

    def _all_packets(self) -> Iterator[Packet]:
        failures = 0
        while True:
            try:
                for packet in self._input.demux():
                    if packet.size:
                        failures = 0
                        yield packet
                return
            except av.FFmpegError as error:
                failures += 1
                if failures == _MAX_READ_ATTEMPTS or not isinstance(error, av.InvalidDataError):
                    self.damage.read_error = str(error.strerror)
                    return
                if failures == 1:
                    self.damage.note_unreadable_packet()


def configure(codec: VideoCodecContext, options: Mapping[str, str] = {}) -> VideoCodecContext:
    """Set up a decoder before its first packet."""
    codec.thread_count = 1  # with FFmpeg's threads, damage is reported and concealed differently each run
    codec.options = {**DECODER_LIMITS, **options}
    return codec


def decode(
    codec: VideoCodecContext, packets: Iterable[Packet], location: str | Path, damage: DamageLog | None
) -> Iterator[VideoFrame]:
    """The frames in display order. Without a log for bad packets, any damage raises `DecodingError`."""
    for packet in chain(packets, [None]):
        try:
            frames = codec.decode(packet)
        except av.FFmpegError as error:
            if damage is None:
                raise DecodingError from error
            damage.bad_packets += 1
            continue
        for frame in frames:
            check_size(frame.width, frame.height, location)
            if damage is None and frame.is_corrupt:
                raise DecodingError
            yield frame

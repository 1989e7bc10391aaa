"""Cutting a stream at keyframes into ranges of packets, each with all that a new decoder needs for it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any, NamedTuple, Self

import av
from av import VideoFrame
from av.video.codeccontext import VideoCodecContext

from sbdkit.video.container import Packet
from sbdkit.video.demuxer import MAX_REORDERING, configure
from sbdkit.video.frames import Picture

# Codecs that predict no picture from another
_INTRA = {
    *("prores", "dnxhd", "mjpeg", "jpeg2000", "dvvideo", "speedhq"),
    *("ffv1", "ffvhuff", "huffyuv", "utvideo", "magicyuv", "v210"),
}
# Codecs whose keyframes, given the headers that `_HeaderLog` keeps, depend on nothing before them
_SEPARABLE = {
    *("h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3", "wmv2", "flv1"),
    *_INTRA,
}
_COPIED_SETTINGS = (
    *("width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample", "field_order"),
    *("reorder_depth", "color_range", "colorspace", "color_trc", "color_primaries", "chroma_sample_location"),
)
_START_CODE = b"\0\0\1"
# A keyframe of these replaces earlier tables only if it holds this: a sequence header, or quantisers.
_ENTRY_MARKS = {
    "mpeg1video": _START_CODE + b"\xb3",
    "mpeg2video": _START_CODE + b"\xb3",
    "mjpeg": b"\xff\xdb",
}
_MAX_HEADER_BYTES = 64_000
_MAX_PACKETS = 10_000  # in a range
_MAX_LEADING = 3 * MAX_REORDERING


class Headers(NamedTuple):
    """What a decoder has been told by the time that it reaches a keyframe."""

    extradata: bytes | None
    in_band: bytes = b""  # parameter sets from earlier packets, framed as one packet


class StreamFormat(NamedTuple):
    """How to make more decoders for a stream, beside the one that its container has."""

    codec: str
    decoder: str
    extradata: bytes | None
    settings: dict[str, Any]
    pixels: int
    sample_bytes: int
    is_interlaced: bool

    @classmethod
    def of(cls, codec: VideoCodecContext, first: VideoFrame) -> Self:
        settings = {name: value for name in _COPIED_SETTINGS if (value := getattr(codec, name)) is not None}
        sizes = first.width * first.height, 1 + (first.format.components[0].bits > 8)
        return cls(
            codec.codec.canonical_name, codec.name, codec.extradata, settings, *sizes, first.interlaced_frame
        )

    @property
    def is_separable(self) -> bool:
        return self.codec in _SEPARABLE

    @property
    def is_intra(self) -> bool:
        return self.codec in _INTRA

    def new_decoder(self, headers: Headers, is_strict: bool = False) -> VideoCodecContext:
        """A strict one reports errors that it would otherwise pass over."""
        codec = av.CodecContext.create(self.decoder, "r")
        assert isinstance(codec, VideoCodecContext)
        for name, value in {**self.settings, "extradata": headers.extradata}.items():
            setattr(codec, name, value)
        # H.264 marks its damaged frames anyway, and if strict refuses to start in an open GOP.
        options = {"err_detect": "explode"} if is_strict and self.codec != "h264" else {}
        configure(codec, options)
        if headers.in_band:
            codec.skip_frame = "ALL"  # or a packet without a picture is an error
            for packet in av.Packet(headers.in_band), None:
                with suppress(av.FFmpegError):
                    codec.decode(packet)
            codec.flush_buffers()
            codec.skip_frame = "DEFAULT"
        return codec


@dataclass(slots=True)
class GopRange:
    """One GOP or more, or a piece of a GOP that is too large to hold.

    In an open GOP, leading frames follow the keyframe but are shown before it, and need the GOP before.
    They therefore count as frames of the range before, which has their packets as its overlap.
    """

    first_packet: int  # counted from the stream's start
    headers: Headers | None  # None where no decoder can start
    position: int | None = None  # in the file, of a packet shortly before; a parser needs a run-up
    packets: list[Packet] = field(default_factory=list)
    leading: int = 0
    overlap: list[Packet] = field(default_factory=list)  # the next keyframe and its leading frames, if any
    size: int = 0
    is_whole: bool = True  # from a place where a decoder can start to the next

    def add(self, packet: Packet) -> None:
        self.packets.append(packet)
        self.size += packet.size

    def shown(self) -> list[Packet]:
        """The packets that should each give one of its frames, in decoding order."""
        own = (*self.packets[:1], *self.packets[1 + self.leading :], *self.overlap[1:])
        return [packet for packet in own if not packet.is_discard]

    def announced(self) -> list[Picture]:
        """Its frames without pixels, as far as the packets tell."""
        pictures = [Picture(each.pts, each.duration, None, each.is_keyframe) for each in self.shown()]
        if all(picture.timestamp is not None for picture in pictures):
            pictures.sort(key=lambda picture: picture.timestamp or 0)
        return pictures

    def has_display_order(self) -> bool:
        """Whether its timestamps tell its frames apart and put them in order."""
        stamps = [packet.pts for packet in self.shown()]
        known = sorted({stamp for stamp in stamps if stamp is not None})
        ranks: dict[int | None, int] = {stamp: rank for rank, stamp in enumerate(known)}
        return len(ranks) == len(stamps) and all(
            number - ranks[stamp] <= MAX_REORDERING for number, stamp in enumerate(stamps)
        )

    def from_keyframe(self, frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
        """Leave out whatever a decoder that starts here makes of the leading frames."""
        if not self.leading or self.packets[0].is_discard:
            return frames
        return dropwhile(lambda frame: not frame.key_frame, frames)

    def is_next_keyframe(self, frame: VideoFrame) -> bool:
        return bool(self.overlap) and frame.key_frame and frame.pts == self.overlap[0].pts


def split_gops(
    packets: Iterable[Packet], stream: StreamFormat, min_packets: int, max_bytes: int
) -> Iterator[GopRange]:
    """Ranges of `min_packets` or more, if those are small. GOPs past `max_bytes` come in pieces."""
    log = _HeaderLog(stream)
    current, coming = GopRange(0, log.headers), None
    position = latest = None
    for number, packet in enumerate(packets):
        position, latest = latest, latest if packet.pos is None else packet.pos
        headers = log.see(packet)
        if coming and coming.leading < _MAX_LEADING and _is_leading(packet, coming.packets[0]):
            coming.add(packet)
            coming.leading += 1
            continue
        if coming:
            yield _ended(current, coming)
            current, coming = coming, None
        is_enough = len(current.packets) >= min_packets or current.size > max_bytes / 8
        if headers and number and (is_enough or not current.is_whole):
            coming = GopRange(number, headers, position)
        elif current.size > max_bytes or len(current.packets) >= _MAX_PACKETS:
            current.is_whole = False
            yield current
            current = GopRange(number, None, is_whole=False)
        (coming or current).add(packet)
    if coming:
        yield _ended(current, coming)
    last = coming or current
    if last.packets:
        yield last


def _ended(part: GopRange, following: GopRange) -> GopRange:
    part.overlap = list(following.packets) if following.leading else []
    return part


def _is_leading(packet: Packet, keyframe: Packet) -> bool:
    if packet.is_keyframe or packet.pts is None:
        return False
    # AVI and MPEG files may stamp only B-frames, which are shown as soon as they are decoded.
    return packet.pts == packet.dts if keyframe.pts is None else packet.pts < keyframe.pts


def coded_units(packet: Packet, codec: str, extradata: bytes | None) -> Iterator[tuple[int, bytes]]:
    """The type of each NAL unit or start code in an MPEG packet, and its framed bytes."""
    data = bytes(packet)
    shift, mask = {"h264": (0, 31), "hevc": (1, 63)}.get(codec, (0, 255))
    place = {"h264": 4, "hevc": 21}.get(codec)  # of the size of lengths, in an avcC or hvcC record
    if place is None or not extradata or len(extradata) <= place or _START_CODE in extradata[:4]:
        units = filter(None, data.split(_START_CODE)[1:])
        yield from ((unit[0] >> shift & mask, _START_CODE + unit) for unit in units)
        return
    width, start = (extradata[place] & 3) + 1, 0
    while start + width < len(data):
        stop = start + width + int.from_bytes(data[start : start + width])
        if stop > len(data):
            return
        yield data[start + width] >> shift & mask, data[start:stop]
        start = stop


class _HeaderLog:
    """Follows the headers that a decoder remembers from one GOP to the next."""

    _TYPES: Mapping[str, Any] = {
        "h264": {7, 8},
        "hevc": {32, 33, 34},
        "mpeg4": {*range(0x30), 0xB0, 0xB2, 0xB5},
    }

    def __init__(self, stream: StreamFormat) -> None:
        self.headers = Headers(stream.extradata)
        self._codec = stream.codec
        self._can_enter = True
        self._groups: dict[bytes, None] = {}  # each packet's headers, in the order in which they last came

    def see(self, packet: Packet) -> Headers | None:
        """The headers with which a decoder can start at this packet, if one can."""
        if not self._can_enter:
            return None
        if packet.has_sidedata("new_extradata"):
            self.headers, self._groups = Headers(bytes(packet.get_sidedata("new_extradata"))), {}
        before = self.headers
        if self._codec in self._TYPES:
            self._remember(packet)
        mark = _ENTRY_MARKS.get(self._codec)
        return before if packet.is_keyframe and (mark is None or mark in bytes(packet)) else None

    def _remember(self, packet: Packet) -> None:
        types, units = self._TYPES[self._codec], coded_units(packet, self._codec, self.headers.extradata)
        # FFmpeg works around the faults of old versions of x264, whose name is in an SEI unit.
        group = b"".join(
            unit for kind, unit in units if kind in types or (kind == 6 and b"x264 - core" in unit)
        )
        if group and group != next(reversed(self._groups), None):
            self._groups.pop(group, None)
            self._groups[group] = None
            self.headers = self.headers._replace(in_band=b"".join(self._groups))
            self._can_enter = len(self.headers.in_band) <= _MAX_HEADER_BYTES

"""Random access: an index of the keyframes at which a decoder can start, and reading frames through it."""

import zlib
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import reduce
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import av
from av import VideoFrame
from av.video.codeccontext import VideoCodecContext

from sbdkit.core.errors import InputError
from sbdkit.core.progress import heartbeat
from sbdkit.video.container import Packet
from sbdkit.video.demuxer import DecodingError, Demuxer, decode
from sbdkit.video.frames import Picture, Pixels
from sbdkit.video.shortcuts.gops import GopRange, Headers, StreamFormat
from sbdkit.video.shortcuts.parallel import MAX_PICTURE_BYTES, ParallelDecoder, decode_range, max_decoders
from sbdkit.video.sources import Request

_MAX_SEARCH = 20_000  # packets, from where a seek has landed
_CAN_SKIP_FRAMES = {"h264", "hevc", "mpeg1video", "mpeg2video"}  # that no other refers to

_Picked = Iterator[tuple[int, Pixels]]


class _Gop(NamedTuple):
    """A sound range: the numbers of its frames, and how to find and recognise its packets."""

    frames: range
    first_packet: int
    own_packets: int
    all_packets: int  # with the overlap
    leading: int
    headers: Headers
    position: int | None
    seek_time: int | None
    key_checksum: int
    checksum: int
    stamps: Sequence[int] | None  # of the packets, if they tell the frames apart


class KeyframeIndex:
    """It grows as far as frames are asked for."""

    def __init__(self, location: str | Path, stream: StreamFormat, threads: int) -> None:
        self._location = location
        self._stream = stream
        self._threads = threads
        self._gops: list[_Gop] = []
        self._counted = 0
        self._scan = self._scanning()
        self._demuxer: Demuxer | None = None

    def close(self) -> None:
        self._scan.close()
        if self._demuxer:
            self._demuxer.close()

    def gop_of(self, frame: int) -> range:
        if not self._has(frame):
            return range(frame, frame + 1)
        place, is_inside = self._place(frame)
        return self._gops[place].frames if is_inside else range(frame + 1)

    def pick(self, indices: Sequence[int], request: Request) -> Generator[tuple[int, Pixels]]:
        """Those of these rising indices that the video has. Their GOPs are decoded side by side."""
        workers = min(self._threads, max_decoders(self._stream))
        waiting: deque[tuple[int, list[int], _Picked]] = deque()
        with ThreadPoolExecutor(workers, "sbdkit-seek") as pool:
            for (place, is_inside), group in groupby(filter(self._has, indices), self._place):
                wanted = list(group)
                if not is_inside:
                    found = self._read_from(place, wanted, request)
                else:
                    found = self._read_gop(self._gops[place], self._fetch(self._gops[place]), wanted, request)
                    if workers > 1 and len(wanted) * request.frame_bytes <= MAX_PICTURE_BYTES:
                        found = _in_background(pool, found)
                waiting.append((place, wanted, found))
                if len(waiting) > workers:
                    yield from self._completed(*waiting.popleft(), request)
            while waiting:
                yield from self._completed(*waiting.popleft(), request)

    def _completed(self, place: int, wanted: list[int], found: _Picked, request: Request) -> _Picked:
        """Damage is concealed with what the GOP before has left in the decoder, so then start there."""
        done = 0
        with suppress(DecodingError):
            for pair in found:
                done += 1
                yield pair
        if wanted[done:]:
            yield from self._read_from(place - 1, wanted[done:], request)

    def _has(self, frame: int) -> bool:
        while self._counted <= frame and next(self._scan, False):
            heartbeat()
        return frame < self._counted

    def _place(self, frame: int) -> tuple[int, bool]:
        """The last sound GOP that starts by this frame, or -1, and whether the frame is in it."""
        place = bisect_right(self._gops, frame, key=lambda gop: gop.frames.start) - 1
        return place, place >= 0 and frame in self._gops[place].frames

    def _scanning(self) -> Generator[bool]:
        with Demuxer(self._location) as demuxer:
            decoder = ParallelDecoder(demuxer, self._stream, Request(lambda _: None, 0), self._threads)
            with closing(decoder.run(demuxer.packets(), lambda _: True, min_packets=1)) as stretches:
                for part, pictures in stretches:
                    if part:
                        self._add(part, list(pictures))
                        yield True
                    else:
                        for _ in pictures:
                            self._counted += 1
                            yield True

    def _add(self, part: GopRange, pictures: list[Picture]) -> None:
        assert part.headers
        packets = part.packets + part.overlap
        stamps = array("q", [packet.pts for packet in packets if packet.pts is not None])
        shown = [picture.timestamp for picture in pictures]
        is_in_order = part.has_display_order() and shown == [each.timestamp for each in part.announced()]
        gop = _Gop(
            frames=range(self._counted, self._counted + len(pictures)),
            first_packet=part.first_packet,
            own_packets=len(part.packets),
            all_packets=len(packets),
            leading=part.leading,
            headers=part.headers,
            position=part.position,
            seek_time=packets[0].dts if packets[0].pts is None else packets[0].pts,
            key_checksum=_checksum(packets[:1]),
            checksum=_checksum(packets),
            stamps=stamps if is_in_order and len(stamps) == len(packets) else None,
        )
        self._gops.append(gop)
        self._counted = gop.frames.stop

    def _fetch(self, gop: _Gop) -> GopRange:
        self._demuxer = self._demuxer or Demuxer(self._location)
        if found := _seek(self._demuxer, gop):
            return found[0]
        with Demuxer(self._location) as demuxer:
            return _count_to(demuxer, gop)[0]

    def _read_gop(self, gop: _Gop, part: GopRange, wanted: list[int], request: Request) -> _Picked:
        """It raises `DecodingError` at damage, and may end early."""
        assert self._demuxer
        codec = self._stream.new_decoder(gop.headers, is_strict=True)
        packets = part.packets + part.overlap
        if gop.stamps is None:
            frames = decode_range(part, codec, packets, self._demuxer)
            yield from _numbered(frames, gop.frames.start, wanted, request)
            return
        announced = part.announced()
        due = deque((announced[index - gop.frames.start].timestamp, index) for index in wanted)
        needed = self._only_needed(packets, {stamp for stamp, _ in due}, codec)
        for frame in decode_range(part, codec, needed, self._demuxer):
            if due and frame.pts == due[0][0] and (pixels := request.convert(frame)) is not None:
                yield due.popleft()[1], pixels

    def _only_needed(
        self, packets: list[Packet], wanted: set[int | None], codec: VideoCodecContext
    ) -> Iterator[Packet]:
        stop = 1 + max(number for number, packet in enumerate(packets) if packet.pts in wanted)
        for packet in packets[:stop]:
            if self._stream.codec in _CAN_SKIP_FRAMES:
                codec.skip_frame = "DEFAULT" if packet.pts in wanted or packet.is_keyframe else "NONREF"
            yield packet

    def _read_from(self, place: int, wanted: list[int], request: Request) -> _Picked:
        """Straight through from a sound GOP, or from the video's start."""
        with Demuxer(self._location) as demuxer, Demuxer(self._location) as spare:
            if place < 1:
                frames, first = demuxer.frames(demuxer.packets()), 0
            else:
                gop = self._gops[place]
                part, rest = _seek(demuxer, gop) or _count_to(spare, gop)
                codec, first = self._stream.new_decoder(gop.headers), gop.frames.start
                packets = chain(part.packets, part.overlap, rest)
                frames = part.from_keyframe(decode(codec, packets, self._location, demuxer.damage))
            yield from _numbered(frames, first, wanted, request)


def _in_background(pool: ThreadPoolExecutor, found: _Picked) -> _Picked:
    return chain.from_iterable(future.result() for future in [pool.submit(list, found)])


def _numbered(frames: Iterable[VideoFrame], first: int, wanted: list[int], request: Request) -> _Picked:
    kept = set(wanted)
    for index, frame in zip(range(first, wanted[-1] + 1), frames, strict=False):
        heartbeat()
        if index in kept and (pixels := request.convert(frame)) is not None:
            yield index, pixels


def _checksum(packets: Iterable[Packet]) -> int:
    return reduce(lambda crc, packet: zlib.crc32(bytes(packet), crc), packets, 0)


def _seek(demuxer: Demuxer, gop: _Gop) -> tuple[GopRange, Iterator[Packet]] | None:
    """The GOP and the packets after it. Seeking is not exact in every format, so the bytes are checked."""
    flags = av.format.Flags(demuxer.container.format.flags)
    by_position = bool(flags & (av.format.Flags.ts_discont | av.format.Flags.no_timestamps))
    target = gop.position if by_position else gop.seek_time
    if target is None:
        return None
    with suppress(av.FFmpegError):
        demuxer.container.seek(target, stream=demuxer.stream, unsupported_byte_offset=by_position)
        packets = demuxer.packets()
        for packet in islice(packets, _MAX_SEARCH):
            is_there = gop.position is None or packet.pos is None or packet.pos > gop.position
            if is_there and _checksum([packet]) == gop.key_checksum:
                return _recognised(chain([packet], packets), gop)
    return None


def _count_to(unread: Demuxer, gop: _Gop) -> tuple[GopRange, Iterator[Packet]]:
    found = _recognised(islice(unread.packets(), gop.first_packet, None), gop)
    if found is None:
        raise InputError(unread.location, "it has changed since it was opened")
    return found


def _recognised(coming: Iterator[Packet], gop: _Gop) -> tuple[GopRange, Iterator[Packet]] | None:
    packets = list(islice(coming, gop.all_packets))
    if _checksum(packets) != gop.checksum:
        return None
    for packet, stamp in zip(packets, gop.stamps or (), strict=False):
        packet.pts = stamp  # after a seek, FFmpeg may guess others
    own, overlap = packets[: gop.own_packets], packets[gop.own_packets :]
    return GopRange(gop.first_packet, gop.headers, gop.position, own, gop.leading, overlap), coming

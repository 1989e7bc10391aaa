"""Decoding one range of packets with a decoder of its own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Literal, NamedTuple

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from numpy.typing import NDArray

from sbdkit.video.av1 import spare_frames
from sbdkit.video.container import Packet, is_too_large
from sbdkit.video.frames import Picture
from sbdkit.video.ranges import IrregularStreamError, PacketRange
from sbdkit.video.scaling import Scaler
from sbdkit.video.shortcuts import CAN_SKIP_FRAMES, Shortcuts, doubtful_gaps, fill_gaps, is_small, predictable

_COPIED_SETTINGS = ("extradata", "width", "height", "reorder_depth", "color_range", "colorspace")

_Skip = Literal["DEFAULT", "NONREF", "NONKEY"]  # which frames FFmpeg may leave out; by default, none
_Stamps = Collection[int | None]
_Pixels = dict[int | None, NDArray[np.uint8]]


class DecodedRange(NamedTuple):
    part: PacketRange
    pictures: list[Picture]


class RangeDecoder:
    """Threads may share it. It raises `IrregularStreamError` at anything unexpected."""

    def __init__(self, template: VideoCodecContext, scaler: Scaler, shortcuts: Shortcuts) -> None:
        self._name = template.name
        self._is_av1 = template.codec.canonical_name == "av1"
        self._options = dict(template.options)
        self._settings = {name: getattr(template, name) for name in _COPIED_SETTINGS}
        self._scaler = scaler
        self._skips_frames = shortcuts.skips_frames

    def decode(self, part: PacketRange, wanted: _Stamps, threads: int) -> DecodedRange:
        """Frames that are not wanted may come without pixels."""
        if wanted and self._skips_frames:
            found = self._peek_ahead(part, threads) if self._is_av1 else self._go_back(part, threads)
            pixels = [found.get(frame.timestamp) for frame in part.frames]
            fill_gaps(pixels)
        else:
            # The first range is decoded whole, to show that each packet holds a frame.
            skips = self._reaching(wanted, part.packets) if part.first_packet else _skipping((), part.packets)
            found = self._pass(part, skips, wanted, threads)
            pixels = [found.get(frame.timestamp) for frame in part.frames]
        pairs = zip(part.frames, pixels, strict=True)
        return DecodedRange(part, [Picture(frame.timestamp, frame.duration, small) for frame, small in pairs])

    def _go_back(self, part: PacketRange, threads: int) -> _Pixels:
        """Skip the frames that look predictable, and go back for those that turn out to matter."""
        stamps = [frame.timestamp for frame in part.frames]
        found = self._pass(part, _skipping(predictable(part.packets), part.packets), set(stamps), threads)
        if len(found) < len(stamps):
            doubtful = {stamps[position] for position in doubtful_gaps([*map(found.get, stamps)])}
            if doubtful:
                found |= self._pass(part, self._reaching(doubtful, part.packets), doubtful, threads)
        return found

    def _peek_ahead(self, part: PacketRange, threads: int) -> _Pixels:
        """In AV1, look past each small, spare frame first, and decode it only if it matters."""
        stamps, contents = [packet.pts for packet in part.packets], list(map(bytes, part.packets))
        spares = {
            number: start
            for number, start in spare_frames(contents).items()
            if is_small(len(contents[number]) - start, len(contents[0]))
        }
        if not spares or stamps != [frame.timestamp for frame in part.frames]:
            return self._pass(part, _skipping((), part.packets), set(stamps), threads)
        found: _Pixels = {}

        def steps() -> Iterator[tuple[Packet, _Skip]]:
            for number, packet in enumerate(part.packets):
                if number in spares:
                    if before := contents[number][: spares[number]]:
                        yield _packet(before, packet.pts), "DEFAULT"
                    yield part.packets[number + 1], "DEFAULT"
                    recent = [*map(found.get, stamps[max(0, number - 3) : number + 2])]
                    if len(recent) - 2 in doubtful_gaps(recent):
                        yield _packet(contents[number][spares[number] :], packet.pts), "DEFAULT"
                elif number - 1 not in spares:
                    yield packet, "DEFAULT"

        codec = self._new_codec(threads)
        codec.options["max_frame_delay"] = "1"  # each picture must be out before the next packet is chosen
        shown = self._feed(codec, steps(), set(stamps), found)
        skips = _skipping({stamps[number] for number in spares}, part.packets)
        _check(part, skips, sorted(shown, key=lambda stamp: stamp or 0))
        return found

    def _reaching(self, wanted: _Stamps, packets: Sequence[Packet]) -> list[_Skip]:
        """The least work that gives these frames. The other packets still pass FFmpeg's first checks."""
        stop = max((number + 1 for number, packet in enumerate(packets) if packet.pts in wanted), default=0)
        others = {packet.pts for packet in packets[1:stop]}.difference(wanted)
        rest: list[_Skip] = ["NONKEY"] * (len(packets) - stop)
        return _skipping(others if self._name in CAN_SKIP_FRAMES else (), packets[:stop]) + rest

    def _pass(self, part: PacketRange, skips: Sequence[_Skip], wanted: _Stamps, threads: int) -> _Pixels:
        found: _Pixels = {}
        shown = self._feed(self._new_codec(threads), zip(part.packets, skips, strict=True), wanted, found)
        _check(part, skips, shown)
        return found

    def _feed(
        self, codec: VideoCodecContext, steps: Iterable[tuple[Packet, _Skip]], wanted: _Stamps, found: _Pixels
    ) -> list[int | None]:
        """Add the wanted frames to `found` as they come, and give the timestamps of all that came."""
        scaler, shown = self._scaler.for_another_thread(), []
        try:
            for packet, skip in chain(steps, [(None, None)]):
                if skip:
                    codec.skip_frame = skip
                for frame in codec.decode(packet):
                    if frame.is_corrupt or is_too_large(frame.width, frame.height):
                        raise IrregularStreamError
                    shown.append(frame.pts)
                    if frame.pts in wanted:
                        found[frame.pts] = scaler(frame)
        except av.FFmpegError as error:
            raise IrregularStreamError from error
        return shown

    def _new_codec(self, threads: int) -> VideoCodecContext:
        codec = av.CodecContext.create(self._name, "r")
        assert isinstance(codec, VideoCodecContext)
        for name, value in self._settings.items():
            setattr(codec, name, value)
        codec.options = dict(self._options)
        codec.thread_count, codec.thread_type = threads, "AUTO"
        return codec


def _packet(content: bytes, timestamp: int | None) -> Packet:
    packet: Packet = av.Packet(len(content))  # FFmpeg's own buffer, which has the padding that decoders need
    packet.update(content)
    packet.pts = timestamp
    return packet


def _skipping(spare: _Stamps, packets: Sequence[Packet]) -> list[_Skip]:
    return ["NONREF" if packet.pts in spare else "DEFAULT" for packet in packets]


def _check(part: PacketRange, skips: Sequence[_Skip], shown: Sequence[int | None]) -> None:
    """The range's frames must come in order, the keyframe and all that were not to be skipped among them."""
    ranks = {frame.timestamp: rank for rank, frame in enumerate(part.frames)}
    due = {packet.pts for packet, skip in zip(part.packets, skips, strict=True) if skip == "DEFAULT"}
    due.add(part.packets[0].pts)
    if (
        any(
            earlier >= later for earlier, later in pairwise(ranks[stamp] for stamp in shown if stamp in ranks)
        )
        or due.intersection(ranks).difference(shown)
        or set(shown).difference(packet.pts for packet in part.packets)
    ):
        raise IrregularStreamError

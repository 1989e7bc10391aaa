"""Decoding one range of packets with a decoder of its own."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np
from av import Packet
from av.video.codeccontext import VideoCodecContext
from numpy.typing import NDArray

from sbdkit.video.container import is_too_large
from sbdkit.video.frames import Picture
from sbdkit.video.ranges import IrregularStreamError, PacketRange
from sbdkit.video.scaling import Scaler
from sbdkit.video.shortcuts import Shortcuts, doubtful_gaps, fill_gaps, predictable

_COPIED_SETTINGS = ("extradata", "width", "height", "reorder_depth", "color_range", "colorspace")

_Stamps = Collection[int | None]
_Pixels = dict[int | None, NDArray[np.uint8]]


class DecodedRange(NamedTuple):
    part: PacketRange
    pictures: list[Picture]


class RangeDecoder:
    """Threads may share it. It raises `IrregularStreamError` at anything unexpected."""

    def __init__(self, template: VideoCodecContext, scaler: Scaler, shortcuts: Shortcuts) -> None:
        self._name = template.name
        self._options = dict(template.options)
        self._settings = {name: getattr(template, name) for name in _COPIED_SETTINGS}
        self._scaler = scaler
        self._skips_frames = shortcuts.skips_frames

    def decode(self, part: PacketRange, is_wanted: bool, threads: int) -> DecodedRange:
        stamps = [frame.timestamp for frame in part.frames]
        if not is_wanted:
            others = {packet.pts for packet in part.packets[1:]}
            self._pass(part.packets, stamps, others, "NONKEY", threads)
            return DecodedRange(part, part.frames)
        spare = predictable(part.packets) if self._skips_frames else set()
        found = self._pass(part.packets, stamps, spare, "NONREF", threads)
        if len(found) < len(stamps):
            found |= self._doubtful_frames(part.packets, stamps, found, threads)
        pixels = [found.get(stamp) for stamp in stamps]
        fill_gaps(pixels)
        return DecodedRange(
            part, [Picture(*frame[:2], p) for frame, p in zip(part.frames, pixels, strict=True)]
        )

    def _doubtful_frames(
        self, packets: Sequence[Packet], stamps: Sequence[int | None], found: _Pixels, threads: int
    ) -> _Pixels:
        """A second pass, as far as the last skipped frame that turned out to matter."""
        needed = [stamps[position] for position in doubtful_gaps([found.get(stamp) for stamp in stamps])]
        if not needed:
            return {}
        others = {packet.pts for packet in packets}.difference(needed)
        last = max(number for number, packet in enumerate(packets) if packet.pts not in others)
        return self._pass(packets[: last + 1], needed, others, "NONREF", threads)

    def _pass(
        self,
        packets: Sequence[Packet],
        stamps: Sequence[int | None],
        spare: _Stamps,
        level: str,
        threads: int,
    ) -> _Pixels:
        """The frames with these stamps, but for `spare` ones that FFmpeg can skip at this level."""
        codec, scaler = self._new_codec(threads), self._scaler.for_another_thread()
        ranks = {stamp: rank for rank, stamp in enumerate(stamps)}
        announced = {packet.pts for packet in packets}
        shown = []
        try:
            for packet in [*packets, None]:
                codec.skip_frame = level if packet is not None and packet.pts in spare else "DEFAULT"
                for frame in codec.decode(packet):
                    if (
                        frame.is_corrupt
                        or frame.pts not in announced
                        or is_too_large(frame.width, frame.height)
                    ):
                        raise IrregularStreamError
                    if frame.pts in ranks:
                        shown.append((frame.pts, scaler(frame)))
        except av.FFmpegError as error:
            raise IrregularStreamError from error
        found = dict(shown)
        is_in_order = all(ranks[earlier] < ranks[later] for (earlier, _), (later, _) in pairwise(shown))
        if not is_in_order or any(stamp not in found and stamp not in spare for stamp in stamps):
            raise IrregularStreamError
        return found

    def _new_codec(self, threads: int) -> VideoCodecContext:
        codec = av.CodecContext.create(self._name, "r")
        assert isinstance(codec, VideoCodecContext)
        for name, value in self._settings.items():
            setattr(codec, name, value)
        codec.options = dict(self._options)
        codec.thread_count, codec.thread_type = threads, "AUTO"
        return codec

"""Decoding one range of packets."""

from typing import NamedTuple

from av.video.codeccontext import VideoCodecContext

from sbdkit.video.decoder_recipe import DecoderRecipe
from sbdkit.video.frames import Picture
from sbdkit.video.range_pass import Passes, Skip, Stamps
from sbdkit.video.ranges import PacketRange
from sbdkit.video.scaling import Scaler

_CAN_SKIP_FRAMES = {"h264", "hevc", "mpeg1video", "mpeg2video"}


class DecodedRange(NamedTuple):
    part: PacketRange
    pictures: list[Picture]


class RangeDecoder:
    """Threads may share it. It raises `IrregularStreamError` at anything unexpected."""

    def __init__(self, template: VideoCodecContext, scaler: Scaler) -> None:
        self._recipe = DecoderRecipe.like(template)
        self._scaler = scaler

    def decode(self, part: PacketRange, wanted: Stamps, threads: int) -> DecodedRange:
        """Frames that are not wanted may come without pixels."""
        passes = Passes(part, self._recipe._replace(threads=threads), self._scaler.for_another_thread())
        # The first range is decoded whole, to show that each packet holds a frame.
        found = passes.in_order(_reaching(passes, wanted) if part.first_packet else passes.skipping(), wanted)
        return DecodedRange(
            part, [frame._replace(pixels=found.get(frame.timestamp)) for frame in part.frames]
        )


def _reaching(passes: Passes, wanted: Stamps) -> list[Skip]:
    """The least work that gives these frames. The other packets still pass FFmpeg's first checks."""
    packets = passes.part.packets
    stop = max((number + 1 for number, packet in enumerate(packets) if packet.pts in wanted), default=0)
    others = {packet.pts for packet in packets[1:stop]}.difference(wanted)
    rest: list[Skip] = ["NONKEY"] * (len(packets) - stop)
    return passes.skipping(others if passes.recipe.name in _CAN_SKIP_FRAMES else ())[:stop] + rest

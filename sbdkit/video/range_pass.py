"""One pass over a range of packets with a new decoder, checked against what the packets announce."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise
from typing import Literal, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from sbdkit.video.container import Packet, is_too_large
from sbdkit.video.decoder_recipe import DecoderRecipe
from sbdkit.video.ranges import IrregularStreamError, PacketRange
from sbdkit.video.scaling import Scaler

Skip = Literal["DEFAULT", "NONREF", "NONKEY"]  # which frames FFmpeg may leave out; by default, none
Stamps = Collection[int | None]
Found = dict[int | None, NDArray[np.uint8]]


class Passes(NamedTuple):
    """How to decode one range. Each pass raises `IrregularStreamError` at anything unexpected."""

    part: PacketRange
    recipe: DecoderRecipe
    scaler: Scaler

    def in_order(self, skips: Sequence[Skip], wanted: Stamps) -> Found:
        found: Found = {}
        self.check(skips, self.feed(zip(self.part.packets, skips, strict=True), wanted, found))
        return found

    def feed(self, steps: Iterable[tuple[Packet, Skip]], wanted: Stamps, found: Found) -> list[int | None]:
        """Add the wanted frames to `found` as they come, and give the timestamps of all that came."""
        codec, shown = self.recipe.make(), []
        try:
            for packet, skip in chain(steps, [(None, None)]):
                if skip:
                    codec.skip_frame = skip
                for frame in codec.decode(packet):
                    if frame.is_corrupt or is_too_large(frame.width, frame.height):
                        raise IrregularStreamError
                    shown.append(frame.pts)
                    if frame.pts in wanted:
                        found[frame.pts] = self.scaler(frame)
        except av.FFmpegError as error:
            raise IrregularStreamError from error
        return shown

    def check(self, skips: Sequence[Skip], shown: Sequence[int | None]) -> None:
        """The frames must come in order, the keyframe and all that were not to be skipped among them."""
        packets = self.part.packets
        ranks = {frame.timestamp: rank for rank, frame in enumerate(self.part.frames)}
        order = [ranks[stamp] for stamp in shown if stamp in ranks]
        due = {packet.pts for packet, skip in zip(packets, skips, strict=True) if skip == "DEFAULT"}
        due.add(packets[0].pts)
        if (
            any(earlier >= later for earlier, later in pairwise(order))
            or due.intersection(ranks).difference(shown)
            or set(shown).difference(packet.pts for packet in packets)
        ):
            raise IrregularStreamError

    def skipping(self, spare: Stamps = ()) -> list[Skip]:
        return ["NONREF" if packet.pts in spare else "DEFAULT" for packet in self.part.packets]

"""Cutting a stream at keyframes into ranges of packets that can be decoded apart."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from sbdkit.video.container import Packet
from sbdkit.video.frames import Picture

# Each range pays for a new decoder, and is held in memory whole.
FEWEST_PACKETS = 48
MOST_PACKETS = 1000
MOST_BYTES = 16_000_000


class IrregularStreamError(Exception):
    """Ranges would not give the frames that decoding straight through gives."""


class PacketRange(NamedTuple):
    first_packet: int  # counted from the stream's start
    packets: list[Packet]
    frames: list[Picture]  # what they should give, in display order and as yet without pixels


def split_ranges(packets: Iterable[Packet]) -> Iterator[PacketRange]:
    """Leading frames follow a keyframe but are shown before it and need the past, so they join the past."""
    current: list[Packet] = []
    coming: list[Packet] = []  # a keyframe and its leading frames
    first_packet = borrowed = size = 0
    for packet in chain(map(_checked, packets), [None]):
        if coming and packet is not None and _leads(packet, coming):
            coming.append(packet)
            continue
        if coming:
            own = [current[0], *current[1 + borrowed :], *coming[1:]]
            yield PacketRange(first_packet, current + coming if coming[1:] else current, _frames(own))
            first_packet += len(current)
            current, coming, borrowed, size = coming, [], len(coming) - 1, 0
        if packet is None:
            break
        if packet.is_keyframe and (len(current) >= FEWEST_PACKETS or size > MOST_BYTES / 4):
            coming = [packet]
        else:
            current.append(packet)
            size += packet.size
            if len(current) > MOST_PACKETS or size > MOST_BYTES:
                raise IrregularStreamError
    if not current:
        raise IrregularStreamError
    yield PacketRange(first_packet, current, _frames([current[0], *current[1 + borrowed :]]))


def _checked(packet: Packet) -> Packet:
    if (
        packet.pts is None
        or packet.is_corrupt
        or (packet.is_keyframe and packet.has_sidedata("new_extradata"))
    ):
        raise IrregularStreamError
    return packet


def _leads(packet: Packet, coming: list[Packet]) -> bool:
    return (
        not packet.is_keyframe and len(coming) < FEWEST_PACKETS and (packet.pts or 0) < (coming[0].pts or 0)
    )


def _frames(packets: list[Packet]) -> list[Picture]:
    shown = [packet for packet in packets if not packet.is_discard]
    frames = {
        packet.pts or 0: Picture(packet.pts, packet.duration or 0, None, packet.is_keyframe)
        for packet in shown
    }
    if len(frames) < len(shown):
        raise IrregularStreamError
    return [frames[timestamp] for timestamp in sorted(frames)]

"""Less work for an AV1 decoder. Both functions take the packets from a keyframe on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sbdkit.video.streams import av1_headers as headers
from sbdkit.video.streams.bits import Bits, UnusualHeaderError


class _Found(NamedTuple):
    packet: int
    unit: headers.Unit
    sequence: headers.SequenceHeader
    frame: headers.InterFrame
    rest: Bits  # of the frame's header


def remove_cdef(packets: Sequence[memoryview]) -> None:
    """Give predicted frames strengths of 0 for CDEF, the costliest loop filter. No field depends on them."""
    for _, _, sequence, frame, rest in _inter_frames(packets):
        if sequence.has_cdef:
            with suppress(UnusualHeaderError):
                rest.clear(headers.read_up_to_cdef_strengths(rest, sequence, frame))


def spare_frames(packets: Sequence[memoryview]) -> dict[int, int]:
    """For each packet that ends in a spare frame, the byte at which that frame starts.

    No frame refers to a spare one, and the next packet only shows a picture that is already decoded. Neither
    changes the decoder's state, so the two may swap places.
    """
    return {
        number: unit.start
        for number, unit, _, frame, _ in _inter_frames(packets)
        if frame.is_shown and not frame.is_reference and unit.stop == len(packets[number])
        if number + 1 < len(packets) and _only_shows(packets[number + 1])
    }


def _inter_frames(packets: Sequence[memoryview]) -> Iterator[_Found]:
    """Up to the first header that cannot be read."""
    sequence = None
    with suppress(UnusualHeaderError):
        for number, packet in enumerate(packets):
            for unit in headers.read_units(packet):
                bits = Bits(packet[unit.payload : unit.stop])
                if unit.kind == headers.SEQUENCE_HEADER:
                    sequence = headers.read_sequence(bits)
                elif unit.kind in (headers.FRAME_HEADER, headers.FRAME) and sequence:
                    frame = headers.read_inter_frame(bits, sequence)
                    if frame and unit.kind == headers.FRAME:
                        yield _Found(number, unit, sequence, frame, bits)


def _only_shows(packet: memoryview) -> bool:
    with suppress(UnusualHeaderError, ValueError):
        (unit,) = headers.read_units(packet)
        return unit.kind == headers.FRAME_HEADER and bool(Bits(packet[unit.payload : unit.stop]).take())
    return False

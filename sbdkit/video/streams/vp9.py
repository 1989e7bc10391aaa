"""Less work for a VP9 decoder. The fields are those of its specification, section 6.2 and annex B."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from sbdkit.video.streams.bits import Bits, UnusualHeaderError

_LEVEL_BITS = 6


def remove_loop_filter(packets: Sequence[memoryview]) -> None:
    """Give predicted frames a filter level of 0. No other field depends on it."""
    for packet in packets:
        for start in _frame_starts(packet):
            with suppress(UnusualHeaderError):
                bits = Bits(packet[start:])
                _pass_fields_before_level(bits)
                bits.clear(_LEVEL_BITS)


def _frame_starts(packet: memoryview) -> list[int]:
    """A packet of several frames ends in an index of their sizes, between two equal marker bytes."""
    marker = packet[-1]
    frames, width = (marker & 7) + 1, (marker >> 3 & 3) + 1
    index = packet[-2 - frames * width : -1]
    if marker >> 5 != 0b110 or len(index) != 1 + frames * width or index[0] != marker:
        return [0]
    sizes = (int.from_bytes(index[place : place + width], "little") for place in range(1, len(index), width))
    return [0, *accumulate(sizes)][:-1]


def _pass_fields_before_level(bits: Bits) -> None:
    bits.expect(0b10, 2)  # the frame marker
    if bits.take(2) == 3:  # the profile
        bits.take()
    bits.expect(0b01, 2)  # it does not show an existing frame, and is no keyframe
    is_shown, is_error_resilient = bits.take(), bits.take()
    if not is_shown:
        bits.expect(0)  # it is not intra-only
    bits.take(0 if is_error_resilient else 2)  # which probabilities are reset
    bits.take(8 + 3 * 4)  # the slots that it fills, and its three references
    if not (bits.take() or bits.take() or bits.take()):  # it has the size of no reference
        bits.take(32)
    if bits.take():  # it is shown at another size
        bits.take(32)
    bits.take()  # the precision of motion
    if not bits.take():  # one interpolation filter serves all blocks
        bits.take(2)
    bits.take(2 if is_error_resilient else 4)  # where and how probabilities are kept

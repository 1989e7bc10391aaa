"""As much of AV1's headers as the shortcuts need. The fields are those of its specification, section 5."""

from collections.abc import Iterator
from typing import NamedTuple

from sbdkit.video.streams.bits import Bits, UnusualHeaderError

SEQUENCE_HEADER, _TEMPORAL_DELIMITER, FRAME_HEADER, FRAME = 1, 2, 3, 6
_KEY_FRAME, _INTER_FRAME = 0, 1
_CHOSEN_BY_EACH_FRAME = 2
_SRGB = 0x010D00  # as primaries, transfer and matrix
_WIDEST_TILE = 4096


class Unit(NamedTuple):
    kind: int
    start: int
    payload: int
    stop: int


class SequenceHeader(NamedTuple):
    width: int
    height: int
    superblock_side: int
    has_motion_fields: bool
    screen_content_tools: int
    integer_motion: int
    order_hint_bits: int
    has_superres: bool
    has_cdef: bool
    has_own_v_quantiser: bool


class InterFrame(NamedTuple):
    is_shown: bool
    is_reference: bool
    is_error_resilient: bool
    updates_probabilities: bool
    has_integer_motion: bool


def read_units(packet: memoryview) -> Iterator[Unit]:
    start = 0
    while start < len(packet):
        if packet[start] & 0b10000111 != 0b00000010:  # it must state its size, and belong to no layer
            raise UnusualHeaderError
        size, payload = 0, start + 1
        for place, byte in enumerate(packet[payload : payload + 8]):
            size, payload = size | (byte & 127) << 7 * place, payload + 1
            if byte < 128:
                break
        if payload + size > len(packet):
            raise UnusualHeaderError
        if (kind := packet[start] >> 3) != _TEMPORAL_DELIMITER:
            yield Unit(kind, start, payload, payload + size)
        start = payload + size


def read_sequence(bits: Bits) -> SequenceHeader:
    bits.expect(0, 3)  # the main profile
    bits.expect(0, 3)  # no still picture, reduced header or timing information
    may_delay_display = bits.take()
    bits.expect(0, 5 + 12)  # one operating point, without layers
    if bits.take(5) > 7:  # the level
        bits.take()
    if may_delay_display and bits.take():
        bits.take(4)
    width_bits, height_bits = bits.take(4) + 1, bits.take(4) + 1
    width, height = bits.take(width_bits) + 1, bits.take(height_bits) + 1
    bits.expect(0)  # no frame ids
    superblock_side = 64 << bits.take()
    bits.take(6)  # coding tools
    has_order_hints = bits.take()
    has_motion_fields = bool(bits.take(2 * has_order_hints) & 1)
    screen = _CHOSEN_BY_EACH_FRAME if bits.take() else bits.take()
    integer = _CHOSEN_BY_EACH_FRAME if not screen or bits.take() else bits.take()
    order_hint_bits = has_order_hints and bits.take(3) + 1
    has_superres, has_cdef = bool(bits.take()), bool(bits.take())
    bits.take(2)  # loop restoration, and the bit depth
    bits.expect(0)  # it has colour
    if bits.take() and bits.take(24) == _SRGB:
        raise UnusualHeaderError
    bits.take(3)  # the colour range and the place of chroma samples
    tools = has_motion_fields, screen, integer, order_hint_bits, has_superres, has_cdef
    return SequenceHeader(width, height, superblock_side, *tools, bool(bits.take()))


def read_inter_frame(bits: Bits, sequence: SequenceHeader) -> InterFrame | None:
    """The start of a frame's header, or None for any frame that is not predicted from others."""
    if bits.take():  # it shows an existing frame
        return None
    kind, is_shown = bits.take(2), bool(bits.take())
    if kind == _KEY_FRAME and not is_shown:  # showing it later resets the decoder
        raise UnusualHeaderError
    if kind != _INTER_FRAME:
        return None
    bits.take(not is_shown)  # whether it may be shown later
    is_error_resilient, updates_probabilities = bool(bits.take()), not bits.take()
    has_integer_motion = _chosen(bits, sequence.screen_content_tools) and _chosen(
        bits, sequence.integer_motion
    )
    bits.expect(0)  # it has the sequence's size
    bits.take(sequence.order_hint_bits)
    bits.take(0 if is_error_resilient else 3)  # its primary reference
    is_reference = bool(bits.take(8))  # the slots that it fills
    return InterFrame(is_shown, is_reference, is_error_resilient, updates_probabilities, has_integer_motion)


def _chosen(bits: Bits, by_sequence: int) -> bool:
    return bool(bits.take() if by_sequence == _CHOSEN_BY_EACH_FRAME else by_sequence)


def read_up_to_cdef_strengths(bits: Bits, sequence: SequenceHeader, frame: InterFrame) -> int:
    """Go on from `read_inter_frame`, and give the number of bits that the strengths take."""
    bits.take(8 * sequence.order_hint_bits * frame.is_error_resilient)
    bits.take(2 * 3 if sequence.order_hint_bits and bits.take() else 7 * 3)  # its references
    bits.expect(0, sequence.has_superres)
    if bits.take():  # it is shown at another size
        bits.take(32)
    bits.take(not frame.has_integer_motion)  # the precision of motion
    if not bits.take():  # one interpolation filter serves all blocks
        bits.take(2)
    bits.take(1 + (sequence.has_motion_fields and not frame.is_error_resilient))  # motion tools
    bits.take(frame.updates_probabilities)
    _pass_tiles(bits, sequence)
    _pass_quantisers(bits, sequence)
    if bits.take(12):  # levels of the deblocking filter for luma, and then for chroma
        bits.take(12)
    bits.take(3)  # its sharpness
    if bits.take() and bits.take():  # changes to its levels, for each reference and mode
        for _ in range(8 + 2):
            bits.take(7 * bits.take())
    bits.take(2)  # CDEF's damping
    return 12 << bits.take(2)


def _pass_tiles(bits: Bits, sequence: SequenceHeader) -> None:
    if sequence.width > _WIDEST_TILE or sequence.height > 2304:  # several tiles would be implied
        raise UnusualHeaderError
    bits.expect(1)  # tiles of equal size
    doublings = 0
    for side in sequence.width, sequence.height:
        for _ in range(((side - 1) // sequence.superblock_side).bit_length()):
            if not bits.take():
                break
            doublings += 1
    if doublings:
        bits.take(doublings + 2)


def _pass_quantisers(bits: Bits, sequence: SequenceHeader) -> None:
    if not bits.take(8):  # it may be lossless, and then has no filters
        raise UnusualHeaderError
    bits.take(7 * bits.take())
    for _ in range(4 if sequence.has_own_v_quantiser and bits.take() else 2):
        bits.take(7 * bits.take())
    if bits.take():  # matrices
        bits.take(12 if sequence.has_own_v_quantiser else 8)
    bits.expect(0)  # no segments
    if bits.take():  # blocks may change the quantiser, and perhaps the deblocking level
        bits.take(2)
        bits.take(3 * bits.take())

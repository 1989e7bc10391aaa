"""Which frames of an AV1 stream can wait, or be left out. FFmpeg offers only to skip all of them or none.

Field names and widths are those of the AV1 specification, sections 5.3, 5.5 and 5.9.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_SEQUENCE_HEADER, _TEMPORAL_DELIMITER, _FRAME_HEADER, _FRAME = 1, 2, 3, 6
_KEY_FRAME, _INTER_FRAME = 0, 1
_CHOSEN_BY_EACH_FRAME = 2
_HEADER_BYTES = 32  # more than any field that is read here needs


class _UnusualStreamError(Exception):
    """Damage, or a feature such as layers, whose headers are not read here."""


class _Unit(NamedTuple):
    kind: int
    start: int
    header: bytes


class _Bits:
    def __init__(self, header: bytes) -> None:
        self._number, self._left = int.from_bytes(header), 8 * len(header)

    def take(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise _UnusualStreamError
        return self._number >> self._left & (1 << count) - 1

    def refuse(self, count: int = 1) -> None:
        if self.take(count):
            raise _UnusualStreamError


class _Sequence(NamedTuple):
    screen_content_tools: int
    integer_motion: int
    order_hint_bits: int


def spare_frames(packets: Sequence[bytes]) -> dict[int, int]:
    """For each packet that ends in a spare frame, the byte at which that frame starts.

    No frame refers to a spare one, and the next packet only shows a picture that is already decoded. Neither
    changes the decoder's state, so the two may swap places. The first packet must be a keyframe.
    """
    found, sequence = {}, None
    try:
        for number, (units, following) in enumerate(pairwise(list(_units(data)) for data in packets)):
            for unit in units:
                if unit.kind == _SEQUENCE_HEADER:
                    sequence = _read_sequence(_Bits(unit.header))
                elif unit.kind in (_FRAME_HEADER, _FRAME) and sequence:
                    is_unused = _is_shown_and_unused(_Bits(unit.header), sequence)
                    if is_unused and unit.kind == _FRAME and unit is units[-1] and _only_shows(following):
                        found[number] = unit.start
    except _UnusualStreamError:
        return {}
    return found


def _units(data: bytes) -> Iterator[_Unit]:
    start = 0
    while start < len(data):
        if data[start] & 0b10000111 != 0b00000010:  # it must state its size, and belong to no layer
            raise _UnusualStreamError
        size, payload = 0, start + 1
        for place, byte in enumerate(data[payload : payload + 8]):
            size, payload = size | (byte & 127) << 7 * place, payload + 1
            if byte < 128:
                break
        if (kind := data[start] >> 3) != _TEMPORAL_DELIMITER:
            yield _Unit(kind, start, data[payload : payload + min(size, _HEADER_BYTES)])
        start = payload + size
    if start > len(data):
        raise _UnusualStreamError


def _only_shows(units: Sequence[_Unit]) -> bool:
    return [unit.kind for unit in units] == [_FRAME_HEADER] and bool(_Bits(units[0].header).take())


def _read_sequence(bits: _Bits) -> _Sequence:
    bits.take(3)  # profile
    bits.refuse(3)  # a still picture, a reduced header, or timing information
    may_delay_display = bits.take()
    bits.refuse(5 + 12)  # several operating points, or layers
    if bits.take(5) > 7:  # level
        bits.take()  # tier
    if may_delay_display and bits.take():
        bits.take(4)
    bits.take(bits.take(4) + bits.take(4) + 2)  # the largest width and height
    bits.refuse()  # frame ids
    bits.take(7)  # coding tools
    has_order_hints = bits.take()
    bits.take(2 * has_order_hints)  # more coding tools
    screen_content_tools = _CHOSEN_BY_EACH_FRAME if bits.take() else bits.take()
    integer_motion = _CHOSEN_BY_EACH_FRAME if not screen_content_tools or bits.take() else bits.take()
    return _Sequence(screen_content_tools, integer_motion, has_order_hints and bits.take(3) + 1)


def _is_shown_and_unused(bits: _Bits, sequence: _Sequence) -> bool:
    if bits.take():  # it shows an existing frame
        return False
    kind, is_shown = bits.take(2), bits.take()
    if kind == _KEY_FRAME and not is_shown:  # showing it later resets the decoder
        raise _UnusualStreamError
    if kind != _INTER_FRAME or not is_shown:
        return False
    is_error_resilient = bits.take()
    bits.take()  # whether probabilities are updated
    tools = sequence.screen_content_tools
    if (bits.take() if tools == _CHOSEN_BY_EACH_FRAME else tools) and (
        sequence.integer_motion == _CHOSEN_BY_EACH_FRAME
    ):
        bits.take()
    bits.take(1 + sequence.order_hint_bits)  # whether it has a size of its own, and its order
    bits.take(0 if is_error_resilient else 3)  # its primary reference
    return not bits.take(8)  # the slots for references that it fills

"""Reading and clearing the fields of a codec's headers."""

_HEADER_BYTES = 64  # more than any header that is read here needs


class UnusualHeaderError(Exception):
    """Damage, or a feature whose fields are not read here."""


class Bits:
    def __init__(self, data: memoryview) -> None:
        self._header = data[:_HEADER_BYTES]
        self._number, self._left = int.from_bytes(self._header), 8 * len(self._header)

    def take(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise UnusualHeaderError
        return self._number >> self._left & (1 << count) - 1

    def expect(self, value: int, count: int = 1) -> None:
        if self.take(count) != value:
            raise UnusualHeaderError

    def clear(self, count: int) -> None:
        """Make the next field 0 in the data itself."""
        self._number ^= self.take(count) << self._left
        self._header[:] = self._number.to_bytes(len(self._header))

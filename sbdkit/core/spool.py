"""A growing row of numbers that need not stay in memory."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_KEPT = 1 << 13


class Spool:
    """With `spills`, all but the latest numbers move to a temporary file. Then only one thread may use it."""

    def __init__(self, typecode: str, spills: bool = False) -> None:
        self._latest: array[Any] = array(typecode)
        self._spills = spills
        self._spilled = 0
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return self._spilled + len(self._latest)

    def __getitem__(self, index: int) -> Any:
        if index < 0 or index >= self._spilled:
            return self._latest[index if index < 0 else index - self._spilled]
        return self._read(index, 1)[0]

    def extend(self, numbers: Iterable[Any]) -> None:
        self._latest.extend(numbers)
        if self._spills and len(self._latest) > 2 * _KEPT:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(0, os.SEEK_END)
            self._latest[:-_KEPT].tofile(self._file)
            self._spilled += len(self._latest) - _KEPT
            del self._latest[:-_KEPT]

    def pop(self) -> Any:
        return self._latest.pop()

    def to_numpy(self, first: int = 0) -> NDArray[Any]:
        """The numbers from this one on."""
        spilled = self._read(first, max(0, self._spilled - first))
        return np.concatenate([spilled, self._latest[max(0, first - self._spilled) :]])

    def _read(self, first: int, count: int) -> "array[Any]":
        numbers = self._latest[:0]
        if self._file and count:
            self._file.seek(first * numbers.itemsize)
            numbers.fromfile(self._file, count)
        return numbers

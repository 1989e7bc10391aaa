"""Bytes that are not one finished file, as file objects for FFmpeg to read."""

import io
import os
import time
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.02


class JoinedFiles(io.RawIOBase):
    """Files end to end. FFmpeg's own `concat:` cannot take a name with a `|`."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files
        self._starts = [0, *accumulate(file.stat().st_size for file in files)]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = bisect_right(self._starts, self._position) - 1
        if part == len(self._files):
            return 0
        with self._files[part].open("rb", buffering=0) as file:
            file.seek(self._position - self._starts[part])
            count = file.readinto(buffer) or 0
        self._position += count
        return count


class GrowingFile(io.RawIOBase):
    """A file that is still being written. It ends once it has not grown for so many seconds."""

    def __init__(self, path: Path, patience: float) -> None:
        self._path = path
        self._patience = patience
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        deadline = time.monotonic() + self._patience
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._position)
            while not (count := file.readinto(buffer) or 0) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        self._patience *= count > 0  # a demuxer may ask again at the end
        self._position += count
        return count

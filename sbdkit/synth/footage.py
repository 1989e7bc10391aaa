"""Source frames for the renderer, from a bounded cache of decoded, scaled footage."""

import hashlib
import mmap
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import file_stamp, scratch_file
from sbdkit.core.workspace import cache_folder
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size

CHUNK_FRAMES = 256
DEFAULT_LIMIT_GB = 10
_FORMAT_VERSION = 1
_MAX_REACH = 256
_ABANDONED_SECONDS = 3600


class Footage(Protocol):
    """Numbered clips of one frame size."""

    size: Size

    def read(self, clip: int, frames: NDArray[np.integer]) -> NDArray[np.uint8]:
        """A fresh copy of the given frames, in any order, as (frames, height, width, RGB)."""
        ...


class _Chunk(NamedTuple):
    """Some or all of `CHUNK_FRAMES` frames in a row. Its file holds a byte a frame, then the pixels."""

    present: NDArray[np.bool_]
    pixels: NDArray[np.uint8]


_NO_CHUNK = _Chunk(np.zeros(CHUNK_FRAMES, bool), np.zeros(0, np.uint8))


def _limit_from_environment() -> int:
    text = os.environ.get("SBDKIT_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError, OverflowError):
        if (limit := int(float(text) * 1e9)) > 0:
            return limit
    raise UsageError(f"SBDKIT_CACHE_GB must be a number above 0, not '{text}'")


class FootageCache:
    """Video files, decoded once into raw chunks on disk. Past the limit, the least recently used go.

    Processes can share the folder. Chunks are mapped only while they are read, so memory stays flat.
    """

    def __init__(
        self, paths: Sequence[Path], size: Size, folder: Path | None = None, limit_bytes: int | None = None
    ) -> None:
        self.paths = list(paths)
        self.size = size
        self.folder = folder or cache_folder() / "footage"
        self.limit_bytes = limit_bytes or _limit_from_environment()
        self.frame_bytes = size.width * size.height * 3
        self._keys: dict[int, str] = {}
        self._unchecked_bytes = self.limit_bytes

    def read(self, clip: int, frames: NDArray[np.integer]) -> NDArray[np.uint8]:
        pixels = np.empty((len(frames), self.size.height, self.size.width, 3), np.uint8)
        chunks, offsets = np.divmod(frames, CHUNK_FRAMES)
        for number in (numbers := set(chunks.tolist())):
            wanted = chunks == number
            chunk = self._load(clip, number)
            if not chunk.present[offsets[wanted]].all():
                del chunk  # Windows cannot replace a file that is mapped
                pixels[wanted] = self._decode_around(clip, number, frames[wanted].tolist())
                continue
            found = chunk.pixels[chunk.present.cumsum()[offsets[wanted]] - 1]
            if len(numbers) == 1:
                return found
            pixels[wanted] = found
        return pixels

    def prefetch(self, clip: int, frames: NDArray[np.integer]) -> None:
        """Store just these frames, in one pass. Where a job knows its needs, that saves time and space."""
        missing = set(frames.tolist())
        stored = {
            number: set((np.flatnonzero(self._load(clip, number).present) + number * CHUNK_FRAMES).tolist())
            for number in {frame // CHUNK_FRAMES for frame in missing}
        }
        missing.difference_update(*stored.values())
        if missing:
            wanted = missing.union(*(stored[number] for number in {f // CHUNK_FRAMES for f in missing}))
            missing -= {frame for frame, _ in self._decode(clip, wanted)}
        if missing:
            raise InputError(self.paths[clip], f"has no frame {min(missing)}")

    def _load(self, clip: int, number: int) -> _Chunk:
        file = self._file(clip, number)
        try:
            os.utime(file)
            with file.open("rb", buffering=0) as opened:
                data = np.frombuffer(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
            present = data[:CHUNK_FRAMES].view(bool)
            return _Chunk(present, data[CHUNK_FRAMES:].reshape(present.sum(), *self.size[::-1], 3))
        except (FileNotFoundError, ValueError):  # not there, or cut short by a power failure
            return _NO_CHUNK

    def _file(self, clip: int, number: int) -> Path:
        if clip not in self._keys:
            path = self.paths[clip]
            identity = f"{_FORMAT_VERSION}:{path.resolve()}:{file_stamp(path)}:{self.size}"
            self._keys[clip] = hashlib.sha256(os.fsencode(identity)).hexdigest()[:24]
        return self.folder / f"{self._keys[clip]}-{number}.rgb"

    def _decode_around(self, clip: int, number: int, wanted: list[int]) -> list[NDArray[np.uint8]]:
        """Reaching a chunk means decoding all before it, so its neighbours are stored on the way."""
        reach = min(self.limit_bytes // (16 * CHUNK_FRAMES * self.frame_bytes), _MAX_REACH)
        frames = range(max(0, number - reach) * CHUNK_FRAMES, (number + reach + 1) * CHUNK_FRAMES)
        kept = set(wanted)
        found = {frame: picture for frame, picture in self._decode(clip, frames) if frame in kept}
        if len(found) < len(kept):
            raise InputError(self.paths[clip], f"has no frame {max(wanted)}")
        return [found[frame] for frame in wanted]

    def _decode(self, clip: int, frames: Iterable[int]) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Each frame goes to disk as it passes: at 1080p, a chunk would take 1.6 GB of memory."""
        with VideoReader(self.paths[clip], threads=1) as reader:
            for number, run in groupby(reader.pick(frames, self.size), lambda pair: pair[0] // CHUNK_FRAMES):
                present = np.zeros(CHUNK_FRAMES, bool)
                with scratch_file(file := self._file(clip, number)) as scratch:
                    with scratch.open("wb") as opened:
                        opened.seek(CHUNK_FRAMES)
                        for frame, picture in run:
                            present[frame % CHUNK_FRAMES] = True
                            opened.write(np.ascontiguousarray(picture).data)
                            yield frame, picture
                        opened.seek(0)
                        opened.write(present.data)
                    # Windows refuses while another process reads the chunk. That only costs a later decode.
                    with suppress(PermissionError):
                        scratch.replace(file)
                self._make_room(int(present.sum()) * self.frame_bytes)

    def _make_room(self, added_bytes: int) -> None:
        # Listing the folder after every chunk would be quadratic, so a sixteenth is kept free instead.
        self._unchecked_bytes += added_bytes
        if self._unchecked_bytes > self.limit_bytes // 16:
            self._evict(self.limit_bytes * 15 // 16)
            self._unchecked_bytes = 0

    def _evict(self, keep_bytes: int) -> None:
        for _, size, file in sorted(self._stored(), reverse=True):
            keep_bytes -= size
            if keep_bytes < 0:
                with suppress(PermissionError):  # on Windows, while it is being read
                    file.unlink(missing_ok=True)

    def stored_bytes(self) -> int:
        return sum(size for _, size, _ in self._stored())

    def _stored(self) -> Iterator[tuple[int, int, Path]]:
        """Chunks, and the hidden, half-written ones that a killed process left."""
        for file in self.folder.glob("*.rgb"):
            with suppress(FileNotFoundError):  # another process was quicker
                status = file.stat()
                if not file.name.startswith(".") or time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    yield status.st_mtime_ns, status.st_size, file

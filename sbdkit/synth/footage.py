"""Source frames for the renderer, from a bounded cache of decoded, scaled footage."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
import platformdirs
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file, file_stamp
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size

CHUNK_FRAMES = 256
DEFAULT_LIMIT_GB = 10


class Footage(Protocol):
    """Numbered clips of one frame size."""

    size: Size

    def read(self, clip: int, frames: NDArray[np.integer]) -> NDArray[np.uint8]:
        """The given frames, in any order, as (frames, height, width, RGB)."""
        ...


class FootageCache:
    """Video files, decoded once into raw chunks on disk. Past the limit, the least recently used go.

    Processes can share the folder. Chunks are mapped only while they are read, so memory stays flat.
    """

    def __init__(
        self, paths: Sequence[Path], size: Size, folder: Path | None = None, limit_bytes: int | None = None
    ) -> None:
        self.paths = list(paths)
        self.size = size
        root = Path(os.environ.get("SBDKIT_CACHE") or platformdirs.user_cache_dir("sbdkit"))
        self.folder = folder or root / "footage"
        self.limit_bytes = limit_bytes or int(
            float(os.environ.get("SBDKIT_CACHE_GB", DEFAULT_LIMIT_GB)) * 1e9
        )
        self._keys: dict[int, str] = {}
        self._unchecked_bytes = self.limit_bytes

    def read(self, clip: int, frames: NDArray[np.integer]) -> NDArray[np.uint8]:
        pixels = np.empty((len(frames), self.size.height, self.size.width, 3), np.uint8)
        chunks, offsets = np.divmod(frames, CHUNK_FRAMES)
        for chunk in np.unique(chunks):
            wanted = chunks == chunk
            stored = self._chunk(clip, int(chunk))
            if offsets[wanted].max() >= len(stored):
                raise InputError(self.paths[clip], f"has no frame {frames[wanted].max()}")
            pixels[wanted] = stored[offsets[wanted]]
        return pixels

    def _chunk(self, clip: int, chunk: int) -> NDArray[np.uint8]:
        file = self._file(clip, chunk)
        try:
            os.utime(file)
            return np.memmap(file, np.uint8, "r").reshape(-1, self.size.height, self.size.width, 3)
        except FileNotFoundError:
            return self._decode(clip, chunk)

    def _file(self, clip: int, chunk: int) -> Path:
        if clip not in self._keys:
            path = self.paths[clip]
            identity = f"{path.resolve()}:{file_stamp(path)}:{self.size}"
            self._keys[clip] = hashlib.sha256(os.fsencode(identity)).hexdigest()[:24]
        return self.folder / f"{self._keys[clip]}-{chunk}.rgb"

    def _decode(self, clip: int, wanted: int) -> NDArray[np.uint8]:
        """Reaching a chunk means decoding all before it, so its neighbours are stored on the way."""
        reach = self.limit_bytes // (16 * CHUNK_FRAMES * self.size.width * self.size.height * 3)
        found = np.empty((0, self.size.height, self.size.width, 3), np.uint8)
        with VideoReader(self.paths[clip]) as reader:
            for chunk, batch in enumerate(reader.batches(self.size, CHUNK_FRAMES)):
                if chunk >= wanted - reach:
                    self._store(self._file(clip, chunk), batch.pixels)
                if chunk == wanted:
                    found = batch.pixels
                if chunk >= wanted + reach:
                    break
        return found

    def _store(self, file: Path, pixels: NDArray[np.uint8]) -> None:
        with atomic_file(file) as scratch:
            pixels.tofile(scratch)
        # Listing the folder after every chunk would be quadratic, so a sixteenth is kept free instead.
        self._unchecked_bytes += pixels.nbytes
        if self._unchecked_bytes > self.limit_bytes // 16:
            self._evict(self.limit_bytes * 15 // 16)
            self._unchecked_bytes = 0

    def _evict(self, keep_bytes: int) -> None:
        chunks = []
        for file in self.folder.glob("[!.]*.rgb"):
            with suppress(FileNotFoundError):  # another process was quicker
                status = file.stat()
                chunks.append((status.st_mtime_ns, status.st_size, file))
        for _, size, file in sorted(chunks, reverse=True):
            keep_bytes -= size
            if keep_bytes < 0:
                file.unlink(missing_ok=True)

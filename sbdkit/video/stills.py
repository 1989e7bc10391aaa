"""Videos without a container: folders of numbered images, and arrays in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, UsageError
from sbdkit.video.container import check_size
from sbdkit.video.frames import Picture
from sbdkit.video.paths import numbered_images
from sbdkit.video.source import Convert, FrameSource
from sbdkit.video.timeline import Timeline
from sbdkit.video.track import Track

_PIXEL_FORMATS = {(): "gray", (1,): "gray", (3,): "rgb24", (4,): "rgba"}


class ImageFolder(FrameSource):
    """One frame an image. Numbers only give the order, and an unreadable image is a lost frame."""

    def __init__(self, folder: Path, rate: Fraction, threads: int) -> None:
        self._images = numbered_images(folder)
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "sbdkit-image")
        self._failures: dict[Path, InputError] = {}
        self.rate, self.time_base = rate, 1 / rate
        self.expected_frames = len(self._images)

    def first_frame(self) -> VideoFrame:
        frames = (self._read(path) for _, path in self._images)
        if first := next(filter(None, frames), None):
            return first
        raise min(self._failures.values(), key=str)

    def pictures(self, convert: Convert) -> Iterator[Picture]:
        paths, at_once = [path for _, path in self._images], 2 * self._threads
        for start in range(0, len(paths), at_once):
            frames = self._pool.map(self._read, paths[start : start + at_once])
            for position, frame in enumerate(frames, start):
                if frame:
                    yield Picture(position, 1, convert(frame))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _read(self, path: Path) -> VideoFrame | None:
        try:
            with Track(path, threads=1) as image:
                return image.first_frame()
        except InputError as error:
            self._failures[path] = error
            return None

    def warnings(self, timeline: Timeline, read_to_end: bool) -> list[str]:
        found = []
        if self._failures:
            path, error = next(
                (path, self._failures[path]) for _, path in self._images if path in self._failures
            )
            found.append(
                f"{len(self._failures)} of its images cannot be read, first {path.name}: {error.cause}"
            )
        steps = [(later - number, path) for (number, path), (later, _) in pairwise(self._images)]
        if len({step for step, _ in steps}) > 1:
            found.append(f"the numbers of its images jump after {max(steps)[1].name}")
        return found


class FrameArray(FrameSource):
    def __init__(self, frames: NDArray[Any], rate: Fraction) -> None:
        is_one_picture = frames.ndim == 3 and frames.shape[2:] in _PIXEL_FORMATS
        has_shape = frames.ndim >= 3 and frames.shape[3:] in _PIXEL_FORMATS and not is_one_picture
        if frames.dtype != np.uint8 or not has_shape or not frames.size:
            raise UsageError(
                f"frames must be uint8 (frames, height, width, RGB), not {frames.dtype} {frames.shape}"
            )
        check_size(frames.shape[2], frames.shape[1], "the array")
        self._format = _PIXEL_FORMATS[frames.shape[3:]]
        self._array = frames[..., 0] if frames.shape[3:] == (1,) else frames
        self.rate, self.time_base = rate, 1 / rate
        self.expected_frames = len(frames)

    def first_frame(self) -> VideoFrame:
        return self._frame(self._array[0])

    def pictures(self, convert: Convert) -> Iterator[Picture]:
        return (Picture(None, 1, convert(self._frame(pixels))) for pixels in self._array)

    def _frame(self, pixels: NDArray[np.uint8]) -> VideoFrame:
        return VideoFrame.from_ndarray(np.ascontiguousarray(pixels), self._format)

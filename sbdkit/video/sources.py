"""What the reader needs of a source of frames, and the two sources that have no container."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.media import Length
from sbdkit.core.progress import heartbeat
from sbdkit.video.container import check_size
from sbdkit.video.demuxer import Demuxer
from sbdkit.video.frames import Picture, Pixels
from sbdkit.video.paths import numbered_images
from sbdkit.video.timeline import Timeline

_PIXEL_FORMATS = {(): "gray", (1,): "gray", (3,): "rgb24", (4,): "rgba"}


class Request(NamedTuple):
    """What to make of a source's frames."""

    convert: Callable[[VideoFrame], Pixels | None]
    # What `convert` keeps of a frame. If that is little, it may be called out of order, on any thread.
    frame_bytes: int
    start: Length | None = None  # frames before it need no pixels
    exact: bool = False  # one decoder, straight through


class FrameSource(ABC):
    time_base: Fraction
    rate: Fraction | None = None
    expected_frames: int | None = None
    container_start: Fraction | None = None
    pixel_aspect = Fraction(1)
    stream_index: int | None = None
    timecode: str | None = None

    @abstractmethod
    def first_frame(self) -> VideoFrame:
        """Called once, before all else. The other methods still start with this frame."""

    @abstractmethod
    def pictures(self, request: Request) -> Generator[Picture]:
        """Every frame in display order."""

    def pick(self, indices: Sequence[int], request: Request) -> Generator[tuple[int, Pixels]]:
        """Those of these rising indices that the video has, each with its frame."""
        wanted = set(indices)
        with closing(self.pictures(request)) as pictures:
            for index, picture in enumerate(islice(pictures, indices[-1] + 1)):
                heartbeat()
                if index in wanted and picture.pixels is not None:
                    yield index, picture.pixels

    def gop_of(self, frame: int) -> range:
        """The frames that cost little more to pick along with this one."""
        return range(frame, frame + 1)

    def warnings(self, timeline: Timeline, first_frame: int, read_to_end: bool) -> list[str]:
        return []

    def close(self) -> None:
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_image(path: Path) -> tuple[VideoFrame, str]:
    """With the name of its decoder."""
    with Demuxer(path) as image:
        return image.first_of(image.frames(image.packets())), image.stream.codec_context.name


class ImageFolder(FrameSource):
    """One frame an image. Numbers only give the order, and an unreadable image is a lost frame."""

    def __init__(self, folder: Path, rate: Fraction) -> None:
        self._images = numbered_images(folder)
        self._decoder = ""  # of the image read last
        self._readable: list[Path] = []
        self._unread = (path for _, path in self._images)
        self._failures: dict[Path, InputError] = {}
        self.rate, self.time_base = rate, 1 / rate
        self.expected_frames = len(self._images)

    def first_frame(self) -> VideoFrame:
        frames = (self._read(path) for _, path in self._images)
        if first := next(filter(None, frames), None):
            return first
        raise min(self._failures.values(), key=str)

    def pictures(self, request: Request) -> Generator[Picture]:
        for position, (_, path) in enumerate(self._images):
            if frame := self._read(path):
                yield Picture(position, 1, request.convert(frame))

    def pick(self, indices: Sequence[int], request: Request) -> Generator[tuple[int, Pixels]]:
        for index in indices:
            frame = self._read(self._readable[index]) if index < len(self._readable) else None
            while index >= len(self._readable):  # only reading an image tells whether it has a number
                path = next(self._unread, None)
                if path is None:
                    return
                heartbeat()
                if frame := self._read(path):
                    self._readable.append(path)
            if frame and (pixels := request.convert(frame)) is not None:
                yield index, pixels

    def _read(self, path: Path) -> VideoFrame | None:
        try:
            frame, self._decoder = read_image(path)
        except InputError as error:
            self._failures[path] = error
            return None
        return frame

    def warnings(self, timeline: Timeline, first_frame: int, read_to_end: bool) -> list[str]:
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

    def pictures(self, request: Request) -> Generator[Picture]:
        return (Picture(None, 1, request.convert(self._frame(pixels))) for pixels in self._array)

    def pick(self, indices: Sequence[int], request: Request) -> Generator[tuple[int, Pixels]]:
        for index in indices:
            if (
                index < len(self._array)
                and (pixels := request.convert(self._frame(self._array[index]))) is not None
            ):
                yield index, pixels

    def _frame(self, pixels: NDArray[np.uint8]) -> VideoFrame:
        return VideoFrame.from_ndarray(np.ascontiguousarray(pixels), self._format)

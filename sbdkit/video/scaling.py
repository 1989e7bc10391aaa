"""From a decoded frame of any format to a small, upright RGB picture."""

from typing import Any, NamedTuple, Self

import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from sbdkit.video.frames import Crop, Size

# A quick scaler averages at least this many rows, taken whole, into each row of its output.
ROWS_AVERAGED = 3
_LEAST_ROW_STEP = 3  # below it, slicing costs about what it saves

_PLANAR = {
    name: (np.uint16 if depth else np.uint8, shifts)
    for layout, shifts in {"420": (1, 1), "422": (1, 0), "444": (0, 0)}.items()
    for name, depth in [(f"yuv{layout}p", 0), (f"yuvj{layout}p", 0), (f"yuv{layout}p10le", 10)]
}
_PACKED = {"rgb24", "bgr24", "rgba", "bgra", "gray"}
_SLICEABLE = _PACKED | _PLANAR.keys()


class Orientation(NamedTuple):
    """What turns a stored picture upright: a transposition, then mirrors."""

    transposed: bool = False
    x_step: int = 1
    y_step: int = 1

    @classmethod
    def of(cls, frame: VideoFrame) -> Self:
        # The frame's own `side_data` refers back to it, which would keep its pixels until a collection.
        matrix: Any = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        x, y = (c, b) if transposed else (a, d)
        return cls(transposed, -1 if x < 0 else 1, -1 if y < 0 else 1)

    def turn(self, size: Size) -> Size:
        return Size(size.height, size.width) if self.transposed else size

    def upright(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.y_step, :: self.x_step]


class Region(NamedTuple):
    """Part of the stored picture, in shares of its sides, so that it outlasts a change of frame size."""

    left: float = 0
    right: float = 1
    top: float = 0
    bottom: float = 1

    @classmethod
    def of(cls, crop: Crop, upright_size: Size, orientation: Orientation) -> Self:
        def span(start: int, length: int, side: int, step: int) -> tuple[float, float]:
            start = start if step > 0 else side - start - length
            return start / side, (start + length) / side

        across = span(crop.x, crop.width, upright_size.width, orientation.x_step)
        down = span(crop.y, crop.height, upright_size.height, orientation.y_step)
        return cls(*down, *across) if orientation.transposed else cls(*across, *down)


WHOLE = Region()


class Scaler:
    """Averages frames down to one size. It keeps FFmpeg's tables between frames."""

    def __init__(
        self, size: Size, orientation: Orientation, region: Region = WHOLE, quick: bool = False
    ) -> None:
        self.size = orientation.turn(size)
        self._is_cropping = region != WHOLE
        self._orientation = orientation
        self._region = region
        self._quick = quick
        self._unpacker = VideoReformatter()
        self._scaler = VideoReformatter()

    def for_another_thread(self) -> "Scaler":
        return Scaler(self._orientation.turn(self.size), self._orientation, self._region, self._quick)

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        rows = frame.height * (self._region.bottom - self._region.top)
        row_step = int(rows / (ROWS_AVERAGED * self.size.height))
        if not self._quick or row_step < _LEAST_ROW_STEP:
            row_step = 1
        if self._is_cropping and frame.format.name not in _SLICEABLE:
            frame = self._unpacker.reformat(frame, format="rgb24", threads=1)
        if self._is_cropping or (row_step > 1 and frame.format.name in _SLICEABLE):
            frame = _slice(frame, self._region, row_step)
        small = self._scaler.reformat(frame, *self.size, "rgb24", interpolation=Interpolation.AREA, threads=1)
        return self._orientation.upright(_rgb(small))


def _rgb(frame: VideoFrame) -> NDArray[np.uint8]:
    pixels: Any = frame.to_ndarray()
    return pixels.copy()  # FFmpeg's padded buffer is several times as large


def _slice(frame: VideoFrame, region: Region, row_step: int) -> VideoFrame:
    """Every `row_step`th row of a region."""
    name = frame.format.name
    x, width = _even_span(region.left, region.right, frame.width)
    y, height = _even_span(region.top, region.bottom, frame.height)
    rows = height // row_step & ~1
    if not rows or not width:
        return frame
    y += (height - (rows - 1) * row_step) // 2 & ~1
    if name in _PACKED:
        return VideoFrame.from_ndarray(frame.to_ndarray()[y::row_step, x : x + width][:rows], name)
    dtype, chroma_shifts = _PLANAR[name]
    views = []
    for plane, (x_shift, y_shift) in zip(frame.planes, [(0, 0), chroma_shifts, chroma_shifts], strict=True):
        samples = np.frombuffer(plane, dtype).reshape(plane.height, -1)  # type: ignore[call-overload]
        kept = samples[y >> y_shift :: row_step, x >> x_shift : (x + width) >> x_shift]
        views.append(kept[: rows >> y_shift])
    view = VideoFrame.from_dlpack(views, name)
    view.colorspace, view.color_range = frame.colorspace, frame.color_range
    return view


def _even_span(start: float, stop: float, side: int) -> tuple[int, int]:
    """A start and a length that do not split a chroma sample, and stay within the span."""
    first = round(start * side) + 1 & ~1
    return first, max(0, round(stop * side) - first) & ~1

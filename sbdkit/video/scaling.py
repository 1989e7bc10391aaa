"""From a decoded frame of any format to a small, upright RGB picture."""

import ctypes
import platform
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from sbdkit.video.frames import Crop, Size

_AV_CPU_FLAG_SLOW_GATHER = 0x2000000

# FFmpeg's numbers for the colour matrices that swscale has. It refuses the others, which damage also gives.
_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_UNSPECIFIED = 2

_PLANAR = {
    name: (np.uint16 if depth else np.uint8, shifts)
    for layout, shifts in {"420": (1, 1), "422": (1, 0), "444": (0, 0)}.items()
    for name, depth in [(f"yuv{layout}p", 0), (f"yuvj{layout}p", 0), (f"yuv{layout}p10le", 10)]
}
_PACKED = {"rgb24", "bgr24", "rgba", "bgra", "gray"}
_SLICEABLE = _PACKED | _PLANAR.keys()


def avoid_gathers(avoid: bool = True) -> bool:
    """Have swscale shrink rows with plain loads, which give the same pixels in half the time.

    FFmpeg does so by itself only on some CPUs, and PyAV has no call for its flags. False if they cannot be
    reached, as on Windows.
    """
    with suppress(ImportError, OSError, AttributeError):
        if platform.machine() == "x86_64":
            ffmpeg = ctypes.CDLL(import_module("av._bundle").__file__)
            others = ffmpeg.av_get_cpu_flags() & ~_AV_CPU_FLAG_SLOW_GATHER
            ffmpeg.av_force_cpu_flags(others | _AV_CPU_FLAG_SLOW_GATHER * avoid)
            return True
    return False


avoid_gathers()  # before any scaler is set up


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


class Scaler(threading.local):
    """Averages frames down to one size. Threads may share it: each keeps FFmpeg's tables between frames."""

    def __init__(self, size: Size, orientation: Orientation, region: Region = WHOLE) -> None:
        self.size = orientation.turn(size)
        self._orientation = orientation
        self._region = region
        self._unpacker = VideoReformatter()
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> NDArray[np.uint8]:
        frame.colorspace = usable_matrix(frame)
        if self._region != WHOLE:
            if frame.format.name not in _SLICEABLE:
                frame = self._unpacker.reformat(frame, format="rgb24", threads=1)
            frame = _slice(frame, self._region)
        small = self._scaler.reformat(frame, *self.size, "rgb24", interpolation=Interpolation.AREA, threads=1)
        return self._orientation.upright(_rgb(small))


def usable_matrix(frame: VideoFrame) -> int:
    return frame.colorspace if frame.colorspace in _MATRICES else _UNSPECIFIED


def _rgb(frame: VideoFrame) -> NDArray[np.uint8]:
    pixels: Any = frame.to_ndarray()
    return pixels.copy()  # FFmpeg's padded buffer is several times as large


def _slice(frame: VideoFrame, region: Region) -> VideoFrame:
    name = frame.format.name
    x, width = _even_span(region.left, region.right, frame.width)
    y, height = _even_span(region.top, region.bottom, frame.height)
    if not height or not width:
        return frame
    if name in _PACKED:
        return VideoFrame.from_ndarray(frame.to_ndarray()[y : y + height, x : x + width], name)
    dtype, chroma_shifts = _PLANAR[name]
    views = []
    for plane, (x_shift, y_shift) in zip(frame.planes, [(0, 0), chroma_shifts, chroma_shifts], strict=True):
        samples = np.frombuffer(plane, dtype).reshape(plane.height, -1)  # type: ignore[call-overload]
        views.append(samples[y >> y_shift : (y + height) >> y_shift, x >> x_shift : (x + width) >> x_shift])
    view = VideoFrame.from_dlpack(views, name)
    view.colorspace, view.color_range = frame.colorspace, frame.color_range
    return view


def _even_span(start: float, stop: float, side: int) -> tuple[int, int]:
    """A start and a length that do not split a chroma sample, and stay within the span."""
    first = round(start * side) + 1 & ~1
    return first, max(0, round(stop * side) - first) & ~1

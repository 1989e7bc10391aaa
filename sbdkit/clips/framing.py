"""The shape of a clip's pictures: upright, without borders, and at the size asked for."""

from fractions import Fraction
from typing import Any

import av.filter
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from sbdkit.core.measures import MEASURED_SIZE, Rectangle
from sbdkit.core.media import Size
from sbdkit.video.decoder import VideoReader

_KEPT_FORMATS = {
    name for layout in (420, 422, 444) for name in (f"yuv{layout}p", f"yuvj{layout}p", f"yuv{layout}p10le")
}
_RGB, _BT601 = 0, 6  # FFmpeg's numbers for colour matrices
_MIN_EDGE_LEVELS = 6


class Framing:
    """As close to a clip's first frame in size, depth and colour as x264 and the options allow.

    The usual frame passes through untouched.
    """

    def __init__(
        self,
        reader: VideoReader,
        first: VideoFrame,
        picture: Rectangle | None,
        width: int | None,
        height: int | None,
    ) -> None:
        orientation, is_scaled = reader.orientation, bool(width or height)
        whole = orientation.turn(Size(first.width, first.height))
        self.pixel_aspect = _pixel_aspect(reader, whole)
        self._reformatter, self._scaler = VideoReformatter(), VideoReformatter()
        self._graph: av.filter.Graph | None = None

        kept = all_of_it = Rectangle(0, 0, *whole)
        if picture and picture[2:] != reader.size:
            grey: Any = VideoReformatter().reformat(first, format="gray", threads=1).to_ndarray()
            kept = _at_edges(picture, reader.size, orientation.upright(grey))
        self.size = Size(*kept[2:])
        if is_scaled:
            shape = kept.width * self.pixel_aspect / kept.height
            is_fitted = width and height
            width = width or _even(shape * (height or 0))
            self.size = Size(width, height or _even(width / shape))
            kept = _centred(kept, Fraction(*self.size) / self.pixel_aspect) if is_fitted else kept
            self.pixel_aspect = Fraction(1)
        self.is_cropped = kept != all_of_it

        name = first.format.name
        depth = "10le" if max(component.bits for component in first.format.components) > 8 else ""
        self._format = name if name in _KEPT_FORMATS else f"yuv420p{depth}"
        # Subsampled colour needs even sides.
        self._unpacked = first.width, first.height, f"yuv444p{depth}" if _is_odd(whole) else self._format
        self._format = f"yuv444p{depth}" if _is_odd(self.size) else self._format
        # Scaling would mix the two fields, so one is kept.
        has_fields = first.interlaced_frame and not orientation.transposed
        self.is_interlaced = has_fields and not is_scaled and orientation.y_step > 0
        filters = [
            ("transpose", "cclock_flip", orientation.transposed),
            ("hflip", None, orientation.x_step < 0),
            ("vflip", None, orientation.y_step < 0),
            ("crop", f"{kept.width}:{kept.height}:{kept.x}:{kept.y}", self.is_cropped),
            ("field", "top", has_fields and is_scaled),
        ]
        self._filters = [(name, setting) for name, setting, is_needed in filters if is_needed]

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if frame.format.is_rgb or frame.format.has_palette or frame.colorspace == _RGB:
            frame = self._reformatter.reformat(
                frame, *self._unpacked, dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.MPEG
            )
            frame.colorspace = _BT601
        elif (frame.width, frame.height, frame.format.name) != self._unpacked:
            frame = self._reformatter.reformat(frame, *self._unpacked)
        if self._filters:
            frame = self._filtered(frame)
        if (frame.width, frame.height, frame.format.name) == (*self.size, self._format):
            return frame
        return self._scaler.reformat(
            frame, *self.size, self._format, interpolation=Interpolation.BICUBIC, threads=1
        )

    def _filtered(self, frame: VideoFrame) -> VideoFrame:
        if self._graph is None:
            graph = self._graph = av.filter.Graph()
            source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
            filters = [graph.add(*each) for each in self._filters]
            graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()


def _is_odd(size: Size) -> bool:
    return bool(size.width % 2 or size.height % 2)


def _even(length: Fraction) -> int:
    return max(2, 2 * round(length / 2))


def _pixel_aspect(reader: VideoReader, size: Size) -> Fraction:
    """Where the size of an anamorphic video changes, the shape of its picture is taken to stay."""
    if reader.pixel_aspect == 1:
        return Fraction(1)
    aspect = 1 / reader.pixel_aspect if reader.orientation.transposed else reader.pixel_aspect
    return aspect * Fraction(*reader.size) / Fraction(*size)


def _centred(outer: Rectangle, shape: Fraction) -> Rectangle:
    """The largest part of that shape. A misfit that rounding alone explains is left to scaling."""
    width, height = _even(outer.height * shape), _even(outer.width / shape)
    if width < 0.99 * outer.width:
        return outer._replace(x=outer.x + (outer.width - width) // 4 * 2, width=width)
    if height < 0.99 * outer.height:
        return outer._replace(y=outer.y + (outer.height - height) // 4 * 2, height=height)
    return outer


def _at_edges(picture: Rectangle, size: Size, grey: Any) -> Rectangle:
    """Borders were measured in small frames. A whole one shows where they end, to the pixel."""
    spans = []
    for axis, lines in enumerate((grey.T, grey)):
        start, length, side = picture[axis], picture[2 + axis], size[axis]
        levels, cell = lines[:, ::4].mean(1), len(lines) / MEASURED_SIZE[axis]
        near = _border_end(levels, start * len(lines) / side, cell)
        far = _border_end(levels[::-1], (side - start - length) * len(lines) / side, cell)
        near += near % 2
        spans.append((near, (len(lines) - near - far) // 2 * 2 if near or far else len(lines)))
    (x, width), (y, height) = spans
    return Rectangle(x, y, width, height)


def _border_end(levels: Any, estimate: float, cell: float) -> int:
    """At the steepest step near the estimate or, if the frame is too dark for one, a little past it."""
    if not estimate:
        return 0
    first = max(1, round(estimate - cell / 2))
    steps = np.abs(np.diff(levels[first - 1 : round(estimate + cell / 2) + 2]))
    if steps.max() < _MIN_EDGE_LEVELS:
        return round(estimate + cell / 8)
    edge = int(steps.argmax())
    is_soft = edge + 1 < len(steps) and steps[edge + 1] > 0.2 * steps[edge]  # a line that is half border
    return first + edge + int(is_soft)

"""A picture inside heavy, flat borders is stretched to fill the frame, which the network knows best."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.resizing import enlarge

Pixels = NDArray[np.uint8]

OPENING_FRAMES = 200
_MAX_PICTURE = 0.6  # as a share of the frame: ordinary letterboxes do no harm
_MIN_SIDE = 4
_FLAT_LEVELS = 10
_FILLED = 0.3  # of a picture's edge, or of borders that are gone; a title's letters fill less


class _Window(NamedTuple):
    rows: slice
    columns: slice
    colour: Pixels


class Borders:
    """The opening decides once, since a change of window looks like a cut. It holds until the borders go."""

    def __init__(self, opening: Pixels) -> None:
        self._window = _find_window(opening[:OPENING_FRAMES:4])
        self.found = self._window and self._window[:2]  # the picture's rows and columns

    def remove(self, part: Pixels) -> Pixels:
        """From each part of the video in turn, from its start."""
        if not (window := self._window):
            return part
        kept = _frames_with_borders(part, window)
        self._window = window if kept == len(part) else None
        return np.array([*(_stretch(frame, window) for frame in part[:kept]), *part[kept:]])


def without_borders(parts: Iterable[Pixels]) -> Iterator[Pixels]:
    parts, opening = iter(parts), []
    for part in parts:
        opening.append(part)
        if sum(map(len, opening)) >= OPENING_FRAMES:
            break
    if opening:
        yield from map(Borders(np.concatenate(opening)).remove, chain(opening, parts))


def _differs(frames: Pixels, colour: Pixels) -> NDArray[np.bool_]:
    away = np.abs(frames.astype(np.int16) - colour) > _FLAT_LEVELS
    return away[..., 0] | away[..., 1] | away[..., 2]


def _find_window(frames: Pixels) -> _Window | None:
    colour = frames[0, 0, 0]
    # How often each pixel shows something, among the frames that show anything
    differs = _differs(frames, colour)
    filled = differs.sum(0) / max(1, differs.any((1, 2)).sum())
    rows, columns = (np.flatnonzero(filled.any(axis)) for axis in (1, 0))
    if min(len(rows), len(columns)) < _MIN_SIDE:
        return None
    window = _Window(slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1), colour)
    inside = filled[window.rows, window.columns]
    edges = inside[1], inside[-2], inside[:, 1], inside[:, -2]  # the outermost pixels are partly border
    is_picture = min(edge.mean() for edge in edges) > _FILLED
    return window if is_picture and inside.size < _MAX_PICTURE * filled.size else None


def _frames_with_borders(frames: Pixels, window: _Window) -> int:
    outside = np.ones(frames.shape[1:3], bool)
    outside[window.rows, window.columns] = False
    gone = _differs(frames[:, outside], window.colour).mean(1) > _FILLED
    return int(gone.argmax()) if gone.any() else len(frames)


def _stretch(frame: Pixels, window: _Window) -> NDArray[np.generic]:
    return enlarge(frame[window.rows, window.columns], *frame.shape[1::-1])

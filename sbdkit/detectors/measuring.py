"""Measures the small frames that a detector is shown anyway, in a few microseconds each."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from sbdkit.core.measures import (
    DRIFT_FRAMES,
    FRAME_MEASURES,
    MEASURED_SIZE,
    SAMPLE_FRAMES,
    SIDES,
    FrameMeasures,
)
from sbdkit.core.media import Size
from sbdkit.detectors.graphics import WEIGHTS, graphic_probabilities
from sbdkit.detectors.model_folder import files_hash
from sbdkit.video.frames import CropLike
from sbdkit.video.scaling import Orientation, Scaler

Luma = NDArray[np.uint8]
"""Frames of shape (frames, height, width)."""
Pixels = NDArray[np.uint8]
"""The same, with RGB last."""

_BLOCK_FRAMES = 384  # enough to make NumPy's cost for a call small
_MIDDLE = np.s_[:, 5:-5, 7:-7]
_JUMP = 100  # of `motion`
_BORDER_LEVELS = 6
_DARK = 24
_DEEP_BAR = 250  # thousandths of the height
_KEPT_BAR = 0.35  # of the picture between


@cache
def measures_hash() -> str:
    """Changes with the code and the weights that measure a frame."""
    return files_hash([Path(__file__), WEIGHTS, WEIGHTS.with_suffix(".py")])[:16]


class FrameMeter:
    """Takes a video's frames in order. How they are batched makes no difference."""

    def __init__(self) -> None:
        self._scaler, self._to_grey = Scaler(MEASURED_SIZE, Orientation()), VideoReformatter()
        self._waiting: list[Pixels] = []
        self._before: Luma | None = None
        self._done: list[FrameMeasures] = []
        self._count = 0

    def add(self, pixels: Pixels) -> None:
        """Frames that are smaller than the measured size show too little, and are left unmeasured."""
        _, height, width, _ = pixels.shape
        if width >= MEASURED_SIZE.width and height >= MEASURED_SIZE.height:
            self._waiting.append(pixels.copy() if (width, height) == MEASURED_SIZE else self._scaled(pixels))
            if sum(map(len, self._waiting)) >= _BLOCK_FRAMES:
                self._measure_waiting()

    def result(self, first_frame: int, size: Size, crop: CropLike | None) -> FrameMeasures:
        """From the video's first frame on, or none. What lies outside a crop counts as border."""
        self._measure_waiting()
        frames = np.concatenate([np.zeros(first_frame * bool(self._done), FRAME_MEASURES), *self._done])
        if crop:
            x, y, width, height = crop
            outside = x, y, size.width - x - width, size.height - y - height
            for side, gap, inner, whole in zip(SIDES, outside, crop[2:] * 2, (*size, *size), strict=True):
                frames[side] = np.rint((1000 * gap + inner * frames[side].clip(0).astype(float)) / whole)
        return frames

    def _scaled(self, pixels: Pixels) -> Pixels:
        frames = (VideoFrame.from_numpy_buffer(np.ascontiguousarray(each), "rgb24") for each in pixels)
        return np.stack([self._scaler(frame) for frame in frames])

    def _luma(self, pixels: Pixels) -> Luma:
        """swscale is several times as quick as NumPy here, on many frames stacked as one."""
        stack = VideoFrame.from_numpy_buffer(pixels.reshape(-1, *pixels.shape[2:]), "rgb24")
        grey: Any = self._to_grey.reformat(stack, format="gray", interpolation=Interpolation.AREA, threads=1)
        return grey.to_ndarray().reshape(pixels.shape[:3])

    def _measure_waiting(self) -> None:
        if not self._waiting:
            return
        pixels, self._waiting = np.concatenate(self._waiting), []
        luma = self._luma(pixels)
        known = np.concatenate(
            [luma[:1].repeat(DRIFT_FRAMES, 0) if self._before is None else self._before, luma]
        )
        self._before = known[-DRIFT_FRAMES:]
        frames = np.zeros(len(luma), FRAME_MEASURES)
        _measure_levels(luma, frames)
        change = _distance(luma, known[DRIFT_FRAMES - 1 : -1])
        frames["motion"] = np.rint(_rows(change).sum(1, np.uint32) * (10_000 / 255 / change[0].size))
        frames["drift"] = np.rint(
            _rows(_distance(luma, known[:-DRIFT_FRAMES])[_MIDDLE]).max(1) * (1000 / 255)
        )

        last = self._done[-1][-1:] if self._done else frames[:1]
        earlier = np.append(last["motion"], frames["motion"][:-1])
        is_sample = frames["motion"] > np.maximum(_JUMP, 3 * earlier)
        is_sample[-self._count % SAMPLE_FRAMES :: SAMPLE_FRAMES] = True
        for name, values in _sampled(pixels[is_sample], luma[is_sample]).items():
            frames[name] = np.append(last[name], values)[is_sample.cumsum()]
        frames["graphic"][~is_sample] = -1
        self._done.append(frames)
        self._count += len(frames)


def _rows(frames: NDArray[Any]) -> NDArray[Any]:
    return frames.reshape(len(frames), -1)


def _distance(one: Luma, other: Luma) -> Luma:
    return np.maximum(one, other) - np.minimum(one, other)


def _measure_levels(luma: Luma, frames: FrameMeasures) -> None:
    middle = _rows(luma[_MIDDLE])
    wide = middle.astype(np.uint16)
    mean = wide.sum(1, np.uint32) / middle.shape[1]
    variance = (wide * wide).sum(1, np.uint32) / middle.shape[1] - mean**2
    levels = {"brightness": mean, "contrast": np.sqrt(variance.clip(0)), "spread": np.ptp(middle, 1)}
    for name, values in levels.items():
        frames[name] = np.rint(values * (1000 / 255))


def _sampled(pixels: Pixels, luma: Luma) -> dict[str, NDArray[Any]]:
    if not len(luma):
        return dict.fromkeys((*SIDES, "graphic"), np.zeros(0))
    borders, judged = _borders(luma), pixels.copy()
    left, top, right, bottom = (borders[side] for side in SIDES)
    # The network would take a film on an upright phone for a line of text, which seldom reaches both sides.
    for at in np.flatnonzero((np.minimum(top, bottom) > _DEEP_BAR) & (left == 0) & (right == 0)):
        judged[at] = _zoomed(pixels[at], top[at], bottom[at])
    return borders | {"graphic": np.rint(100 * graphic_probabilities(judged))}


def _zoomed(lines: NDArray[Any], top: float, bottom: float) -> NDArray[Any]:
    """One frame, stretched until its bars are as thin as those that the network has seen."""
    count, spare = len(lines), _KEPT_BAR * (1000 - top - bottom)
    middles = np.linspace(top - spare, 1000 - bottom + spare, 2 * count + 1)[1::2]
    whole, share = np.divmod((middles * count / 1000 - 0.5).clip(0, count - 1), 1)
    before, after = (lines.take(whole.astype(int) + step, 0, mode="clip") for step in (0, 1))
    return np.rint(before * (1 - share[:, None, None]) + after * share[:, None, None])


def _borders(luma: Luma) -> dict[str, NDArray[Any]]:
    """A border has the colour of a corner. If not black, it needs its like opposite, or it may be sky."""
    colour = luma[:, 0, 0]
    away = _distance(luma, np.broadcast_to(colour[:, None, None], luma.shape))
    shown = (away > _BORDER_LEVELS).astype(np.float32)
    across, down = np.ones(luma.shape[2], np.float32), np.ones(luma.shape[1], np.float32)
    counts, sums = (down @ shown, shown @ across), (down @ away, away @ across)
    depths: dict[str, NDArray[Any]] = {}
    for axis, pair in enumerate((("left", "right"), ("top", "bottom"))):
        span = np.count_nonzero(counts[1 - axis], axis=1)  # of the picture, along these edges
        near, far = (_depth(counts[axis][:, ::way], sums[axis][:, ::way], span) for way in (1, -1))
        is_trusted = (colour <= _DARK) | ((np.minimum(near, far) > 0) & (np.abs(near - far) < 30))
        depths |= {side: depth * is_trusted for side, depth in zip(pair, (near, far), strict=True)}
    return depths


def _depth(counts: NDArray[Any], sums: NDArray[Any], span: NDArray[Any]) -> NDArray[Any]:
    """From the pixels that show in each line, and their distance from the border's colour, going inwards."""
    frames, lines = np.arange(len(counts)), counts.shape[1]
    is_picture = counts > 0.2 * np.maximum(span, 10)[:, None]  # less may be a channel's logo
    first = np.where(is_picture.any(1), is_picture.argmax(1), lines).clip(0, lines - 2)
    # A line is dimmed by its share of the border, which places the edge within it.
    whole = np.maximum(sums[frames, first + 1], 1)
    shown = (sums[frames, first] / whole).clip(0, 1) + (first > 0) * (sums[frames, first - 1] / whole).clip(
        0, 1
    )
    depth = (first + 1 - shown).clip(0)
    depth[depth < 0.6] = 0  # a vignette darkens the outermost line as much
    is_edge = (counts[frames, first + 1] > 0.7 * span) & (span >= 12) & (first < 0.45 * lines)
    return np.rint(np.where(is_edge, depth, -depth) * (1000 / lines))

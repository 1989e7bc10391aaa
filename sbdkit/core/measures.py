"""What a shot looks like. Frames are measured once, so that shots can be chosen again without decoding."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.media import Size
from sbdkit.core.shots import Shot

MEASURED_SIZE = Size(48, 32)
SIDES = ("left", "top", "right", "bottom")
FRAME_MEASURES = np.dtype(
    [
        # Of luma, in thousandths of white, in the middle of the picture, which ordinary borders do not reach.
        ("brightness", "<i2"),  # the mean
        ("contrast", "<i2"),  # the standard deviation
        ("spread", "<i2"),  # from the darkest pixel to the brightest
        # Of the whole picture.
        ("motion", "<i2"),  # the mean change from the frame before, in ten-thousandths
        ("drift", "<i2"),  # the largest change over `DRIFT_FRAMES`, in thousandths
        ("graphic", "<i2"),  # the probability, in hundredths
        # A border's depth in thousandths of the side. If negative, no edge shows, but that much is flat.
        *((side, "<i2") for side in SIDES),
    ]
)
FrameMeasures = NDArray[Any]
"""A record of `FRAME_MEASURES` for each frame."""

DRIFT_FRAMES = 12
FILTERS = ("blank", "still", "graphic")
"""The flags of a shot, in the order in which they are given as the reason to skip it."""

_BLANK_SPREAD = 40
_STILL_DRIFT = 24
_STILL_MOTION = 8
_GRAPHIC_SCORE = 50
_BORDER_SLACK = 32  # a pixel of the measured size
_FADE_START = 0.3  # the most contrast that a fade has at its blank end, as a share of what it reaches
_MIN_FADE_CONTRAST = 15
_MAX_FADE_STEP = 0.6  # of the whole rise: more than that in one frame is a cut
_MAX_FADE_SECONDS = 10


class Rectangle(NamedTuple):
    """In pixels of the upright picture, from its top left corner."""

    x: int
    y: int
    width: int
    height: int


class ShotMeasures(NamedTuple):
    """Levels are of luma, from 0 for black to 1 for white, in frames of 48×32 pixels."""

    brightness: float  # the mean level of the picture's middle
    contrast: float  # the standard deviation there
    motion: float  # the mean change of a pixel from one frame to the next
    picture: Rectangle  # what lies inside its borders
    blank: bool  # one flat colour
    still: bool  # nothing moves
    graphic: bool  # a title card, logo or slide
    inner_score: float  # the highest score of a transition inside it, or 0


def measure_shots(
    frames: FrameMeasures, shots: Sequence[Shot], size: Size, inner_scores: Sequence[float]
) -> list[ShotMeasures]:
    parts = [frames[shot.first_frame : shot.last_frame + 1] for shot in shots]
    usual = {side: _usual_border([part[side] for part in parts]) for side in SIDES}
    return [_measure(part, size, usual, score) for part, score in zip(parts, inner_scores, strict=True)]


def _measure(frames: FrameMeasures, size: Size, usual: dict[str, int], inner_score: float) -> ShotMeasures:
    # The first frames' changes are from the shot before.
    motion, drift = frames["motion"][1:], frames["drift"][DRIFT_FRAMES:]
    mean_motion = float(motion.mean()) if len(motion) else 0.0
    blank = _quantile(frames["spread"], 0.8) <= _BLANK_SPREAD
    still = _quantile(drift, 0.9) <= _STILL_DRIFT if len(drift) else mean_motion <= _STILL_MOTION
    left, top, right, bottom = (
        round(_border(frames[side], usual[side]) * pixels / 1000)
        for side, pixels in zip(SIDES, (*size, *size), strict=True)
    )
    picture = Rectangle(left, top, size.width - left - right, size.height - top - bottom)
    return ShotMeasures(
        round(float(frames["brightness"].mean()) / 1000, 4),
        round(float(frames["contrast"].mean()) / 1000, 4),
        round(mean_motion / 10_000, 5),
        picture if min(picture[2:]) >= 16 else Rectangle(0, 0, *size),
        blank,
        still,
        not blank and float(frames["graphic"].mean()) >= _GRAPHIC_SCORE,
        inner_score,
    )


def _quantile(values: NDArray[Any], share: float) -> int:
    return int(np.sort(values)[round(share * (len(values) - 1))])  # `np.quantile` takes 20 times as long


def _edge(depths: NDArray[Any]) -> int | None:
    """Where a border ends throughout a shot: 0 for none, and None if the picture is too dark to tell."""
    flat, edges = _quantile(np.abs(depths), 0.1), depths[depths > 0]
    if not flat:
        return 0
    edges = edges[edges <= flat + _BORDER_SLACK]
    return _quantile(edges, 0.5) if len(edges) else None


def _usual_border(shots: Sequence[NDArray[Any]]) -> int:
    """The depth that most frames of the video show."""
    frames: Counter[int] = Counter()
    for depths in shots:
        if (edge := _edge(depths)) is not None:
            frames[edge] += len(depths)
    return _quantile(np.repeat(list(frames), list(frames.values())), 0.5) if frames else 0


def _border(depths: NDArray[Any], usual: int) -> int:
    """A shot that shows no edge has the video's, if that would hide none of it."""
    if (edge := _edge(depths)) is None:
        return usual if usual <= _quantile(np.abs(depths), 0.1) + _BORDER_SLACK else 0
    return usual if edge and usual and abs(edge - usual) <= _BORDER_SLACK // 2 else edge


def without_outer_fades(frames: FrameMeasures, examined: range, rate: Fraction) -> range:
    """What is left of the frames between a fade in at their start and a fade out at their end."""
    contrast = frames["contrast"][examined.start : examined.stop].astype(np.int32)
    opening, closing = _fade_in(contrast, rate), _fade_in(contrast[::-1], rate)
    return examined[opening : len(examined) - closing] or examined


def _fade_in(contrast: NDArray[np.int32], rate: Fraction) -> int:
    """The number of frames before contrast stops rising from next to nothing, or 0 if it does not do that."""
    start = int((contrast > contrast[0] + 2).argmax()) - 1  # the last blank frame
    if start < 0:
        return 0
    rise = contrast[start : start + round(_MAX_FADE_SECONDS * rate)]
    reach, end = max(3, round(rate / 6)), 1  # far enough to see past repeated frames
    while end < len(rise) - 1:
        ahead = rise[end + 1 : end + 1 + reach]
        pace = (rise[end] - rise[0]) / end
        is_cut = ahead[0] - rise[end] > max(4 * pace, 2 * _MIN_FADE_CONTRAST) and end > reach
        if is_cut or ahead.max() - rise[end] <= 0.25 * pace * min(len(ahead), end):
            break
        end += 1
    if len(rise) < 3 or end >= len(rise) - 1 or rise[end] < _MIN_FADE_CONTRAST:
        return 0
    is_gradual = np.diff(rise[: end + 1]).max() <= _MAX_FADE_STEP * (rise[end] - rise[0])
    return start + end if is_gradual and rise[0] <= _FADE_START * rise[end] else 0

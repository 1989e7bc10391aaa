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
        ("drift", "<i2"),  # the largest change over `DRIFT_FRAMES`
        # Of the whole picture.
        ("motion", "<i2"),  # the mean change from the frame before, in ten-thousandths
        ("graphic", "<i2"),  # the probability, in hundredths; -1 between the frames that are judged
        # A border's depth in thousandths of the side. If negative, no edge shows, but that much is flat.
        *((side, "<i2") for side in SIDES),
    ]
)
FrameMeasures = NDArray[Any]
"""A record of `FRAME_MEASURES` for each frame."""

DRIFT_FRAMES = 12
SAMPLE_FRAMES = 16  # graphics and borders are judged this often, and after each jump in the picture
FILTERS = ("blank", "still", "graphic")
"""The flags of a shot, in the order in which they are given as the reason to skip it."""
MEASURE_COLUMNS = (
    *("brightness", "contrast", "motion"),
    *("picture_x", "picture_y", "picture_width", "picture_height"),
    *FILTERS,
    "inner_score",
)

_BLANK_SPREAD = 32
_STILL_DRIFT = 32
_STILL_MOTION = 6
_GRAPHIC_ODDS = 0.8
_USUAL_MOTION = 100
_BORDER_SLACK = 32  # a pixel of the measured size
_MIN_WINDOW = 0.35  # of the frame
_MIN_PICTURE_SIDE = 16
_MIN_FADE_GAIN = 2.5  # of contrast, since a fade's outermost frame need not be quite blank
_MIN_FADE_RISE = 15
_CLEAR_FADE_BRIGHTNESS = 300
_MAX_FADE_STEP = 0.6  # of the whole rise: more than that in one frame is a cut
_MAX_FADE_SECONDS = 10
_MAX_PART_FADE_SECONDS = 2  # where no frame is flat, a slower rise is likelier a dark shot
_FLAT = 8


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

    def columns(self) -> dict[str, Any]:
        """As tables have them."""
        picture = {f"picture_{name}": value for name, value in self.picture._asdict().items()}
        values = self._asdict() | picture | {"inner_score": round(self.inner_score, 6)}
        return {name: values[name] for name in MEASURE_COLUMNS}


def measure_shots(
    frames: FrameMeasures, shots: Sequence[Shot], size: Size, inner_scores: Sequence[float]
) -> list[ShotMeasures]:
    parts = [frames[shot.first_frame : shot.last_frame + 1] for shot in shots]
    graphics = [_is_graphic(frames, shot) for shot in shots]
    footage = [part for part, graphic in zip(parts, graphics, strict=True) if not graphic]
    usual = {side: _usual_border([part[side] for part in footage]) for side in SIDES}
    return [_measure(*each, size, usual) for each in zip(parts, graphics, inner_scores, strict=True)]


def _measure(
    frames: FrameMeasures, graphic: bool, inner_score: float, size: Size, usual: dict[str, int]
) -> ShotMeasures:
    mean_motion, drift = _motion(frames), frames["drift"][DRIFT_FRAMES:]
    blank = _quantile(frames["spread"], 0.8) <= _BLANK_SPREAD
    still = _quantile(drift, 0.8) <= _STILL_DRIFT if len(drift) else mean_motion <= _STILL_MOTION
    return ShotMeasures(
        round(float(frames["brightness"].mean()) / 1000, 4),
        round(float(frames["contrast"].mean()) / 1000, 4),
        round(mean_motion / 10_000, 5),
        _picture(frames, graphic, size, usual),
        blank,
        still,
        graphic and not blank,
        inner_score,
    )


def _motion(frames: FrameMeasures) -> float:
    """The first frame's is from the shot before."""
    return float(frames["motion"][1:].mean()) if len(frames) > 1 else 0.0


def _is_graphic(frames: FrameMeasures, shot: Shot) -> bool:
    """The network sees single frames, so it is believed less the more the shot moves."""
    own = frames[shot.first_frame : shot.last_frame + 1]
    judged = own["graphic"][(own["graphic"] >= 0) & (own["spread"] > _BLANK_SPREAD)]
    if not len(judged):  # then the picture has not jumped since the last that was
        earlier = frames["graphic"][max(0, shot.first_frame - SAMPLE_FRAMES) : shot.last_frame + 1]
        judged = earlier[earlier >= 0][-1:]
    percent = float(judged.sum()) / max(1, len(judged))
    return (percent + 1) / (101 - percent) >= _GRAPHIC_ODDS * (0.1 + _motion(own) / _USUAL_MOTION)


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


def _picture(frames: FrameMeasures, is_graphic: bool, size: Size, usual: dict[str, int]) -> Rectangle:
    edges = [_edge(frames[side]) for side in SIDES]
    left, top, right, bottom = (edge or 0 for edge in edges)
    share = (1000 - left - right) * (1000 - top - bottom) / 1e6
    is_island = share < _MIN_WINDOW and bool(left + right and top + bottom)
    is_text = is_graphic and (None in edges or is_island)  # whose outline is no border
    left, top, right, bottom = (
        round(_border(None if is_text else edge, frames[side], usual[side]) * pixels / 1000)
        for side, edge, pixels in zip(SIDES, edges, (*size, *size), strict=True)
    )
    picture = Rectangle(left, top, size.width - left - right, size.height - top - bottom)
    return picture if min(picture[2:]) >= _MIN_PICTURE_SIDE else Rectangle(0, 0, *size)


def _border(edge: int | None, depths: NDArray[Any], usual: int) -> int:
    """A shot that shows no edge has the video's, if that hides none of it."""
    if edge is None:
        return usual if usual <= _quantile(np.abs(depths), 0.1) + _BORDER_SLACK else 0
    return usual if edge and usual and abs(edge - usual) <= _BORDER_SLACK // 2 else edge


def without_outer_fades(frames: FrameMeasures, examined: range, rate: Fraction) -> range:
    """What is left of the frames between a fade in at their start and a fade out at their end."""
    seen = frames[examined.start : examined.stop]
    return examined[_fade_in(seen, rate) : len(examined) - _fade_in(seen[::-1], rate)] or examined


def _fade_in(frames: FrameMeasures, rate: Fraction) -> int:
    """Its number of frames. Contrast may go on rising after it, as when a camera tilts down from the sky."""
    length = _rise(frames["contrast"].astype(np.int32), rate)
    change = np.abs(frames["brightness"].astype(np.int32) - frames["brightness"][0])
    settled = _rise(change, rate) if length else 0
    return min(length, settled) if change[settled] >= _CLEAR_FADE_BRIGHTNESS else length


def _rise(levels: NDArray[np.int32], rate: Fraction) -> int:
    """The number of frames before levels stop rising from next to nothing, or 0 if they do not do that."""
    start = int((levels > levels[0] + 2).argmax()) - 1  # the last frame of a blank, if there is one
    if start < 0 or levels[0] > _MIN_FADE_RISE * (1 if start > 2 else 3):
        return 0
    seconds = _MAX_FADE_SECONDS if levels[0] <= _FLAT else _MAX_PART_FADE_SECONDS
    rise = levels[start : start + round(seconds * rate)] - levels[0]
    for end in range(max(1, int((rise >= _MIN_FADE_RISE).argmax())), len(rise) - 1):
        # Far enough to see past repeated frames, and past the steps of a slow fade
        ahead, pace = rise[end + 1 : end + 1 + max(3, round(rate / 6), end // 8)], rise[end] / end
        is_cut = end > 3 and ahead[0] - rise[end] > max(4 * pace, 2 * _MIN_FADE_RISE)
        if is_cut or ahead.max() - rise[end] <= 0.25 * pace * min(len(ahead), end):
            is_gradual = np.diff(rise[: end + 1]).max() <= _MAX_FADE_STEP * rise[end]
            is_deep = rise[end] >= max(_MIN_FADE_RISE, _MIN_FADE_GAIN * levels[0])
            return start + end if is_gradual and is_deep else 0
    return 0

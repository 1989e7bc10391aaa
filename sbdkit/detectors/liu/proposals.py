"""Where each of the four detectors suspects a transition."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from sbdkit.detectors.blocks import Measures
from sbdkit.detectors.liu.evidence import SIDE_FRAMES, Frames, Values, x_misfit
from sbdkit.detectors.liu.settings import LiuSettings

SPANS = (4, 8, 12, 16, 24, 32, 48, 64)  # from the first frame to the last; each splits into quarters
MIN_CUT_ERROR = 1.0
BLANK_DEVIATION = 3.0  # above the bottom of a fade, in grey levels
STEADY_RISE = 0.015  # of the deviation, from each frame of a fade to the next
MAX_BLANK = 25  # after which a fade out and a fade in are two transitions
MAX_RAMP = 45
WORST_WIPE_MISFIT = 0.3

Intervals = tuple[Frames, Frames]


def propose_cuts(measures: Measures, settings: LiuSettings) -> Intervals:
    """The error peaks well above its running mean."""
    errors = measures["error"]
    padded = np.pad(errors, SIDE_FRAMES)
    around = (np.convolve(padded, np.ones(2 * SIDE_FRAMES + 1), "valid") - errors) / (2 * SIDE_FRAMES)
    peaks = (errors > padded[SIDE_FRAMES - 1 : -SIDE_FRAMES - 1]) & (errors >= np.append(errors[1:], 0))
    post = 1 + np.flatnonzero((peaks & (errors > np.maximum(settings.cut_ratio * around, MIN_CUT_ERROR)))[1:])
    return post - 1, post


def propose_fades(measures: Measures, settings: LiuSettings) -> Intervals:
    """The luma deviation falls steadily to a floor, or rises from one, or both."""
    deviations = measures["deviation"].tolist()
    found = set()
    for first, last in _floors(deviations):
        start, end = _top_of_ramp(deviations, first, -1), _top_of_ramp(deviations, last, 1)
        floor = min(deviations[first : last + 1])
        falls, rises = (floor + 1 < settings.fade_floor * deviations[top] for top in (start, end))
        slow_fall, slow_rise = falls and start < first - 1, rises and end > last + 1
        if falls and rises and last - first < MAX_BLANK and (slow_fall or slow_rise):
            found.add((start, end))
        else:
            found |= {(start, first)} if slow_fall else set()
            found |= {(last, end)} if slow_rise else set()
    return _intervals(sorted(found))


def _floors(deviations: list[float]) -> Iterator[tuple[int, int]]:
    """The flat stretch around each local minimum."""
    last = -1
    for frame, floor in enumerate(deviations):
        if frame <= last or floor > min(deviations[max(frame - SIDE_FRAMES, 0) : frame + SIDE_FRAMES + 1]):
            continue
        first = last = frame
        while first > 0 and abs(deviations[first - 1] - floor) < BLANK_DEVIATION:
            first -= 1
        while last + 1 < len(deviations) and abs(deviations[last + 1] - floor) < BLANK_DEVIATION:
            last += 1
        yield first, last


def _top_of_ramp(deviations: list[float], foot: int, direction: int) -> int:
    """The ramp may rest for a frame, as it does where frames are repeated."""
    top = frame = foot
    while 0 <= (frame := frame + direction) < len(deviations) and abs(frame - foot) <= MAX_RAMP:
        if deviations[frame] > deviations[top] * (1 + STEADY_RISE * abs(frame - top)):
            top = frame
        elif abs(frame - top) > 1:
            break
    return top


def propose_dissolves(measures: Measures, settings: LiuSettings) -> Intervals:
    """The ends differ, and the variance between them makes the bowl that blending them would."""

    def strength(luma: list[Values], change: Values) -> Values:
        first, _, middle, _, last = luma
        full_depth = (last - first).var(axis=1) / 4 + 1
        bowl = ((first.var(axis=1) + last.var(axis=1)) / 2 - middle.var(axis=1)) / full_depth
        misfit = (middle - (first + last) / 2).var(axis=1) / full_depth
        return np.where(bowl > settings.dissolve_bowl, change * (1 - misfit), 0)

    return _best_intervals(measures, settings, strength)


def propose_wipes(measures: Measures, settings: LiuSettings) -> Intervals:
    """Plain differences from the first and last frames make a rough X."""

    def strength(luma: list[Values], change: Values) -> Values:
        from_first, from_last = (
            np.stack([np.abs(frame - end).mean(axis=1) for frame in luma[1:-1]], axis=1)
            for end in (luma[0], luma[-1])
        )
        return change * (WORST_WIPE_MISFIT - x_misfit(from_first, from_last, change))

    return _best_intervals(measures, settings, strength)


def _best_intervals(
    measures: Measures, settings: LiuSettings, strength: Callable[[list[Values], Values], Values]
) -> Intervals:
    """Try every span at every quarter of it, and keep the strongest intervals that do not overlap."""
    tall = cv2.resize(np.vstack(list(measures["luma"])), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    luma = tall.reshape(len(measures), -1).astype(np.float32)
    tried = []
    for span in SPANS:
        pre = np.arange(0, len(luma) - span, max(span // 8, 1))
        change = np.abs(luma[pre + span] - luma[pre]).mean(axis=1)
        pre, change = pre[change > settings.least_change], change[change > settings.least_change]
        strengths = strength([luma[pre + quarter * span // 4] for quarter in range(5)], change)
        tried += [
            (-value, first, first + span) for value, first in zip(strengths, pre, strict=True) if value > 0
        ]
    taken = np.zeros(len(luma), bool)
    kept = []
    for _, first, last in sorted(tried):
        if not taken[first:last].any():
            taken[first:last] = True
            kept.append((first, last))
    return _intervals(sorted(kept))


def _intervals(pairs: list[tuple[int, int]]) -> Intervals:
    pre, post = np.array(pairs, np.intp).reshape(-1, 2).T
    return pre, post

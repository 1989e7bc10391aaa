"""From the classifier's opinion of each window to transitions."""

from collections.abc import Sequence
from typing import get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import ACCEPTED, LOWEST_SCORE, Block, logistic, settle_overlaps
from sbdkit.detectors.deepsbd.settings import WINDOW_FRAMES, WINDOW_STRIDE, Classifier, Stages

KINDS = (Kind.GRADUAL, Kind.SHARP, Kind.WIPE)  # the authors' labels 1 to 3; 0 is none
THUMBNAIL_SIDE = 24
COLOUR_BINS = (8, 8, 8)
OVERHANG = WINDOW_STRIDE // 2  # frames at each end of a run that lie nearer the middle of another window

RECORD = np.dtype(
    [
        ("thumbnail", np.uint8, (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)),
        # For the window that starts at this frame, if one does: how far each of KINDS leads "none".
        *((classifier, np.float32, len(KINDS)) for classifier in get_args(Classifier)),
    ]
)
RIVAL_SHARE = 0.5  # a further cut in a window must stand out at least this much, next to the clearest
CONTRAST_FLOOR = 10.0  # in grey levels


def window_starts(frames: int) -> range:
    """Every window that has a frame which the one before lacks. The last may need padding."""
    return range(0, max(frames - WINDOW_STRIDE, min(frames - 1, 1)), WINDOW_STRIDE)


def find_transitions(block: Block, stages: Stages) -> list[Transition]:
    thumbnails = block.measures["thumbnail"]
    starts = window_starts(len(thumbnails))
    leads = block.measures[stages.classifier][starts]
    windows = [
        Transition(KINDS[lead.argmax()], start, min(start + WINDOW_FRAMES, len(thumbnails)) - 1, score)
        for start, lead, score in zip(starts, leads, logistic(leads.max(axis=1)).tolist(), strict=True)
    ]
    cuts = [window for window in windows if window.kind is Kind.SHARP]
    graduals = [window for window in windows if window.is_gradual]
    if stages.merge:
        # The authors also join gradual runs that only touch, which bridges one window.
        cuts, graduals = _merged(cuts, bridge=0), _merged(graduals, bridge=1)
    if stages.histogram_step:
        graduals = [each for each in graduals if _colour_distance(thumbnails, each) >= stages.least_distance]
    if stages.narrow_cuts:
        cuts = narrow_cuts(windows, leads.max(axis=1), thumbnails)
        found = settle_overlaps([*cuts, *map(_trimmed, graduals)], gap=0 if stages.merge else -1)
    else:
        found = sorted([*cuts, *graduals], key=lambda each: each.pre_frame)
    return [each for each in found if each.passes(LOWEST_SCORE)]


def _merged(windows: Sequence[Transition], bridge: int) -> list[Transition]:
    """Runs of accepted windows and, for the sake of curves, the best of the others that lie clear of them."""
    runs: list[list[Transition]] = []
    for window in windows:
        if not window.passes(ACCEPTED):
            continue
        if runs and window.pre_frame <= runs[-1][-1].post_frame + bridge:
            runs[-1].append(window)
        else:
            runs.append([window])
    merged = [
        max(run, key=lambda window: window.score or 0)._replace(
            pre_frame=run[0].pre_frame, post_frame=run[-1].post_frame
        )
        for run in runs
    ]
    weak = [window for window in windows if window.passes(LOWEST_SCORE) and not window.passes(ACCEPTED)]
    return settle_overlaps([*merged, *weak], gap=0)


def _colour_distance(thumbnails: NDArray[np.uint8], gradual: Transition) -> float:
    first, last = (
        cv2.calcHist([thumbnails[frame]], [0, 1, 2], None, COLOUR_BINS, [0, 256] * 3)
        for frame in (gradual.pre_frame, gradual.post_frame)
    )
    return cv2.compareHist(first, last, cv2.HISTCMP_BHATTACHARYYA)


def _trimmed(gradual: Transition) -> Transition:
    """Otherwise a gradual would swallow the cuts of a fast edit on either side of it."""
    overhang = min(OVERHANG, max(gradual.length - 1, 0) // 2)
    return gradual._replace(pre_frame=gradual.pre_frame + overhang, post_frame=gradual.post_frame - overhang)


def narrow_cuts(
    windows: Sequence[Transition], leads: NDArray[np.float32], thumbnails: NDArray[np.uint8]
) -> list[Transition]:
    """Place cuts, which the network only knows to within a window. The paper has no such stage.

    Each sharp window names its most abrupt changes. Both windows over a change then vote on it.
    """
    abruptness = _abruptness(thumbnails)
    votes, voters = np.zeros((2, len(abruptness)))
    named = np.zeros(len(abruptness), bool)
    for window, lead in zip(windows, leads, strict=True):
        steps = slice(window.pre_frame, window.post_frame)
        place = np.arange(window.post_frame - window.pre_frame)
        weights = 1 + np.minimum(place, place[::-1])  # a window sees its middle best
        clearest = abruptness[steps] > max(RIVAL_SHARE * abruptness[steps].max(), 0)
        # A window that is sure because of one change says nothing for a much fainter one.
        votes[steps] += weights * np.where(clearest, lead, min(lead, 0))
        voters[steps] += weights
        if window.kind is Kind.SHARP:
            named[steps] |= clearest
    return [
        Transition(Kind.SHARP, pre, pre + 1, float(logistic(votes[pre] / voters[pre])))
        for pre in np.flatnonzero(named).tolist()
    ]


def _abruptness(thumbnails: NDArray[np.uint8]) -> NDArray[np.float64]:
    """How far each step from a frame to the next exceeds those around it, if the change lasts."""
    frames = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    frames -= frames.mean(axis=1, keepdims=True)
    frames /= frames.std(axis=1, keepdims=True) + CONTRAST_FLOOR
    padded = np.pad(frames, ((1, 1), (0, 0)), mode="edge")
    steps = np.abs(np.diff(frames, axis=0)).mean(axis=1)
    lasting = np.minimum(steps, np.abs(padded[3:] - padded[:-3]).mean(axis=1))
    around = np.pad(steps, 2)
    # Animation often moves only on every second frame.
    beside, second = np.maximum(around[1:-3], around[3:-1]), np.minimum(around[:-4], around[4:])
    return lasting - np.maximum(beside, second)

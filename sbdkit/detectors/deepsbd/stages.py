"""From the classifier's opinion of each window to transitions."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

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
BLEND_GAIN = 1.5  # a blended cut is this much more abrupt over its two steps than over either
MIN_BLEND_ABRUPTNESS = 0.45  # in standard deviations of the picture; less is as often motion


class Changes(NamedTuple):
    """For each step from a frame to the next."""

    abruptness: NDArray[np.float64]
    is_blended: NDArray[np.bool_]  # the change takes the next step too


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
    if stages.narrow_cuts:
        changes = _changes(thumbnails)
        windows = [_sharp_if_blended(window, changes) for window in windows]
    cuts = [window for window in windows if window.kind is Kind.SHARP]
    graduals = [window for window in windows if window.is_gradual]
    if stages.merge:
        # The authors also join gradual runs that only touch, which bridges one window.
        cuts, graduals = _merged(cuts, bridge=0), _merged(graduals, bridge=1)
    if stages.histogram_step:
        graduals = [each for each in graduals if _colour_distance(thumbnails, each) >= stages.least_distance]
    if stages.narrow_cuts:
        cuts = _narrow_cuts(windows, leads.max(axis=1), changes)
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


def _sharp_if_blended(window: Transition, changes: Changes) -> Transition:
    """A cut with one blended frame is a gradual to the network. A fast edit would merge into one."""
    holds_one = changes.is_blended[window.pre_frame : window.post_frame].any()
    return window._replace(kind=Kind.SHARP) if holds_one else window


def _narrow_cuts(
    windows: Sequence[Transition], leads: NDArray[np.float32], changes: Changes
) -> list[Transition]:
    """Place cuts, which the network only knows to within a window. The paper has no such stage.

    Each sharp window names its most abrupt changes. Both windows over a change then vote on it.
    """
    abruptness, is_blended = changes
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
        Transition(Kind.GRADUAL, pre, pre + 2, score)
        if is_blended[pre]
        else Transition(Kind.SHARP, pre, pre + 1, score)
        for pre, score in zip(
            np.flatnonzero(named).tolist(), logistic(votes[named] / voters[named]).tolist(), strict=True
        )
    ]


def _changes(thumbnails: NDArray[np.uint8]) -> Changes:
    frames = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    frames -= frames.mean(axis=1, keepdims=True)
    frames /= frames.std(axis=1, keepdims=True) + CONTRAST_FLOOR
    single, double = _abruptness(frames, 1), _abruptness(frames, 2)
    around = np.pad(double, 1, constant_values=-np.inf)
    is_blended = (double > around[:-2]) & (double >= around[2:])
    is_blended &= double > BLEND_GAIN * np.maximum(single, np.roll(single, -1))
    is_blended &= double > MIN_BLEND_ABRUPTNESS
    is_blended[-1:] = False
    return Changes(np.where(is_blended, double, single * ~np.roll(is_blended, 1)), is_blended)


def _abruptness(frames: NDArray[np.float32], span: int) -> NDArray[np.float64]:
    """How far the change from each frame over `span` steps exceeds those around it, if it lasts."""
    count = len(frames) - 1
    padded = np.pad(frames, ((1, span), (0, 0)), mode="edge")
    change = np.abs(padded[1 + span :][:count] - frames[:-1]).mean(axis=1)
    lasting = np.minimum(change, np.abs(padded[2 + span :] - padded[:count]).mean(axis=1))
    around = np.pad(change, span + 1)
    # Animation often moves only on every second frame.
    beside = np.maximum(around[1:][:count], around[2 * span + 1 :][:count])
    return lasting - np.maximum(beside, np.minimum(around[:count], around[2 * span + 2 :]))

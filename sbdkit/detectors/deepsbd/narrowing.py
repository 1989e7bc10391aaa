"""Placing cuts, which the network only knows to within a window. The paper has no such stage."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import logistic

RIVAL_SHARE = 0.5  # a further cut in a window must stand out at least this much, next to the clearest
CONTRAST_FLOOR = 10.0  # in grey levels


def narrow_cuts(
    windows: Sequence[Transition], leads: NDArray[np.float32], thumbnails: NDArray[np.uint8]
) -> list[Transition]:
    """Each sharp window names its most abrupt changes. Both windows over a change then vote on it."""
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

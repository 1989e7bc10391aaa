"""From the network's outputs to typed, scored intervals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import logistic
from sbdkit.detectors.fast.layout import CENTRE, CUT, GRADUAL, KIND_OUTPUTS, KINDS

LOWEST_PEAK = 0.03  # weaker candidates are of no use even to a curve

Chances = NDArray[np.float64]


def gap_chances(logits: NDArray[np.float32]) -> Chances:
    """For each frame, the chance that a transition of any kind covers the gap after it."""
    chances = np.minimum(logistic(logits[:, CUT]) + logistic(logits[:, GRADUAL]), 1)
    chances[-1] = 0
    return chances


def find_candidates(logits: NDArray[np.float32]) -> list[Transition]:
    """Candidates in order. They never overlap and no threshold shapes them, so any can be applied later."""
    chances = gap_chances(logits)
    candidates = []
    for pre, post in _hills(chances):
        cut, gradual, centre = logistic(logits[pre:post, [CUT, GRADUAL, CENTRE]]).T
        if post == pre + 1 or cut.max() > gradual.max():
            gap = pre + int(cut.argmax())
            candidates.append(Transition(Kind.SHARP, gap, gap + 1, float(chances[gap])))
        elif pre > 0 and post < len(logits) - 1:  # a fade that touches either end divides no two shots
            kind = KINDS[int((gradual @ logits[pre:post, KIND_OUTPUTS]).argmax())]
            score = np.sqrt(chances[pre:post].mean() * centre.max())
            candidates.append(Transition(kind, pre, post, float(score)))
    return candidates


def _hills(chances: Chances) -> Iterator[tuple[int, int]]:
    """Each peak's span at half its height, unless that span holds a higher peak."""
    padded = np.pad(chances, 1)
    heights = padded.tolist()
    for peak in (
        np.flatnonzero((chances >= LOWEST_PEAK) & (chances > padded[:-2]) & (chances >= padded[2:])) + 1
    ):
        height, start, stop = heights[peak], int(peak), int(peak)
        while height / 2 <= heights[start - 1] < height:
            start -= 1
        while height / 2 <= heights[stop + 1] <= height:
            stop += 1
        if heights[start - 1] < height and heights[stop + 1] < height:
            yield start - 1, stop

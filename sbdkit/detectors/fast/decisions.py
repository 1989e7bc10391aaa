"""From the network's outputs to typed, scored intervals."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import logistic
from sbdkit.detectors.fast.layout import CENTRE, CUT, GRADUAL, KIND_OUTPUTS, KINDS

LONGEST_GRADUAL = 200  # frames
LOWEST_PEAK = 0.03  # weaker candidates are of no use even to a curve
# Two graduals that touch are told apart by two sure middles, with a valley between them.
_SURE_MIDDLE = 0.5
_VALLEY = 0.6  # as a share of the lower middle

Probabilities = NDArray[np.float64]


def gap_probabilities(logits: NDArray[np.float32]) -> Probabilities:
    """For each frame, the probability that a transition of any kind covers the gap after it."""
    probabilities = np.minimum(logistic(logits[:, CUT]) + logistic(logits[:, GRADUAL]), 1)
    probabilities[-1] = 0
    return probabilities


def find_candidates(logits: NDArray[np.float32]) -> list[Transition]:
    """Candidates in order. They never overlap and no threshold shapes them, so any can be applied later."""
    probabilities = gap_probabilities(logits)
    outputs = logistic(logits[:, [CUT, GRADUAL, CENTRE]]).T
    candidates = []
    for first, stop in _peaks(probabilities):
        for pre, post in pairwise([first, *first + _valleys(*outputs[1:, first:stop]), stop]):
            pre, post = int(pre), int(post)
            cut, gradual, centre = outputs[:, pre:post]
            if post == pre + 1 or cut.max() > gradual.max():
                gap = pre + int(cut.argmax())
                candidates.append(Transition(Kind.SHARP, gap, gap + 1, float(probabilities[gap])))
            elif pre > 0 and post < len(logits) - 1:  # a fade that touches either end divides no two shots
                kind = KINDS[int((gradual @ logits[pre:post, KIND_OUTPUTS]).argmax())]
                # Doubt whether it is a cut or a short gradual is no doubt that it is a transition.
                score = min(np.sqrt(gradual.max() * centre.max()) + cut.max(), 1)
                candidates.append(Transition(kind, pre, post, float(score)))
    return candidates


def _valleys(gradual: Probabilities, centre: Probabilities) -> NDArray[np.intp]:
    """Where a span holds several graduals, the gaps that divide them."""
    if len(centre) < 3:
        return np.zeros(0, np.intp)
    rim = np.minimum(np.maximum.accumulate(centre), np.maximum.accumulate(centre[::-1])[::-1])
    edges = np.flatnonzero(np.diff((rim > _SURE_MIDDLE) & (centre < _VALLEY * rim))) + 1
    return np.array([start + gradual[start:stop].argmin() for start, stop in edges.reshape(-1, 2)], np.intp)


def _peaks(probabilities: Probabilities) -> Iterator[tuple[int, int]]:
    """Each peak's span at half its height, unless that span holds a higher peak."""
    padded = np.pad(probabilities, 1)
    heights = padded.tolist()
    for peak in (
        np.flatnonzero(
            (probabilities >= LOWEST_PEAK) & (probabilities > padded[:-2]) & (probabilities >= padded[2:])
        )
        + 1
    ):
        height, start, stop = heights[peak], int(peak), int(peak)
        while height / 2 <= heights[start - 1] < height:
            start -= 1
        while height / 2 <= heights[stop + 1] <= height:
            stop += 1
        if heights[start - 1] < height and heights[stop + 1] < height:
            yield start - 1, stop

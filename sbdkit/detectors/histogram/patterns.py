"""Testing a candidate for the pattern of a cut or of a gradual, in the cosines between its histograms."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import ACCEPTED, LOWEST_SCORE
from sbdkit.detectors.histogram.settings import HistogramSettings

CUT_REACH = 2  # frames on each side of the pair, which makes a cut candidate 6 frames long
MIN_GRADUAL_CANDIDATE = 7
CLEAN_SHARE = 0.08  # a frame this near an end of the V belongs to the shot
TINY = 1e-4


def find_patterns(
    histograms: NDArray[np.float32], first: int, last: int, settings: HistogramSettings
) -> list[Transition]:
    """The cuts between two frames, and the graduals that lie clear of those cuts."""
    margin = max(settings.gradual_margin, CUT_REACH)
    start, stop = max(first - margin, 0), min(last + margin + 1, len(histograms))
    distances = _cosine_distances(histograms[start:stop], settings.dimensions)
    found = list(_cuts(distances, settings))
    edges = [0, *(cut.post_frame for cut in found if cut.passes(ACCEPTED)), stop - start]
    found = [cut for cut in found if first <= start + cut.pre_frame < last]
    for begin, end in pairwise(edges):
        if end - begin >= MIN_GRADUAL_CANDIDATE:
            found.append(_gradual(distances[begin:end, begin:end], begin, settings))
    return [
        each._replace(pre_frame=start + each.pre_frame, post_frame=start + each.post_frame)
        for each in found
        if each.passes(LOWEST_SCORE)
    ]


def _cosine_distances(histograms: NDArray[np.float32], dimensions: int) -> NDArray[np.float32]:
    # The eigenvectors of the small Gram matrix are the right singular vectors, at a fraction of the cost.
    squares, vectors = np.linalg.eigh(histograms @ histograms.T)
    reduced = vectors[:, -dimensions:] * np.sqrt(np.maximum(squares[-dimensions:], 0))
    reduced /= np.linalg.norm(reduced, axis=1, keepdims=True) + 1e-9
    return np.maximum(1 - reduced @ reduced.T, 0)


def _score(*ratios: float) -> float:
    """Each ratio is 1 where its test only just passes. The weakest decides."""
    weakest = float(min(ratios))
    return weakest / (1 + weakest)


def _cuts(distances: NDArray[np.float32], settings: HistogramSettings) -> Iterator[Transition]:
    steps = distances.diagonal(1).tolist()
    for pre, step in enumerate(steps):
        first, last = max(pre - CUT_REACH, 0), min(pre + 1 + CUT_REACH, len(steps))
        others = steps[first:pre] + steps[pre + 1 : last]
        if step > max([TINY, *others]):
            ends = distances[first, last]
            score = _score(
                ends / settings.cut_ends,
                step / (settings.cut_share * ends + TINY),
                step / (settings.cut_peak * sum(others) / max(len(others), 1) + TINY),
            )
            yield Transition(Kind.SHARP, pre, pre + 1, score)


def _gradual(distances: NDArray[np.float32], offset: int, settings: HistogramSettings) -> Transition:
    ends = distances[0, -1]
    # The V is the size of this, which climbs from -1 to 1 as the new shot takes over.
    lean = (distances[0] - distances[-1]) / (ends + TINY)
    point = int(np.abs(lean).argmin())
    pre = max(np.flatnonzero(lean[:point] <= 2 * CLEAN_SHARE - 1), default=0)
    post = point + min(np.flatnonzero(lean[point:] >= 1 - 2 * CLEAN_SHARE), default=len(lean) - 1 - point)
    score = _score(
        ends / settings.gradual_ends,
        settings.gradual_off_centre / (abs(point / (len(lean) - 1) - 0.5) + TINY),
        settings.gradual_roughness / (np.maximum(-np.diff(lean), 0).sum() / 2 + TINY),
    )
    post = max(post, pre + 1)
    kind = Kind.GRADUAL if post > pre + 1 else Kind.SHARP
    return Transition(kind, offset + int(pre), offset + int(post), score)

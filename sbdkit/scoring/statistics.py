"""How far a score can be trusted. Videos are the unit, because errors cluster within them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.scoring.counts import Counts

RESAMPLES = 2000
CONFIDENCE = 0.95
_SEED = 0
_DRAWS_AT_ONCE = 1 << 20


class Interval(NamedTuple):
    low: float
    high: float


class Comparison(NamedTuple):
    """One run's F1 less another's."""

    difference: float
    interval: Interval
    p_value: float


def f1_interval(videos: Sequence[Counts]) -> Interval | None:
    """A percentile bootstrap of the pooled F1. One video gives nothing to resample."""
    if len(videos) < 2:
        return None
    return _central(_f1(_bootstrap_totals(_f1_terms(videos))))


def paired_test(ours: Sequence[Counts], theirs: Sequence[Counts]) -> Comparison | None:
    """A paired bootstrap for the interval, and two-sided approximate randomisation for the p-value."""
    if len(ours) < 2:
        return None
    our_terms, their_terms = _f1_terms(ours), _f1_terms(theirs)
    resampled = _bootstrap_totals(np.hstack([our_terms, their_terms]))
    interval = _central(_f1(resampled[:, :2]) - _f1(resampled[:, 2:]))
    our_total, their_total = our_terms.sum(axis=0), their_terms.sum(axis=0)
    difference = float(_f1(our_total) - _f1(their_total))
    if interval is None or np.isnan(difference):
        return None
    traded = _random_subset_totals(their_terms - our_terms)
    by_chance = np.abs(_f1(our_total + traded) - _f1(their_total - traded))
    as_large = int(np.count_nonzero(by_chance >= abs(difference) - 1e-12))
    return Comparison(difference, interval, (as_large + 1) / (RESAMPLES + 1))


def _f1_terms(videos: Sequence[Counts]) -> NDArray[np.float64]:
    """F1's numerator and denominator for each video."""
    return np.array([(2 * tp, 2 * tp + fp + fn) for tp, fp, fn in videos], dtype=np.float64)


def _f1(terms: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return terms[..., 0] / terms[..., 1]


def _batch_sizes(videos: int) -> list[int]:
    step = max(1, _DRAWS_AT_ONCE // videos)
    return [min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step)]


def _bootstrap_totals(terms: NDArray[np.float64]) -> NDArray[np.float64]:
    generator, videos = np.random.default_rng(_SEED), len(terms)
    draws = (generator.integers(videos, size=(size, videos)) for size in _batch_sizes(videos))
    return np.vstack([np.column_stack([term[drawn].sum(axis=1) for term in terms.T]) for drawn in draws])


def _random_subset_totals(terms: NDArray[np.float64]) -> NDArray[np.float64]:
    generator, videos = np.random.default_rng(_SEED), len(terms)
    return np.vstack([generator.integers(2, size=(size, videos)) @ terms for size in _batch_sizes(videos)])


def _central(samples: NDArray[np.float64]) -> Interval | None:
    samples = samples[~np.isnan(samples)]
    if not samples.size:
        return None
    tail = (1 - CONFIDENCE) / 2
    return Interval(*np.quantile(samples, [tail, 1 - tail]).tolist())

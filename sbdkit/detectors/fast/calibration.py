"""Platt scaling for each kind, so that a score means the same for a wipe as for a cut."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.blocks import logistic
from sbdkit.detectors.fast.layout import KINDS

_KINDS = (Kind.SHARP, *KINDS)
# In fitting, no score is surer than this, or a few wrong labels would flatten the slope.
_SUREST = 0.99
# How firmly the slope is held at 1, and each offset near their mean, where a kind with few candidates stays.
_SLOPE_PRIOR, _OFFSET_PRIOR, _MEAN_PRIOR = 10.0, 3.0, 0.2
_MIN_SLOPE = 0.1


@dataclass(frozen=True, slots=True)
class Calibration:
    """Maps a score's log-odds to `slope` times them, plus its kind's offset. The defaults change nothing."""

    slope: float = 1.0
    offsets: Mapping[str, float] = field(default_factory=dict)

    def __call__(self, found: Transition) -> Transition:
        assert found.score is not None
        odds_for = found.score**self.slope * math.exp(self.offsets.get(found.kind, 0))
        return found._replace(score=odds_for / (odds_for + (1 - found.score) ** self.slope))

    @classmethod
    def fit(cls, hits: Sequence[Transition], false_alarms: Sequence[Transition]) -> Self:
        """From the candidates in videos that the network was not trained on."""
        candidates = [*hits, *false_alarms]
        scores = np.clip([found.score or 0 for found in candidates], 1 - _SUREST, _SUREST)
        kinds = np.eye(len(_KINDS))[[_KINDS.index(found.kind) for found in candidates]]
        features = np.column_stack([np.log(scores / (1 - scores)), kinds])
        is_hit = np.arange(len(candidates)) < len(hits)
        unchanged = np.array([1.0, *(0 for _ in _KINDS)])
        prior = np.diag([_SLOPE_PRIOR, *(_OFFSET_PRIOR for _ in _KINDS)])
        prior[1:, 1:] -= (_OFFSET_PRIOR - _MEAN_PRIOR) / len(_KINDS)
        # The largest curvature that the loss can have, with which no step overshoots
        curvature, weights = features.T @ features / 4 + prior, unchanged
        for _ in range(2000):
            gradient = features.T @ (logistic(features @ weights) - is_hit) + prior @ (weights - unchanged)
            weights = weights - np.linalg.solve(curvature, gradient)
        slope, *offsets = weights.round(3).tolist()
        return cls(max(slope, _MIN_SLOPE), dict(zip(map(str, _KINDS), offsets, strict=True)))

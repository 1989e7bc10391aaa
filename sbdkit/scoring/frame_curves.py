"""Curves for runs that came as a score per frame, whose transitions grow and merge as the threshold falls."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.frame_scores import cut_scores
from sbdkit.core.results import Run
from sbdkit.scoring.curves import Curve
from sbdkit.scoring.matching import PairedVideo
from sbdkit.scoring.protocols import Protocol

# Finer at both ends, where the scores of a confident network crowd.
STEPS = np.array([0.001, 0.003, *np.arange(1, 100) / 100, 0.997, 0.999, 0.9999])
_NO_FRAMES = np.zeros(0, np.float32)


def trace_frame_curves(videos: Sequence[PairedVideo], protocol: Protocol, run: Run) -> dict[str, Curve]:
    """Score anew at fixed steps, and at the run's own threshold. Bare decisions of 0 and 1 give no curve."""
    scores = [video.found.frame_scores if video.found else _NO_FRAMES for video in videos]
    every_score = np.concatenate(scores)
    low, high = every_score.min(initial=0), every_score.max(initial=1)
    if ((every_score == low) | (every_score == high)).all():
        return {}
    steps = (float(low) + STEPS * float(high - low)).round(6)
    thresholds = np.unique(steps if run.threshold is None else [*steps, run.threshold])[::-1]
    counts = np.sum(
        [_counts(*pair, protocol, thresholds) for pair in zip(videos, scores, strict=True)], axis=0
    )
    curves = {name: Curve(thresholds, *counts[:, index].T) for index, name in enumerate(protocol.classes)}
    return {name: curve for name, curve in curves.items() if curve.tp[0] + curve.fn[0]}


def _counts(
    video: PairedVideo, scores: NDArray[np.float32], protocol: Protocol, thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """By threshold, then class. Thresholds that flag the same frames share one matching."""
    unflagged = np.searchsorted(np.sort(scores).astype(np.float64), thresholds)
    _, firsts, homes = np.unique(unflagged, return_index=True, return_inverse=True)
    counts = []
    for threshold in thresholds[firsts]:
        found = cut_scores(scores, threshold, video.found.first_frame if video.found else 0, weaker=False)
        matchings = protocol.judge(video.references, found, video.is_ignored)
        counts.append([matchings[name].counts for name in protocol.classes])
    return np.array(counts, dtype=np.int64)[homes]

"""From a score for every frame to transitions, by TransNetV2's rule."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Run
from sbdkit.core.transitions import Transition
from sbdkit.datasets.readers.base import kind_of_span

DEFAULT_THRESHOLD = 0.5
# Weaker peaks are looked for at these shares of the threshold, so that curves go on below it.
_LOWER_LEVELS = (0.75, 0.5, 0.25, 0.1, 0.02)


def with_transitions(run: Run, threshold: float | None) -> Run:
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    videos = (replace(video, rows=candidates(run.frame_scores[video.id], threshold)) for video in run.videos)
    return replace(run, videos=tuple(videos), threshold=threshold)


def flagged_transitions(frame_scores: NDArray[np.float32], threshold: float) -> list[Transition]:
    """Those of `candidates` that reach the threshold, without their scores."""
    spans = _inner_runs(frame_scores >= np.float64(threshold))
    return [Transition(kind_of_span(start, stop), start, stop) for start, stop in spans]


def candidates(frame_scores: NDArray[np.float32], threshold: float) -> tuple[Transition, ...]:
    """Frames `i` to `j` that reach the threshold give `(i, j + 1)`, unless they touch an end of the video."""
    scores = frame_scores.astype(np.float64)
    taken = scores >= threshold
    spans = _inner_runs(taken)
    for share in _LOWER_LEVELS if threshold > 0 else ():
        for start, stop in _inner_runs(scores >= threshold * share):
            if not taken[start:stop].any():
                peak = start + int(scores[start:stop].argmax())
                taken[peak] = True
                spans.append((peak, peak + 1))
    return tuple(
        Transition(kind_of_span(start, stop), start, stop, float(scores[start:stop].max()))
        for start, stop in sorted(spans)
    )


def _inner_runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, stop) for start, stop in edges if start > 0 and stop < len(flags)]

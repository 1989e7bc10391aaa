"""From a score for every frame to transitions, by TransNetV2's rule."""

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Transition, kind_of_span

DEFAULT_THRESHOLD = 0.5
# Weaker peaks are looked for at these shares of the threshold, so that curves go on below it.
_LOWER_LEVELS = (0.75, 0.5, 0.25, 0.1, 0.02)


def cut_scores(
    frame_scores: NDArray[np.float32], threshold: float, first_frame: int = 0, *, weaker: bool = True
) -> tuple[Transition, ...]:
    """Frames `i` to `j` that reach the threshold give `(i, j + 1)`, unless they touch an end of the range."""
    scores = frame_scores[first_frame:].astype(np.float64)
    taken = scores >= threshold
    spans = _inner_runs(taken)
    for share in _LOWER_LEVELS if weaker and threshold > 0 else ():
        for start, stop in _inner_runs(scores >= threshold * share):
            if not taken[start:stop].any():
                peak = start + int(scores[start:stop].argmax())
                taken[peak] = True
                spans.append((peak, peak + 1))
    spans.sort()
    peaks = np.maximum.reduceat(scores, np.ravel(spans))[::2].tolist() if spans else []
    return tuple(
        Transition(kind_of_span(start, stop), first_frame + start, first_frame + stop, peak)
        for (start, stop), peak in zip(spans, peaks, strict=True)
    )


def _inner_runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, stop) for start, stop in edges if start > 0 and stop < len(flags)]

"""Transitions: what lies between two shots, and how TransNetV2's rule finds them in a score a frame."""

from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_SHORT_GRADUAL = 5
DEFAULT_THRESHOLD = 0.5
# Weaker peaks are looked for at these shares of the threshold, so that curves go on below it.
_LOWER_LEVELS = (0.75, 0.5, 0.25, 0.1, 0.02)


class Kind(StrEnum):
    SHARP = "sharp"
    DISSOLVE = "dissolve"
    FADE = "fade"
    WIPE = "wipe"
    OTHER = "other"
    GRADUAL = "gradual"  # the source says no more
    UNKNOWN = "unknown"  # joins of master shots, which cannot be scored against
    IGNORE = "ignore"  # no transition: a range of a reference that could not be decided


GRADUAL_KINDS = frozenset({Kind.DISSOLVE, Kind.FADE, Kind.WIPE, Kind.OTHER, Kind.GRADUAL})


def kind_of_span(pre_frame: int, post_frame: int) -> Kind:
    return Kind.SHARP if post_frame - pre_frame == 1 else Kind.GRADUAL


class Origin(NamedTuple):
    """Where an ingested row came from. A row with a `problem` cannot be right and is never scored."""

    label: str | None = None
    file: str | None = None
    line: int | None = None
    problem: str | None = None


class Transition(NamedTuple):
    """From the last clean frame of the old shot to the first clean frame of the new one.

    Frames are 0-based indices in display order. Times are seconds since the first frame, where known.
    """

    kind: Kind
    pre_frame: int
    post_frame: int
    score: float | None = None
    pre_time: Fraction | None = None
    post_time: Fraction | None = None
    origin: Origin | None = None

    @property
    def length(self) -> int:
        """The number of blended frames: 0 for a cut."""
        return self.post_frame - self.pre_frame - 1

    @property
    def is_gradual(self) -> bool:
        return self.kind in GRADUAL_KINDS

    @property
    def problem(self) -> str | None:
        return self.origin.problem if self.origin else None

    def passes(self, threshold: float | None) -> bool:
        """Whether a candidate counts as detected. One without a score always does."""
        return threshold is None or self.score is None or self.score >= threshold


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

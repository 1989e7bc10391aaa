"""Transitions: what lies between two shots."""

from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

LONGEST_SHORT_GRADUAL = 5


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

"""Counts that add up over videos, from which every ratio follows."""

from collections.abc import Iterable
from typing import NamedTuple, Self

SHARP, GRADUAL, ALL = "sharp", "gradual", "all"


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Counts(NamedTuple):
    """Hits, false alarms and misses. A ratio with nothing to divide by is None."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    @classmethod
    def pool(cls, counts: Iterable["Counts"]) -> Self:
        return cls(*map(sum, zip(*counts, strict=True)))

    @property
    def references(self) -> int:
        return self.tp + self.fn

    @property
    def errors(self) -> int:
        return self.fp + self.fn

    @property
    def precision(self) -> float | None:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float | None:
        return ratio(self.tp, self.references)

    @property
    def f1(self) -> float | None:
        precision, recall = self.precision, self.recall
        if not precision or not recall:
            return 0.0 if self.errors else None
        # Published figures come from this form; 2tp / (2tp + fp + fn) can differ in the last digit.
        return 2 * precision * recall / (precision + recall)

    def to_dict(self) -> dict[str, float | None]:
        return {**self._asdict(), "precision": self.precision, "recall": self.recall, "f1": self.f1}


class Share(NamedTuple):
    """A ratio that keeps its terms, so that a reader can see how much it rests on."""

    part: float
    whole: int

    @property
    def value(self) -> float | None:
        return ratio(self.part, self.whole)

    def to_dict(self) -> dict[str, float | None]:
        return {"value": self.value, "of": self.whole}

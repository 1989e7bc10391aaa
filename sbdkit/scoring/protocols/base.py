"""What every scoring protocol offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import ClassVar

from sbdkit.core.transitions import Transition
from sbdkit.scoring.counts import ALL, GRADUAL, SHARP, Share
from sbdkit.scoring.matching import Matching, Rows, sharp_and_gradual


@dataclass(frozen=True)
class Protocol(ABC):
    """A rule for matching detections to references. Its fields are its settings."""

    name: ClassVar[str]
    summary: ClassVar[str]
    classes: ClassVar[tuple[str, ...]] = (SHARP, GRADUAL, ALL)

    @property
    def settings(self) -> dict[str, int]:
        return asdict(self)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in self.settings.items())
        return f"{self.name} ({settings})" if settings else self.name

    @property
    def reach(self) -> int:
        """Rows with a wider gap than this between them never affect each other. Curves rely on it."""
        return 0

    @abstractmethod
    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        """One video's matching for each class. Without an "all", that is the sum of the others."""

    def own_measures(self, matchings: Mapping[str, Matching]) -> dict[str, Share]:
        """Figures that only this protocol defines, from the matchings of all videos together."""
        return {}

    def judge(
        self, references: Rows, detections: Rows, is_ignored: Callable[[Transition], bool] | None
    ) -> dict[str, Matching]:
        """`match`, plus the rules that hold under every protocol."""
        matchings = self.match(references, detections)
        if is_ignored:
            for matching in matchings.values():
                matching.excuse(is_ignored)
        if ALL not in matchings:
            matchings[ALL] = Matching.join(matchings.values())
        return matchings


def per_class_and_pooled(
    match: Callable[[Rows, Rows], Matching], references: Rows, detections: Rows
) -> dict[str, Matching]:
    """Match within each class, then once more with kinds ignored."""
    sharp, gradual = map(match, sharp_and_gradual(references), sharp_and_gradual(detections))
    return {SHARP: sharp, GRADUAL: gradual, ALL: match(references, detections)}

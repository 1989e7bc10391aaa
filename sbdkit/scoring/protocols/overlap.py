"""The DeepSBD paper's rule."""

from dataclasses import dataclass

from sbdkit.scoring.matching import Matching, Rows, match_in_order
from sbdkit.scoring.protocols.base import Protocol, per_class_and_pooled


@dataclass(frozen=True)
class Overlap(Protocol):
    name = "overlap"
    summary = "The DeepSBD paper's rule: one shared frame, within a class, one to one. “All” ignores kinds."

    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        return per_class_and_pooled(match_in_order, references, detections)

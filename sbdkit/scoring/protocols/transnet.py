"""The rule of TransNetV2's evaluation, which AutoShot uses too."""

from dataclasses import dataclass

from sbdkit.scoring.counts import ALL
from sbdkit.scoring.matching import Matching, Rows, match_in_order
from sbdkit.scoring.protocols.base import Protocol


@dataclass(frozen=True)
class TransNet(Protocol):
    name = "transnet"
    summary = "TransNetV2's rule: a few frames of tolerance, no classes, one to one."
    classes = (ALL,)

    tolerance: int = 2

    @property
    def reach(self) -> int:
        return self.tolerance

    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        # Cuts one frame apart already share a frame, so the slack is one less than the tolerance.
        return {ALL: match_in_order(references, detections, slack=self.tolerance - 1)}

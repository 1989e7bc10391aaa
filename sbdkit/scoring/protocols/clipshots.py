"""The rule of ClipShots' evaluation script."""

from dataclasses import dataclass

from sbdkit.scoring.matching import Matching, Rows, match_in_order
from sbdkit.scoring.protocols.base import Protocol, per_class_and_pooled


@dataclass(frozen=True)
class ClipShots(Protocol):
    name = "clipshots"
    summary = (
        "ClipShots' rule: one shared frame, and a detection may hit several references, "
        "so precision can exceed 1. “All” ignores kinds."
    )

    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        return per_class_and_pooled(_match_without_using_up, references, detections)


def _match_without_using_up(references: Rows, detections: Rows) -> Matching:
    """One to one first, so that no good detection is listed as false. What is left may share a finder."""
    matching = match_in_order(references, detections)
    left_over, matching.misses = matching.misses, []
    finders = matching.finders.copy()
    position = 0
    for reference in left_over:
        while position < len(finders) and finders[position].post_frame < reference.pre_frame:
            position += 1
        if position < len(finders) and finders[position].pre_frame <= reference.post_frame:
            matching.add_hit(reference, finders[position])
            matching.reused.append(finders[position])
        else:
            matching.misses.append(reference)
    return matching

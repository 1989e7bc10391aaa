"""The rule of NIST's scorer for the TRECVID shot boundary task."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

from sbdkit.core.transitions import MAX_SHORT_GRADUAL, Transition
from sbdkit.scoring.counts import GRADUAL, SHARP, Share
from sbdkit.scoring.matching import Matching, Rows
from sbdkit.scoring.protocols.base import Protocol

CUT_SLACK = 5


@dataclass(frozen=True)
class Trecvid(Protocol):
    name = "trecvid"
    summary = (
        "NIST's rule: 5 frames of slack for cuts, short graduals count as cuts, one to one. "
        "“All” is the sum of the two classes."
    )

    short_gradual: int = MAX_SHORT_GRADUAL

    @property
    def reach(self) -> int:
        return CUT_SLACK

    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        sharp, gradual = map(self._match_class, self._classes(references), self._classes(detections))
        return {SHARP: sharp, GRADUAL: gradual}

    def own_measures(self, matchings: Mapping[str, Matching]) -> dict[str, Share]:
        graduals = matchings[GRADUAL]
        shared = sum(_shared(_frames(reference), _frames(finder)) for reference, finder in graduals.pairs)
        return {
            "frame_precision": Share(shared, sum(row.length for row in graduals.finders)),
            "frame_recall": Share(shared, sum(row.length for row in graduals.found)),
        }

    def _classes(self, rows: Rows) -> tuple[Rows, Rows]:
        rows = _without_collisions(rows)
        return (
            [row for row in rows if row.length <= self.short_gradual],
            [row for row in rows if row.length > self.short_gradual],
        )

    def _match_class(self, references: Rows, detections: Rows) -> Matching:
        """Greedy: most shared frames, then fewest frames of its own, then the earlier."""
        matching = Matching()
        spans = [_frames(row) for row in detections]
        lasts = [last for _, last in spans]  # ascending, since no two rows collide
        free = [True] * len(detections)
        for reference in references:
            wanted = _frames(reference, widen=CUT_SLACK - 1)
            best, best_rank = None, (0, 0)
            for index in range(bisect_left(lasts, wanted[0]), len(spans)):
                first, last = spans[index]
                if first > wanted[1]:
                    break
                rank = (_shared(wanted, spans[index]), first - last)
                if free[index] and rank > best_rank:
                    best, best_rank = index, rank
            if best is None:
                matching.misses.append(reference)
            else:
                matching.add_hit(reference, detections[best])
                free[best] = False
        matching.false_alarms = [row for row, is_free in zip(detections, free, strict=True) if is_free]
        return matching


def _frames(row: Transition, widen: int = 0) -> tuple[int, int]:
    """The first and last frame that a transition stands for. Only cuts are widened; frame 0 never counts."""
    if row.length:
        return row.pre_frame + 1, row.post_frame - 1
    return max(1, row.pre_frame - widen), row.post_frame + widen


def _shared(one: tuple[int, int], other: tuple[int, int]) -> int:
    return min(one[1], other[1]) - max(one[0], other[0]) + 1


def _without_collisions(rows: Rows) -> Rows:
    """NIST throws out every row that overlaps another of its own list by more than an end frame."""
    kept: list[Transition] = []
    furthest = -1
    for row in rows:
        if row.pre_frame >= furthest:
            kept.append(row)
        elif kept and kept[-1].post_frame > row.pre_frame:
            kept.pop()
        furthest = max(furthest, row.post_frame)
    return kept

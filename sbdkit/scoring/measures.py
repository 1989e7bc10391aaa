"""What F1 hides: which transitions are found, and how well they are placed and named."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from sbdkit.core.transitions import MAX_SHORT_GRADUAL, Kind, Transition
from sbdkit.scoring.counts import Share
from sbdkit.scoring.matching import Matching

Key = TypeVar("Key", bound=Hashable)

NAMED_GRADUALS = (Kind.DISSOLVE, Kind.FADE, Kind.WIPE)
LENGTH_BANDS = {0: "0", 1: "1-5", 6: "6-15", 16: "16-30", 31: "31-60", 61: "61+"}
_BAND_STARTS = tuple(LENGTH_BANDS)
NOTHING = "none"  # the confusion matrix's column of misses and its row of false alarms


@dataclass(frozen=True, slots=True)
class Measures:
    """All taken from the protocol's matching for the class "all"."""

    shares: dict[str, Share]
    recall_by_kind: dict[str, Share]
    recall_by_length: dict[str, Share]
    precision_by_kind: dict[str, Share]  # by the kind that the run reports
    confusion: dict[str, dict[str, int]]  # the reference's kind, then the detection's

    def to_dict(self) -> dict[str, Any]:
        return {
            **_as_dicts(self.shares),
            "recall_by_kind": _as_dicts(self.recall_by_kind),
            "recall_by_length": _as_dicts(self.recall_by_length),
            "precision_by_kind": _as_dicts(self.precision_by_kind),
            "confusion": self.confusion,
        }


def measure(matching: Matching, own_measures: dict[str, Share]) -> Measures:
    extents = [extent_iou(reference, finder) for reference, finder in matching.pairs if _is_long(reference)]
    by_kind = _recall_by(lambda row: row.kind, matching)
    by_band = _recall_by(lambda row: bisect_right(_BAND_STARTS, row.length) - 1, matching)
    return Measures(
        shares={
            "long_gradual_recall": Share(len(extents), len(extents) + sum(map(_is_long, matching.misses))),
            "long_gradual_iou": Share(sum(extents), len(extents)),
            "gradual_iou": _mean(extent_iou(*pair) for pair in matching.pairs if pair[0].is_gradual),
            "exact_cuts": _mean(
                finder.post_frame == cut.post_frame and finder.pre_frame == cut.pre_frame
                for cut, finder in matching.pairs
                if cut.length == 0
            ),
            "right_kind": _right_kind(matching),
            **own_measures,
        },
        recall_by_kind={kind.value: by_kind[kind] for kind in Kind if kind in by_kind},
        recall_by_length={LENGTH_BANDS[_BAND_STARTS[band]]: by_band[band] for band in sorted(by_band)},
        precision_by_kind=_precision_by_kind(matching),
        confusion=_confusion(matching),
    )


def extent_iou(one: Transition, other: Transition) -> float:
    """Intersection over union of the stretches from `pre_frame` to `post_frame`; a cut is 1 long."""
    shared = min(one.post_frame, other.post_frame) - max(one.pre_frame, other.pre_frame)
    covered = max(one.post_frame, other.post_frame) - min(one.pre_frame, other.pre_frame)
    return max(shared, 0) / covered


def _is_long(row: Transition) -> bool:
    return row.length > MAX_SHORT_GRADUAL and row.is_gradual


def _mean(values: Iterable[float]) -> Share:
    listed = list(values)
    return Share(sum(listed), len(listed))


def _recall_by(key: Callable[[Transition], Key], matching: Matching) -> dict[Key, Share]:
    found, missed = Counter(map(key, matching.found)), Counter(map(key, matching.misses))
    return {group: Share(found[group], total) for group, total in (found + missed).items()}


def _precision_by_kind(matching: Matching) -> dict[str, Share]:
    """A detection that hits several references counts once."""
    real = Counter(row.kind for row in matching.finders) - Counter(row.kind for row in matching.reused)
    reported = real + Counter(row.kind for row in matching.false_alarms)
    return {kind.value: Share(real[kind], reported[kind]) for kind in Kind if kind in reported}


def _right_kind(matching: Matching) -> Share:
    """Undefined, not zero, for a run that does not tell one gradual from another."""
    if not any(row.kind in NAMED_GRADUALS for row in (*matching.finders, *matching.false_alarms)):
        return Share(0, 0)
    return _mean(finder.kind is row.kind for row, finder in matching.pairs if row.kind in NAMED_GRADUALS)


def _confusion(matching: Matching) -> dict[str, dict[str, int]]:
    cells: Counter[tuple[str, str]] = Counter((row.kind, finder.kind) for row, finder in matching.pairs)
    cells.update((row.kind, NOTHING) for row in matching.misses)
    cells.update((NOTHING, row.kind) for row in matching.false_alarms)
    kinds = [*map(str, Kind), NOTHING]
    rows = [kind for kind in kinds if any(kind == truth for truth, _ in cells)]
    columns = [kind for kind in kinds if any(kind == said for _, said in cells)]
    return {truth: {said: cells[truth, said] for said in columns} for truth in rows}


def _as_dicts(shares: dict[str, Share]) -> dict[str, dict[str, float | None]]:
    return {name: share.to_dict() for name, share in shares.items()}

"""What a protocol decides about one class of one video, and the sweeps that protocols share."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Self

from sbdkit.core.dataset import Video
from sbdkit.core.results import Detection
from sbdkit.core.transitions import GRADUAL_KINDS, Transition
from sbdkit.scoring.counts import Counts

SPLIT_WITHOUT_CUTS = "only_gradual"  # of ClipShots

Rows = Sequence[Transition]
"""Transitions of one video, in order of `pre_frame`, then `post_frame`."""


@dataclass(slots=True)
class Matching:
    """`found[i]` is a reference and `finders[i]` the detection that it was matched with."""

    found: list[Transition] = field(default_factory=list)
    finders: list[Transition] = field(default_factory=list)
    misses: list[Transition] = field(default_factory=list)
    false_alarms: list[Transition] = field(default_factory=list)
    reused: list[Transition] = field(default_factory=list)  # finders, once for each hit after their first
    excused: list[Transition] = field(default_factory=list)  # unmatched, but touching an ignore range

    @classmethod
    def join(cls, matchings: Iterable["Matching"]) -> Self:
        joined = cls()
        for matching in matchings:
            joined.found += matching.found
            joined.finders += matching.finders
            joined.misses += matching.misses
            joined.false_alarms += matching.false_alarms
            joined.reused += matching.reused
            joined.excused += matching.excused
        return joined

    @property
    def pairs(self) -> Iterator[tuple[Transition, Transition]]:
        return zip(self.found, self.finders, strict=True)

    @property
    def counts(self) -> Counts:
        """`tp + fp` is always the number of detections, even where one of them scores several hits."""
        return Counts(len(self.found), len(self.false_alarms) - len(self.reused), len(self.misses))

    def add_hit(self, reference: Transition, detection: Transition) -> None:
        self.found.append(reference)
        self.finders.append(detection)

    def excuse(self, is_ignored: Callable[[Transition], bool]) -> None:
        unmatched, self.false_alarms = self.false_alarms, []
        for row in unmatched:
            (self.excused if is_ignored(row) else self.false_alarms).append(row)


def in_order(rows: Iterable[Transition]) -> list[Transition]:
    return sorted(rows, key=lambda row: (row.pre_frame, row.post_frame))


def sharp_and_gradual(rows: Rows) -> tuple[Rows, Rows]:
    return (
        [row for row in rows if row.kind not in GRADUAL_KINDS],
        [row for row in rows if row.kind in GRADUAL_KINDS],
    )


def match_in_order(references: Rows, detections: Rows, slack: int = 0) -> Matching:
    """Each reference takes the earliest free detection whose closed range comes within `slack` of its own."""
    matching = Matching()
    position, end = 0, len(detections)
    for reference in references:
        first = reference.pre_frame - slack
        while position < end and detections[position].post_frame < first:
            matching.false_alarms.append(detections[position])
            position += 1
        if position < end and detections[position].pre_frame <= reference.post_frame + slack:
            matching.add_hit(reference, detections[position])
            position += 1
        else:
            matching.misses.append(reference)
    matching.false_alarms += detections[position:]
    return matching


def touch_test(ranges: Rows) -> Callable[[Transition], bool]:
    """Whether a transition shares a frame, ends included, with any of the ranges."""
    starts = [row.pre_frame for row in ranges]
    furthest = [-1, *accumulate((row.post_frame for row in ranges), max)]
    return lambda row: furthest[bisect_right(starts, row.post_frame)] >= row.pre_frame


@dataclass(frozen=True, slots=True)
class PairedVideo:
    """A reference video and what a run says about it."""

    video: Video
    found: Detection | None
    references: Rows
    candidates: Rows
    is_ignored: Callable[[Transition], bool] | None

    @property
    def seconds(self) -> float | None:
        """The video's length, by its labels or else by a run that reached its end."""
        if self.video.frames and self.video.rate:
            return float(self.video.frames / self.video.rate)
        return float(self.found.timeline.end) if self.found and self.found.reached_end else None

    @classmethod
    def of(cls, video: Video, found: Detection | None) -> Self:
        references, ranges = in_order(video.transitions), in_order(video.ignore_ranges)
        touches = touch_test(ranges)
        is_ignored = touches if ranges else None
        if video.split == SPLIT_WITHOUT_CUTS:  # nobody labelled its cuts, so none can be judged
            references = [row for row in references if row.is_gradual]
            is_ignored = lambda row: not row.is_gradual or touches(row)  # noqa: E731
        return cls(video, found, references, found.boundaries if found else (), is_ignored)

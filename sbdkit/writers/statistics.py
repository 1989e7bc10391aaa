"""How a film is cut: the number and length of its shots, and the kinds of transition."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.csv_text import csv_text
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind
from sbdkit.core.wording import aligned, counted, one_line
from sbdkit.writers.common import clock_time

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike

_KINDS = (Kind.SHARP, Kind.DISSOLVE, Kind.FADE, Kind.WIPE, Kind.OTHER, Kind.GRADUAL)
_MEASURES = ("duration", "mean", "median", "shortest", "longest", "per_minute")


@dataclass(frozen=True, eq=False)
class ShotStatistics:
    """Of one video or of several together. Lengths are in seconds, and add up to the duration."""

    video: str
    lengths: NDArray[np.float64] = field(repr=False)  # of each shot, in order
    kinds: Mapping[str, int]  # the number of transitions of each
    start: float = 0  # the time of the first frame examined

    @classmethod
    def of(cls, detection: Detection) -> Self:
        """A gradual is split in its middle, and a long shot stays whole whatever the maximum length."""
        rules = replace(detection.rules, gapless=True, max_length=None)
        whole = replace(detection, rows=tuple(detection.transitions), rules=rules)
        lengths = np.array([float(shot.duration) for shot in whole.shots])
        kinds = dict(Counter(row.kind.value for row in whole.transitions))
        return cls(detection.video, lengths, kinds, float(whole.shots[0].start_time))

    @classmethod
    def pooled(cls, videos: Sequence["ShotStatistics"]) -> Self:
        """Every shot counts alike, so a long film weighs more than a short one."""
        kinds: Counter[str] = Counter()
        for each in videos:
            kinds.update(each.kinds)
        lengths = np.concatenate([each.lengths for each in videos])
        return cls(f"all {counted(len(videos), 'video')}", lengths, dict(kinds))

    @property
    def shots(self) -> int:
        return len(self.lengths)

    @property
    def duration(self) -> float:
        return float(self.lengths.sum())

    @property
    def mean(self) -> float:
        return self.duration / self.shots

    @property
    def median(self) -> float:
        return float(np.median(self.lengths))

    @property
    def shortest(self) -> float:
        return float(self.lengths.min())

    @property
    def longest(self) -> float:
        return float(self.lengths.max())

    @property
    def per_minute(self) -> float:
        """Transitions a minute."""
        return 60 * sum(self.kinds.values()) / self.duration


def shot_statistics(run: "RunLike") -> list[ShotStatistics]:
    """The statistics of each video. `ShotStatistics.pooled` gives those of them all.

    Args:
        run: A `Detection`, several, or a saved run that keeps frame times, such as JSON or Parquet.
    """
    from sbdkit.datasets.loading import load_run

    return [ShotStatistics.of(each) for each in load_run(run).videos]


def statistics_table(detections: Iterable[Detection]) -> Iterator[str]:
    videos = list(map(ShotStatistics.of, detections))
    kinds = [kind for kind in _KINDS if any(kind in each.kinds for each in videos)]
    header = ("Video", "Shots", "Duration", "Mean", "Median", "Shortest", "Longest", "Per minute", *kinds)
    rows = [
        (
            one_line(each.video),
            f"{each.shots:,}",
            clock_time(each.duration),
            *(f"{getattr(each, name):.2f}" for name in _MEASURES[1:]),
            *(f"{each.kinds.get(kind, 0):,}" for kind in kinds),
        )
        for each in ([*videos, ShotStatistics.pooled(videos)] if len(videos) > 1 else videos)
    ]
    yield "\n".join([*aligned([header, *rows], left={0}), ""])


def statistics_csv(detections: Iterable[Detection]) -> Iterator[str]:
    """Without a row for all, which would count twice in a sum."""
    yield csv_text([("video", "shots", *_MEASURES, *_KINDS)])
    for each in map(ShotStatistics.of, detections):
        measures = (round(getattr(each, name), 6) for name in _MEASURES)
        yield csv_text([(each.video, each.shots, *measures, *(each.kinds.get(kind, 0) for kind in _KINDS))])

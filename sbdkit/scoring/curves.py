"""Precision against recall at every threshold, each point being what scoring at that threshold gives.

Matching anew for each distinct score would take quadratic time. But rows far apart cannot affect each
other, so a video falls into small clusters, and only a cluster's own scores change its counts. Round k
matches all clusters at once, each at its own k-th highest score; what it finds holds from that score
down to the cluster's next.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.results import Run
from sbdkit.core.transitions import Transition, cut_scores
from sbdkit.scoring.counts import Counts
from sbdkit.scoring.matching import PairedVideo, Rows
from sbdkit.scoring.protocols import Protocol

MAX_ROUNDS = 64
"""A cluster with more distinct scores than this is matched at this many of them, to keep time linear."""


class ReliabilityBin(NamedTuple):
    mean_score: float
    hit_rate: float
    candidates: int


@dataclass(frozen=True, eq=False)
class Curve:
    """Counts at each threshold, from the highest down."""

    thresholds: NDArray[np.float64]
    tp: NDArray[np.int64]
    fp: NDArray[np.int64]
    fn: NDArray[np.int64]

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.tp / np.maximum(self.tp + self.fp, 1)

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.tp / np.maximum(self.tp + self.fn, 1)

    @property
    def f1(self) -> NDArray[np.float64]:
        return 2 * self.tp / np.maximum(2 * self.tp + self.fp + self.fn, 1)

    @property
    def average_precision(self) -> float:
        """Precision, weighted by the recall that each threshold adds. Nothing is interpolated."""
        gained = np.diff(np.maximum.accumulate(self.recall), prepend=0.0)
        return float(gained @ self.precision)

    @property
    def best(self) -> tuple[float, Counts]:
        """The highest threshold that gives the best F1, and its counts."""
        at = int(self.f1.argmax())
        return float(self.thresholds[at]), Counts(int(self.tp[at]), int(self.fp[at]), int(self.fn[at]))

    def without_loops(self) -> "Curve":
        """To draw. At low thresholds, transitions cut from frame scores merge, and recall falls again."""
        kept = self.tp == np.maximum.accumulate(self.tp)
        return Curve(self.thresholds[kept], self.tp[kept], self.fp[kept], self.fn[kept])

    def thinned(self, points: int = 400) -> "Curve":
        """Enough points to draw it, the best among them."""
        evenly = np.linspace(0, len(self.thresholds) - 1, points).round().astype(np.int64)
        kept = np.union1d(evenly, self.f1.argmax())
        return Curve(self.thresholds[kept], self.tp[kept], self.fp[kept], self.fn[kept])

    def reliability(self, bins: int = 10) -> list[ReliabilityBin]:
        """For each band of scores, the share of its candidates that add a hit. Empty unless within 0 to 1."""
        if self.thresholds[0] > 1 or self.thresholds[-1] < 0:
            return []
        band = np.minimum((self.thresholds * bins).astype(np.int64), bins - 1)
        added = np.maximum(np.diff(self.tp + self.fp, prepend=0), 0)
        sizes = np.bincount(band, added, bins)
        scores = np.bincount(band, added * self.thresholds, bins)
        hits = np.bincount(band, np.diff(self.tp, prepend=0), bins).clip(0, sizes)
        return [
            ReliabilityBin(float(score / size), float(hit / size), int(size))
            for score, hit, size in zip(scores, hits, sizes, strict=True)
            if size
        ]

    @property
    def calibration_error(self) -> float | None:
        """The expected gap between a candidate's score and the hit rate of its band."""
        bins = self.reliability()
        total = sum(band.candidates for band in bins)
        gaps = sum(abs(band.hit_rate - band.mean_score) * band.candidates for band in bins)
        return gaps / total if total else None


class _Cluster(NamedTuple):
    start: int
    references: list[Transition]
    candidates: list[Transition]
    levels: list[float]  # its distinct scores, highest first, then minus infinity


@dataclass(slots=True)
class _Steps:
    """A count that changes with the threshold: each item counts from one score down to just above another."""

    begins: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)

    def at(self, thresholds: NDArray[np.float64]) -> NDArray[np.int64]:
        begins, ends = np.sort(self.begins), np.sort(self.ends)
        return np.searchsorted(ends, thresholds) - np.searchsorted(begins, thresholds)


def trace_curves(
    videos: Sequence[PairedVideo], protocol: Protocol, references: dict[str, int]
) -> dict[str, Curve]:
    """A curve for each class that has references; none unless the candidates' scores differ."""
    scores = [row.score for video in videos for row in video.candidates if row.score is not None]
    thresholds = np.unique(np.array(scores, dtype=np.float64))[::-1]
    if len(thresholds) < 2:
        return {}
    steps = {name: (_Steps(), _Steps(), _Steps()) for name in protocol.classes}
    for video in videos:
        _trace_video(video, protocol, steps)
    curves = {}
    for name, (hits, false_alarms, reused) in steps.items():
        tp, fp = hits.at(thresholds), false_alarms.at(thresholds) - reused.at(thresholds)
        changes = np.diff(tp, prepend=0).astype(bool) | np.diff(fp, prepend=0).astype(bool)
        if references[name] and changes.any():
            curves[name] = Curve(
                thresholds[changes], tp[changes], fp[changes], references[name] - tp[changes]
            )
    return curves


def _trace_video(video: PairedVideo, protocol: Protocol, steps: Mapping[str, Sequence[_Steps]]) -> None:
    clusters = list(_clusters(video.references, video.candidates, protocol.reach))
    for round_ in range(MAX_ROUNDS):
        clusters = [cluster for cluster in clusters if len(cluster.levels) > round_ + 1]
        if not clusters:
            return
        starts = [cluster.start for cluster in clusters]
        uppers = [cluster.levels[round_] for cluster in clusters]
        lowers = [cluster.levels[round_ + 1] for cluster in clusters]
        references = [row for cluster in clusters for row in cluster.references]
        detections = [
            row
            for cluster, level in zip(clusters, uppers, strict=True)
            for row in cluster.candidates
            if row.score is None or row.score >= level
        ]
        for name, matching in protocol.judge(references, detections, video.is_ignored).items():
            outcomes = (matching.found, matching.false_alarms, matching.reused)
            for count, rows in zip(steps[name], outcomes, strict=True):
                homes = [bisect_right(starts, row.pre_frame) - 1 for row in rows]
                count.begins += [uppers[home] for home in homes]
                count.ends += [lowers[home] for home in homes]


def _clusters(references: Rows, candidates: Rows, reach: int) -> Iterator[_Cluster]:
    """Chains of rows within reach of each other, for those that hold a candidate."""
    rows = [*references, *candidates]
    pre_frames = [row.pre_frame for row in rows]
    cluster, end = _Cluster(0, [], [], []), -math.inf
    for index in sorted(range(len(rows)), key=pre_frames.__getitem__):
        row = rows[index]
        if row.pre_frame > end + reach:
            if cluster.candidates:
                yield _with_levels(cluster)
            cluster = _Cluster(row.pre_frame, [], [], [])
        (cluster.references if index < len(references) else cluster.candidates).append(row)
        if row.post_frame > end:
            end = row.post_frame
    if cluster.candidates:
        yield _with_levels(cluster)


def _with_levels(cluster: _Cluster) -> _Cluster:
    levels = sorted(
        {math.inf if row.score is None else row.score for row in cluster.candidates}, reverse=True
    )
    if len(levels) > MAX_ROUNDS:
        levels = [levels[step * (len(levels) - 1) // (MAX_ROUNDS - 1)] for step in range(MAX_ROUNDS)]
    cluster.levels.extend([*levels, -math.inf])
    return cluster


# Finer at both ends, where the scores of a confident network crowd.
STEPS = np.array([0.001, 0.003, *np.arange(1, 100) / 100, 0.997, 0.999, 0.9999])
_NO_FRAMES = np.zeros(0, np.float32)


def trace_frame_curves(videos: Sequence[PairedVideo], protocol: Protocol, run: Run) -> dict[str, Curve]:
    """Score anew at fixed steps, and at the run's own threshold. Bare decisions of 0 and 1 give no curve."""
    scores = [video.found.frame_scores if video.found else _NO_FRAMES for video in videos]
    every_score = np.concatenate(scores)
    low, high = every_score.min(initial=0), every_score.max(initial=1)
    if ((every_score == low) | (every_score == high)).all():
        return {}
    steps = (float(low) + STEPS * float(high - low)).round(6)
    thresholds = np.unique(steps if run.threshold is None else [*steps, run.threshold])[::-1]
    counts = np.sum(
        [_counts(*pair, protocol, thresholds) for pair in zip(videos, scores, strict=True)], axis=0
    )
    curves = {name: Curve(thresholds, *counts[:, index].T) for index, name in enumerate(protocol.classes)}
    return {name: curve for name, curve in curves.items() if curve.tp[0] + curve.fn[0]}


def _counts(
    video: PairedVideo, scores: NDArray[np.float32], protocol: Protocol, thresholds: NDArray[np.float64]
) -> NDArray[np.int64]:
    """By threshold, then class. Thresholds that flag the same frames share one matching."""
    unflagged = np.searchsorted(np.sort(scores).astype(np.float64), thresholds)
    _, firsts, homes = np.unique(unflagged, return_index=True, return_inverse=True)
    counts = []
    for threshold in thresholds[firsts]:
        found = cut_scores(scores, threshold, video.found.first_frame if video.found else 0, weaker=False)
        matchings = protocol.judge(video.references, found, video.is_ignored)
        counts.append([matchings[name].counts for name in protocol.classes])
    return np.array(counts, dtype=np.int64)[homes]

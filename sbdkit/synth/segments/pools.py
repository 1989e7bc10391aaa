"""Pools of footage, from which windows of 16 clean frames are drawn.

A job works through one pool at a time, so each video is decoded once however much footage there is.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sbdkit.synth.plan import Rows
from sbdkit.synth.segments.rows import NOTHING, SEGMENT_FRAMES, Label
from sbdkit.synth.takes import Take

# 7.5 GB at 112×112, within the default cache. A constant, so that rows do not depend on the machine.
POOL_FRAMES = 200_000
_MIN_FRAMES = 15_000
_MIN_GROUPS = 8


class Pool:
    """Takes laid end to end, related ones together, as a line of windows."""

    def __init__(self, takes: Sequence[Take]) -> None:
        self.takes = sorted(takes, key=lambda take: (take.group, take.clip, take.first_frame))
        self._clips, self._first_frames, frames = np.array([take[:3] for take in self.takes]).T
        windows = frames - SEGMENT_FRAMES + 1
        self.windows = int(windows.sum())
        self._starts = windows.cumsum() - windows
        # A transition joins two groups; failing that two videos, or two takes of the only video.
        for related in (np.array([take.group for take in self.takes]), self._clips, self._starts):
            begins = np.r_[True, related[1:] != related[:-1]]
            if begins.sum() > 1:
                break
        self._bounds = np.r_[self._starts[begins], self.windows]

    def fill(self, rows: Rows, rng: Generator) -> None:
        """Give the rows their sources. Every window is as likely as any other."""
        old = rng.integers(self.windows, size=len(rows))
        related = np.searchsorted(self._bounds, old, side="right")
        start, stop = self._bounds[related - 1], self._bounds[related]
        new = rng.integers(self.windows - (stop - start))
        new += np.where(new >= start, stop - start, 0)
        rows["old_clip"], rows["old_frame"] = self._locate(old)
        rows["new_clip"], rows["new_frame"] = np.where(
            rows["label"] == Label.NONE, NOTHING, self._locate(new)
        )

    def _locate(self, windows: NDArray[np.int64]) -> NDArray[np.int64]:
        take = np.searchsorted(self._starts, windows, side="right") - 1
        return np.stack([self._clips[take], self._first_frames[take] + windows - self._starts[take]])


def make_pools(takes: Sequence[Take], segments: int, rng: Generator) -> list[Pool]:
    """Deal whole groups into pools of about `POOL_FRAMES`, at least two to a pool.

    Reaching a frame means decoding those before it. So that a job's time follows its own size and not the
    source's, it takes a random sample of the groups: as much footage as its segments could show.
    """
    by_group = defaultdict(list)
    for take in takes:
        by_group[take.group].append(take)
    groups = [by_group[name] for name in sorted(by_group)]
    groups = [groups[index] for index in rng.permutation(len(groups))]
    totals = np.cumsum([sum(take.frames for take in group) for group in groups])
    enough = int(np.searchsorted(totals, max(_MIN_FRAMES, 2 * SEGMENT_FRAMES * segments))) + 1
    kept = min(max(enough, _MIN_GROUPS), len(groups))
    count = min(-(-int(totals[kept - 1]) // POOL_FRAMES), max(1, kept // 2))
    hands = np.array_split(np.arange(kept), count)
    return [Pool([take for index in hand for take in groups[index]]) for hand in hands]

"""Decoding just the frames that segments show, ahead of rendering them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, SbdkitError
from sbdkit.core.progress import Progress
from sbdkit.parallel import WorkerError, map_items
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.plan import Rows
from sbdkit.synth.segments.pools import Pool
from sbdkit.synth.segments.rows import NOTHING, SEGMENT_FRAMES, Segments
from sbdkit.synth.sources import is_readable, warn_unreadable

Numbers = NDArray[np.intp]
_CACHE_SHARE = 0.9  # the cache starts to evict a little below its limit


class Prefetcher:
    """Where a video proves unreadable, the rows that use it are given other sources, in place."""

    def __init__(self, segments: Segments, workers: int | None, progress: Progress) -> None:
        self.cache = FootageCache(segments.paths, segments.size)
        self._segments = segments
        self._workers = workers
        self._progress = progress
        self._unreadable: set[int] = set()

    def rounds(self, numbers: Numbers) -> Iterator[Numbers]:
        """The rows in runs whose frames fit in the cache together: whole pools, if it is large enough."""
        budget = int(_CACHE_SHARE * self.cache.limit_bytes)
        batch, total = numbers[:0], 0
        for pool in self._by_pool(numbers):
            needed = self.bytes_needed(pool)
            if len(batch) and total + needed > budget:
                yield batch
                batch, total = numbers[:0], 0
            if needed > budget:
                most = max(1, budget // (2 * SEGMENT_FRAMES * self.cache.frame_bytes))
                yield from np.split(pool, range(most, len(pool), most))
            else:
                batch, total = np.r_[batch, pool], total + needed
        if len(batch):
            yield batch

    def bytes_needed(self, numbers: Numbers) -> int:
        needs = _frames_shown(self._segments.rows, numbers)
        return sum(len(frames) for _, frames in needs) * self.cache.frame_bytes

    def fetch(self, numbers: Numbers) -> bool:
        """Put the frames of these rows in the cache, and tell whether any row had to change."""
        cache, changed = self.cache, False
        while len(numbers):
            needs = list(_frames_shown(self._segments.rows, numbers))
            outcomes = map_items(lambda need: cache.prefetch(*need), needs, workers=self._workers)
            for done, outcome in enumerate(outcomes, 1):
                clip, _ = needs[outcome.index]
                if isinstance(outcome.error, WorkerError):  # a full disk is no reason to drop a video
                    raise InputError(cache.paths[clip], f"could not be cached: {outcome.error}")
                if outcome.error:
                    warn_unreadable(outcome.error)
                    self._unreadable.add(clip)
                self._progress("Decoding footage", done, len(needs))
            numbers = self._replace_unreadable(numbers)
            changed |= len(numbers) > 0
        return changed

    def probe(self) -> None:
        """Without decoding, at least make sure that every video in use opens."""
        rows, opened = self._segments.rows, set[int]()
        while clips := set(self._segments.clips()) - opened:
            for done, clip in enumerate(sorted(clips), 1):
                if not is_readable(self._segments.videos[clip]):
                    self._unreadable.add(clip)
                self._progress("Checking footage", done, len(clips))
            opened |= clips
            self._replace_unreadable(np.arange(len(rows)))

    def _by_pool(self, numbers: Numbers) -> list[Numbers]:
        pools = self._segments.rows["pool"][numbers]
        return np.split(numbers, np.flatnonzero(np.diff(pools)) + 1) if len(numbers) else []

    def _replace_unreadable(self, numbers: Numbers) -> Numbers:
        segments, bad = self._segments, sorted(self._unreadable)
        rows = segments.rows
        numbers = numbers[np.isin(rows["old_clip"][numbers], bad) | np.isin(rows["new_clip"][numbers], bad)]
        for part in self._by_pool(numbers):
            redrawn = rows[part]
            pool = int(redrawn["pool"][0])
            takes = segments.pools[pool] if segments.pools else ()
            takes = tuple(take for take in takes if take.clip not in self._unreadable)
            if len({take.clip for take in takes}) < 2:
                raise SbdkitError("too little footage is left without the videos that cannot be read")
            Pool(takes).fill(redrawn, np.random.default_rng([segments.seed, pool, part[0]]))
            rows[part] = redrawn
        return numbers


def _frames_shown(rows: Rows, numbers: Numbers) -> Iterator[tuple[int, Numbers]]:
    """For each video, the frames that these rows show: the old shot's up to `post_frame`, then the new's."""
    old, new = rows["old_frame"][numbers], rows["new_frame"][numbers]
    clips = np.r_[rows["old_clip"][numbers], rows["new_clip"][numbers]]
    starts = np.r_[old, new + rows["pre_frame"][numbers] + 1]
    stops = np.r_[old + rows["post_frame"][numbers], new + SEGMENT_FRAMES]
    order = np.argsort(clips, kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(clips[order])) + 1):
        if (clip := int(clips[part[0]])) != NOTHING:
            opened = np.bincount(starts[part], minlength=stops[part].max() + 1) - np.bincount(stops[part])
            yield clip, np.flatnonzero(opened.cumsum())

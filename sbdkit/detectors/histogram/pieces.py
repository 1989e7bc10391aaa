"""Choosing candidates cheaply, from the brightness of a few frames: most of a video needs no closer look."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sbdkit.detectors.blocks import Block
from sbdkit.detectors.histogram.settings import HistogramSettings

PIECE_STEP = 20  # pieces of 21 frames, which share their ends
NEIGHBOURS = 10
BISECTIONS = 2


class PieceFilter:
    """One per video. A stream has no whole-video mean, so this keeps the mean so far."""

    def __init__(self, settings: HistogramSettings) -> None:
        self._settings = settings
        self._distances_so_far = 0.0
        self._pieces_so_far = 0

    def candidates(self, block: Block) -> Iterator[tuple[int, int]]:
        """The first and last frame of each stretch that may hold a transition."""
        luma = block.measures["luma"]
        firsts = np.arange(0, len(luma) - 1, PIECE_STEP)
        if not len(firsts):
            return
        lasts = np.minimum(firsts + PIECE_STEP, len(luma) - 1)
        distances = _distance(luma[firsts], luma[lasts])
        own = distances[(firsts >= block.own.start) & (firsts < block.own.stop)]
        self._distances_so_far += own.sum()
        self._pieces_so_far += len(own)
        for piece in np.flatnonzero(distances > self._thresholds(distances)):
            yield self._bisect(luma, int(firsts[piece]), int(lasts[piece]))

    def _thresholds(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        padded = np.pad(distances, (NEIGHBOURS // 2, NEIGHBOURS // 2 - 1), mode="reflect")
        around = np.lib.stride_tricks.sliding_window_view(padded, NEIGHBOURS)
        local_mean = around.mean(axis=1) + 1e-3
        video_mean = self._distances_so_far / self._pieces_so_far + 1e-3
        spread = (1 + np.log(video_mean / local_mean)) * around.std(axis=1)
        return self._settings.piece_mean * local_mean + self._settings.piece_deviation * spread

    def _bisect(self, luma: NDArray[np.uint8], first: int, last: int) -> tuple[int, int]:
        for _ in range(BISECTIONS):
            middle = (first + last) // 2
            early, late = _distance(luma[[first, middle]], luma[[middle, last]])
            if early > self._settings.half_ratio * late:
                last = middle
            elif late > self._settings.half_ratio * early:
                first = middle
            else:
                break
        return first, last


def _distance(these: NDArray[np.uint8], those: NDArray[np.uint8]) -> NDArray[np.float64]:
    return np.abs(these.astype(np.int16) - those).mean(axis=(1, 2))

"""Deciding soon, for a feed. Four times a second, the network looks at the video as if it ended there.

In a file, a frame is judged with more than three seconds of what follows it. Here it gets about one and a
half, and a decision stands once it has been given.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.fast.borders import OPENING_FRAMES, Borders
from sbdkit.detectors.fast.decisions import LONGEST_GRADUAL, find_candidates, gap_probabilities
from sbdkit.detectors.fast.pacing import Pacer
from sbdkit.detectors.fast.settings import ModelSettings
from sbdkit.video.frames import FrameBatch, Pixels

Stage = Callable[[NDArray[Any]], NDArray[Any]]

# In seconds of video. A transition is due by the deadline after its end, and one that only then takes shape
# may come one look later. What is left of two seconds is for the frames that a decoder holds back.
_DEADLINE = 1.5
_LOOK_INTERVAL = 0.24
_MAX_EXPECTED_INTERVAL = 1.0
_MAX_UNSEEN, _MAX_UNDUE = 32, 400  # frames, whatever the timestamps claim


class _Tail:
    """The latest logits of a growing video. A look works out again all that new frames can change."""

    def __init__(self, encoder: Stage, head: Stage, settings: ModelSettings) -> None:
        self._stages = encoder, head
        self._reaches = settings.architecture.encoder_reach, settings.architecture.head_reach
        self._opening: list[Pixels] = []
        self._borders: Borders | None = None
        self._layers: list[NDArray[Any]] = []  # frames, codes and logits, all up to the latest frame
        self.count = 0

    def look(self, frames: list[Pixels]) -> NDArray[Any]:
        if self.count < OPENING_FRAMES:  # the borders are still in doubt, and others mean a new start
            self._opening += frames
            borders = Borders(np.array(self._opening))
            if not self._borders or borders.found != self._borders.found:
                frames, self._borders, self._layers, self.count = self._opening, borders, [], 0
        assert self._borders
        self.count += len(frames)
        fresh, layers = self._borders.remove(np.array(frames)), []
        for depth, reach in enumerate([*self._reaches, None]):
            older = self._layers[depth] if self._layers else fresh[:0]
            kept = len(older) + len(frames) - len(fresh)
            whole = np.concatenate([older[:kept], fresh])
            layers.append(whole[-2 * sum(self._reaches) - LONGEST_GRADUAL * (reach is None) :])
            if reach is not None:
                fresh = self._stages[depth](whole[-len(fresh) - 2 * reach :])[-len(fresh) - reach :]
        self._layers = layers
        return whole


class LiveScan:
    """One pass over one feed. Nothing in it grows with the feed's length."""

    def __init__(self, encoder: Stage, head: Stage, settings: ModelSettings, threshold: float) -> None:
        self._tail = _Tail(encoder, head, settings)
        self._calibration = settings.calibration
        self._threshold = threshold
        self._pacer = Pacer()
        self._logits = np.zeros(0, np.float32)
        self._scored = self._reached = 0  # in the network's frames
        self._last_passed = False

    def __call__(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        unseen: list[Pixels] = []
        undue: deque[tuple[float, int]] = deque()
        dues = deque([0, 0, 0], maxlen=3)  # at the latest looks: the first frame that was not yet due
        looked = 0.0
        for batch in batches:
            for index, seconds, pixels in zip(
                batch.indices.tolist(), batch.seconds.tolist(), batch.pixels, strict=True
            ):
                unseen += self._pacer.offer(index, seconds, pixels)
                undue.append((seconds, index))
                if len(unseen) >= (1 if seconds - looked > _LOOK_INTERVAL - 1e-6 else _MAX_UNSEEN):
                    next_look = seconds + min(seconds - looked, _MAX_EXPECTED_INTERVAL)
                    while undue[0][0] < next_look - _DEADLINE or len(undue) > _MAX_UNDUE:
                        undue.popleft()
                    dues.append(undue[0][1])
                    yield self._decide(unseen, dues[0], dues[-1])
                    unseen, looked = [], seconds
        if undue:
            yield self._decide(unseen + self._pacer.finish(), dues[1], None)

    def _decide(self, unseen: list[Pixels], first_frame: int, stop_frame: int | None) -> Findings:
        """The candidates that end within these frames of the video, and the scores up to there."""
        logits = self._logits = self._tail.look(unseen) if unseen else self._logits
        first = self._tail.count - len(logits)
        stop = self._tail.count if stop_frame is None else self._pacer.count_before(stop_frame)
        candidates = []
        for found in find_candidates(logits):
            pre, post = first + found.pre_frame, first + found.post_frame
            if post >= stop or post <= self._reached:
                continue
            # The start of a long gradual can look like a weak candidate of its own, which must not hide it.
            placed = self._placed(found._replace(pre_frame=max(pre, self._reached), post_frame=post))
            if (
                placed
                and placed.post_frame >= first_frame
                and (pre >= self._reached or not self._last_passed)
            ):
                candidates.append(placed)
                self._reached, self._last_passed = post, placed.passes(self._threshold)
        scored = max(self._scored, stop if stop_frame is None else stop - 1)
        scores = gap_probabilities(logits)[self._scored - first : scored - first]
        findings = Findings(candidates, self._pacer.spread(scores, self._scored))
        self._scored = scored
        self._pacer.forget(first)
        return findings

    def _placed(self, found: Transition) -> Transition | None:
        placed = self._pacer.place(found)
        return placed and self._calibration(placed)

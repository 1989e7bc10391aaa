"""One time scale for most frame rates, by leaving frames out or repeating them.

From 1⅓ to 252 frames a second, the network sees from 8 to 42. Below that it sees each frame six times, and
above that every sixth frame.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.video.frames import FrameBatch

_SHORTEST_STEP_SECONDS = 1 / 42
_LONGEST_STEP_FRAMES = 6  # whatever the timestamps claim
_HELD_RATE = 12  # a frame that is shown for long is repeated at this rate, so that it looks like a still shot
_MAX_COPIES = 6


class Pacer:
    """Leaves frames out or repeats them, and remembers enough to put results back on exact frames."""

    def __init__(self) -> None:
        self._kept = array("i")
        # For each kept frame: how far back lies the frame that changed most, since the kept one before
        self._sharpest = array("B")
        self._forgotten = 0  # kept frames, before those two arrays
        self._kept_seconds = -np.inf
        self._copies = 1
        self._held: list[tuple[int, NDArray[np.uint8]]] = []  # the last kept frame and those left out since

    def pace(self, batches: Iterable[FrameBatch]) -> Iterator[NDArray[np.uint8]]:
        for batch in batches:
            frames = zip(batch.indices.tolist(), batch.seconds.tolist(), batch.pixels, strict=True)
            if shown := [picture for frame in frames for picture in self.offer(*frame)]:
                yield np.array(shown)
        if shown := self.finish():
            yield np.array(shown)

    def finish(self) -> list[NDArray[np.uint8]]:
        """What the network still sees once the video has ended."""
        if len(self._held) > 1:
            self._keep_last()
            return [self._held[0][1]]
        return self._repeat_last()  # its own length is unknown, so it takes that of the one before

    def offer(self, index: int, seconds: float, pixels: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
        """What the network sees next, now that this frame has come."""
        # Only a kept frame is repeated: after one that was left out, the next kept one stands for both.
        lasted = seconds - self._kept_seconds if len(self._held) == 1 else 0
        self._copies = min(round(lasted * _HELD_RATE), _MAX_COPIES)
        copies = self._repeat_last()
        self._held.append((index, pixels))
        if seconds - self._kept_seconds < _SHORTEST_STEP_SECONDS and len(self._held) <= _LONGEST_STEP_FRAMES:
            return []
        self._kept_seconds = seconds
        self._keep_last()
        return [*copies, pixels]

    def _repeat_last(self) -> list[NDArray[np.uint8]]:
        copies = self._held[:1] * (self._copies - 1)
        self._kept.extend(index for index, _ in copies)
        self._sharpest.extend(0 for _ in copies)
        return [pixels for _, pixels in copies]

    def _keep_last(self) -> None:
        sharpest = -1
        if len(self._held) > 2:
            pictures = np.array([pixels for _, pixels in self._held], np.int16)
            sharpest = 1 + int(np.abs(pictures[1:] - pictures[:-1]).sum((1, 2, 3)).argmax())
        self._sharpest.append(self._held[-1][0] - self._held[sharpest][0])
        self._kept.append(self._held[-1][0])
        del self._held[:-1]

    def place(self, found: Transition) -> Transition | None:
        """The video's own frames for a transition between kept ones. None between copies of one frame."""
        pre, post = (self._kept[frame - self._forgotten] for frame in (found.pre_frame, found.post_frame))
        if pre == post:
            return None
        if found.kind is Kind.SHARP or post == pre + 1:
            post -= self._sharpest[found.post_frame - self._forgotten]
            return found._replace(kind=Kind.SHARP, pre_frame=post - 1, post_frame=post)
        return found._replace(pre_frame=pre, post_frame=post)

    def spread(self, scores: NDArray[np.float64], first: int) -> NDArray[np.float32]:
        """A score for every frame, from those of the kept frames from `first` on."""
        first -= self._forgotten
        kept = self._kept[first : first + len(scores) + 1]
        return np.repeat(scores, np.diff(kept, append=kept[-1] + 1)[: len(scores)]).astype(np.float32)

    def count_before(self, index: int) -> int:
        """How many frames the network has seen before this one of the video."""
        return self._forgotten + bisect_left(self._kept, index)

    def forget(self, stop: int) -> None:
        """Nothing more will be asked about the kept frames before this one."""
        del self._kept[: stop - self._forgotten], self._sharpest[: stop - self._forgotten]
        self._forgotten = stop

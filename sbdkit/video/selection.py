"""Which frames a caller wants, worked out before they are decoded."""

from collections.abc import Callable
from itertools import count

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.core.lengths import Length
from sbdkit.video.frames import Picture
from sbdkit.video.source import Convert
from sbdkit.video.timeline import Clock


class Selection:
    """The frames from `start` on, and of those, if given, only `indices`. It needs a clock of its own."""

    def __init__(self, clock: Clock, start: Length, indices: set[int] | None = None) -> None:
        self._clock = clock
        self._first_index, self._first_tick = clock.position(start)
        self._indices = indices
        self._frames_seen = 0

    def among(self, frames: list[Picture]) -> set[int | None]:
        """The timestamps wanted among the video's next frames."""
        wanted = set()
        for index, frame in enumerate(frames, self._frames_seen):
            if self._clock.add(frame.timestamp, frame.duration) >= self._first_tick and self._has(index):
                wanted.add(frame.timestamp)
        self._frames_seen += len(frames)
        del self._clock.ticks[:-1]  # the reader's own clock keeps them
        return wanted

    def sparing(self, scale: Callable[[VideoFrame], NDArray[np.uint8]], next_index: int) -> Convert:
        """Scales no frame whose index alone rules it out."""
        indices = count(next_index)
        return lambda frame: scale(frame) if self._has(next(indices)) else None

    def _has(self, index: int) -> bool:
        return index >= self._first_index and (self._indices is None or index in self._indices)

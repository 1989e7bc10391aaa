"""The exact time of every frame."""

import math
from fractions import Fraction

import numpy as np

from sbdkit.core.media import Length
from sbdkit.core.media import Timeline as Timeline
from sbdkit.core.spool import Spool

DEFAULT_RATE = Fraction(25)  # for sources that state none


class Clock:
    """Turns timestamps, which may be missing, repeat or jump backwards, into times that always rise."""

    def __init__(self, time_base: Fraction, rate: Fraction, is_endless: bool = False) -> None:
        self.time_base = time_base
        self.ticks = Spool("q", spills=is_endless)
        self.end_tick = 0
        self._usual_duration = max(1, round(1 / (rate * time_base)))
        self._first_timestamp = 0
        self._last_timestamp: int | None = None
        self._shift = 0

    def add(self, timestamp: int | None, duration: int | None) -> int:
        """Place the next frame, and return its tick."""
        tick = self.end_tick
        if timestamp is not None:
            if self._last_timestamp is None:
                self._first_timestamp = timestamp - tick
            if self._last_timestamp is None or timestamp < self._last_timestamp:
                self._shift = tick - timestamp
            elif timestamp + self._shift > self.ticks[-1]:
                tick = timestamp + self._shift
            self._last_timestamp = timestamp
        self.ticks.extend([tick])
        self.end_tick = tick + (duration if duration and duration > 0 else self._usual_duration)
        return tick

    def time(self, frame: int) -> Fraction:
        return self.ticks[frame] * self.time_base

    def position(self, length: Length) -> tuple[int, int]:
        """The index and the tick that a frame must both reach to lie at or after this point."""
        return (int(length.amount), 0) if length.in_frames else (0, math.ceil(length.amount / self.time_base))

    def timeline(self, container_start: Fraction | None) -> Timeline:
        first = self._first_timestamp
        # Containers give their start in microseconds, which is not quite on a tick.
        start = first if container_start is None else min(first, round(container_start / self.time_base))
        ticks = np.append(self.ticks.to_numpy(), self.end_tick)
        return Timeline(ticks, self.time_base, (first - start) * self.time_base, first * self.time_base)

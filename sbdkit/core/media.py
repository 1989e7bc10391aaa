"""A picture's size, the exact time of every frame, and lengths as users type them. None needs a decoder."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import UsageError
from sbdkit.core.timecode import LABEL, Timecode

_FRAMES = re.compile(r"(\d{1,12})f")
_CLOCK = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}(?:\.\d{0,20})?|\.\d{1,20})s?")


class Size(NamedTuple):
    width: int
    height: int


@dataclass(frozen=True, slots=True, eq=False)
class Timeline:
    """When each frame is shown, in seconds since the first frame. Its length is the number of frames."""

    ticks: NDArray[np.int64] = field(repr=False)  # the start of each frame, then the end of the last
    time_base: Fraction
    offset: Fraction = Fraction(0)  # from the container's start, where players and `ffmpeg -ss` count from
    first_timestamp: Fraction = Fraction(0)  # the first frame's own, in seconds

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Timeline)
            and (self.time_base, self.offset) == (other.time_base, other.offset)
            and self.first_timestamp == other.first_timestamp
            and np.array_equal(self.ticks, other.ticks)
        )

    def __hash__(self) -> int:
        return hash((len(self), self.end))

    def __len__(self) -> int:
        return len(self.ticks) - 1

    def time(self, frame: int) -> Fraction:
        """When a frame starts. For the index after the last frame, when that one ends."""
        ticks, seconds = self.ticks.item(frame), self.time_base  # multiplying these takes twice as long
        return Fraction(ticks * seconds.numerator, seconds.denominator)

    @property
    def end(self) -> Fraction:
        return self.time(len(self))

    @property
    def seconds(self) -> NDArray[np.float64]:
        """The start of each frame, rounded."""
        return self.ticks[:-1].astype(np.float64) * float(self.time_base)

    @property
    def durations(self) -> NDArray[np.int64]:
        """Of each frame, in ticks."""
        return np.diff(self.ticks)

    @property
    def usual_rate(self) -> Fraction:
        """From the median time between frames."""
        return 1 / (Fraction(np.median(self.durations)) * self.time_base)

    def frame_at(self, time: Fraction | float) -> int:
        """The frame on screen at this time; outside the video, the nearest one."""
        tick = math.floor(Fraction(time) / self.time_base)
        return max(0, int(np.searchsorted(self.ticks[:-1], tick, side="right")) - 1)


class Length(NamedTuple):
    amount: Fraction
    in_frames: bool = False  # or else in seconds
    label: str | None = None  # a timecode. Until a video settles it, `amount` only says whether it is zero

    def __str__(self) -> str:
        return self.label or (f"{self.amount}f" if self.in_frames else f"{float(self.amount):g}")

    def at_rate(self, rate: Fraction) -> "Length":
        """A timecode as a number of frames. Other lengths stay as they are."""
        if not self.label:
            return self
        with self._checked():
            return Length(Fraction(Timecode.of(self.label, rate).start), in_frames=True)

    def in_video(self, timecode: str | None, rate: Fraction) -> "Length":
        """A timecode as a time in the video that starts at this one. Other lengths stay as they are."""
        if not self.label:
            return self
        with self._checked():
            own = Timecode.of(timecode, rate)
            if (frames := (own.count(self.label) - own.start) % own.day) > own.day // 2:
                raise ValueError(f"it lies before the video's first frame, {own.label(own.start)}")
        # Half a frame early, since timestamps are rounded either way.
        return Length(max(Fraction(0), frames - Fraction(1, 2)) / rate)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise UsageError(f"the timecode {self.label} cannot be used: {error}") from None


LengthLike = Length | Fraction | float | str


def parse_length(value: LengthLike, *, timecode: bool = False) -> Length:
    """Numbers are seconds. Text may also be `1.5s`, `01:30`, `00:01:30.5`, or `15f` for frames.

    With `timecode`, also `00:01:30:12`, which the caller must settle with `at_rate` or `in_video`.
    """
    if isinstance(value, Length):
        return value
    if isinstance(value, Fraction) and value >= 0:
        return Length(value)
    text = (f"{value:.9f}" if isinstance(value, float) else str(value)).strip().lower()
    if frames := _FRAMES.fullmatch(text):
        return Length(Fraction(frames[1]), in_frames=True)
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (Fraction(part) for part in clock.groups("0"))
        return Length(3600 * hours + 60 * minutes + seconds)
    # `00:01:30,50` is a clock time with a decimal comma.
    if timecode and (label := LABEL.fullmatch(text)) and label[4] in ":;":
        return Length(Fraction(bool(text.strip("0:;"))), label=text)
    forms = "seconds (1.5), a clock time (00:01:30.5)" + ", a timecode (00:01:30:12)" * timecode
    raise UsageError(f"'{value}' is not a time: use {forms} or frames (15f)")

"""Lengths and positions as users type them: seconds, a clock time or a number of frames."""

import re
from fractions import Fraction
from typing import NamedTuple

from sbdkit.core.errors import UsageError

_FRAMES = re.compile(r"(\d{1,12})f")
_CLOCK = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}(?:\.\d{0,20})?|\.\d{1,20})s?")


class Length(NamedTuple):
    amount: Fraction
    in_frames: bool = False  # or else in seconds

    def __str__(self) -> str:
        return f"{self.amount}f" if self.in_frames else f"{float(self.amount):g}"


LengthLike = Length | Fraction | float | str


def parse_length(value: LengthLike) -> Length:
    """Numbers are seconds. Text may also be `1.5s`, `01:30`, `00:01:30.5`, or `15f` for frames."""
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
    raise UsageError(f"'{value}' is not a time: use seconds (1.5), a clock time (00:01:30.5) or frames (15f)")

"""SMPTE timecode: reading a label, and counting on from a source's own."""

import math
import re
from fractions import Fraction
from typing import NamedTuple, Self

LABEL = re.compile(r"([0-9]{1,2})[:;]([0-9]{2})[:;]([0-9]{2})([:;.,])([0-9]{2,3})")
NTSC = Fraction(1000, 1001)
_EDITING_RATES = [*map(Fraction, (30, 25, 24, 60, 50, 48)), *(rate * NTSC for rate in (30, 24, 60, 48))]


class Timecode(NamedTuple):
    """Labels for evenly spaced frames. `Timecode.of(text, rate).at(time)` is the label at any time."""

    rate: Fraction
    start: int = 0  # the first frame, in frames since 00:00:00:00
    drop_frame: bool = False

    @classmethod
    def of(cls, label: str | None, rate: Fraction) -> Self:
        """From the label of the first frame, or from zero without one. `ValueError` if it cannot be right."""
        if not label:
            return cls(rate)
        parts = LABEL.fullmatch(label.strip())
        counting = cls(rate, 0, parts is not None and parts[4] != ":")
        if counting.drop_frame and counting.base % 30:
            raise ValueError(f"there is no drop-frame timecode at {float(rate):g} frames a second")
        return counting._replace(start=counting.count(label))

    @property
    def base(self) -> int:
        """The labels in a second: 30 at 29.97."""
        return max(1, math.floor(self.rate + Fraction(1, 2)))

    @property
    def day(self) -> int:
        """The frames after which the labels repeat."""
        return 144 * (600 * self.base - 9 * self._dropped)

    @property
    def _dropped(self) -> int:
        """The labels that are skipped at the start of nine minutes in ten."""
        return self.base // 15 if self.drop_frame else 0

    def count(self, label: str) -> int:
        """The frames since 00:00:00:00. Its separators do not matter, since people type either kind."""
        if not (parts := LABEL.fullmatch(label.strip())):
            raise ValueError("it is not of the form HH:MM:SS:FF")
        hours, minutes, seconds, frames = map(int, parts.group(1, 2, 3, 5))
        is_skipped = seconds == 0 and minutes % 10 and frames < self._dropped
        if minutes > 59 or seconds > 59 or frames >= self.base or is_skipped:
            mode = " in drop-frame" * self.drop_frame
            raise ValueError(f"no frame has it at {float(self.rate):g} frames a second{mode}")
        minutes += 60 * hours
        return (60 * minutes + seconds) * self.base + frames - self._dropped * (minutes - minutes // 10)

    def label(self, count: int) -> str:
        base, dropped = self.base, self._dropped
        tens, rest = divmod(count % self.day, 600 * base - 9 * dropped)
        rest += dropped * max(0, (rest - dropped) // (60 * base - dropped))
        seconds, frames = divmod(600 * base * tens + rest, base)
        clock = f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
        return f"{clock}{';' if dropped else ':'}{frames:02d}"

    def count_at(self, time: Fraction) -> int:
        """Each time is rounded on its own, so errors never add up."""
        return self.start + round(time * self.rate)

    def at(self, time: Fraction) -> str:
        """The label of the frame that starts this many seconds after the first."""
        return self.label(self.count_at(time))

    def for_editing(self) -> Self:
        """EDLs and sequences have few rates: the nearest multiple or divisor of this one, as 30 for 15."""

        def misfit(candidate: Fraction) -> tuple[Fraction, Fraction]:
            ratio = max(candidate / self.rate, self.rate / candidate)
            return abs(ratio / round(ratio) - 1), ratio

        other = type(self)(min(_EDITING_RATES, key=misfit))
        other = other._replace(drop_frame=self.drop_frame and other.base % 30 == 0)
        clock, frames = re.split("[:;](?=[0-9]+$)", self.label(self.start))
        start = other.count(f"{clock}:{int(frames) * other.base // self.base:02d}")
        return other._replace(start=start)

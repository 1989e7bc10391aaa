"""Shots: the frames between two transitions."""

import math
from bisect import bisect, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple

from sbdkit.core.errors import UsageError
from sbdkit.core.media import LengthLike, parse_length
from sbdkit.core.transitions import Transition

_span = attrgetter("pre_frame", "post_frame")

Clock = Callable[[int], Fraction]
"""The time at which a frame starts. For the index after the last frame, the time at which that one ends."""


class Shot(NamedTuple):
    """Both frames belong to the shot. It ends when its last frame does."""

    first_frame: int
    last_frame: int
    start_time: Fraction
    end_time: Fraction

    @property
    def frames(self) -> int:
        return self.last_frame - self.first_frame + 1

    @property
    def duration(self) -> Fraction:
        return self.end_time - self.start_time


@dataclass(frozen=True, slots=True)
class ShotRules:
    """How transitions become shots. Lengths are seconds, or text such as `15f` for frames."""

    gapless: bool = False  # split each gradual in its middle, instead of leaving its blended frames out
    min_length: LengthLike | None = None  # a shorter shot loses the weaker of its boundaries
    max_length: LengthLike | None = None  # a longer shot is divided into nearly equal parts

    def __post_init__(self) -> None:
        shortest, longest = (
            None if each is None else parse_length(each, timecode=True)
            for each in (self.min_length, self.max_length)
        )
        if longest and longest.amount == 0:
            raise UsageError("the maximum length of a shot must be more than 0")
        if (
            shortest
            and longest
            and not (shortest.label or longest.label)
            and shortest.in_frames == longest.in_frames
            and shortest.amount > longest.amount
        ):
            raise UsageError(f"the minimum length {shortest} is above the maximum {longest}")
        object.__setattr__(self, "min_length", shortest)
        object.__setattr__(self, "max_length", longest)

    def at_rate(self, rate: Fraction) -> "ShotRules":
        """With lengths that were given as timecodes in frames."""
        lengths = (each and parse_length(each).at_rate(rate) for each in (self.min_length, self.max_length))
        return ShotRules(self.gapless, *lengths)


def keep_boundaries(
    transitions: Iterable[Transition], frames: range, clock: Clock, rules: ShotRules
) -> list[Transition]:
    """The transitions, in order, that are left when no shot may be shorter than the minimum length."""
    ordered = sorted(transitions, key=_span)
    if rules.min_length is None:
        return ordered
    shortest, position = _measure(rules.min_length, clock)
    kept: list[Transition] = []
    for transition in sorted(ordered, key=lambda row: -math.inf if row.score is None else -row.score):
        place = bisect(kept, _span(transition), key=_span)
        start = _edges(kept[place - 1], frames, rules)[1] if place else frames.start
        stop = _edges(kept[place], frames, rules)[0] if place < len(kept) else frames.stop
        old_stop, new_start = _edges(transition, frames, rules)
        # A gradual that runs over the edge of the range has no shot on that side.
        before_fits = old_stop == frames.start or position(old_stop) - position(start) >= shortest
        after_fits = new_start == frames.stop or position(stop) - position(new_start) >= shortest
        if before_fits and after_fits:
            kept.insert(place, transition)
    return kept


def find_shots(
    transitions: Iterable[Transition], frames: range, clock: Clock, rules: ShotRules
) -> list[Shot]:
    """The shots within `frames`. Without transitions there is one."""
    spans = []
    start = frames.start
    for transition in keep_boundaries(transitions, frames, clock, rules):
        old_stop, new_start = _edges(transition, frames, rules)
        spans.append(range(start, old_stop))
        start = max(start, new_start)
    spans.append(range(start, frames.stop))
    if rules.max_length is not None:
        longest, position = _measure(rules.max_length, clock)
        spans = [part for span in spans for part in _divide(span, longest, position)]
    return [Shot(span.start, span.stop - 1, clock(span.start), clock(span.stop)) for span in spans if span]


def _edges(transition: Transition, frames: range, rules: ShotRules) -> tuple[int, int]:
    """The frame after the old shot and the first frame of the new one, both moved into `frames`."""
    old_stop, new_start = transition.pre_frame + 1, transition.post_frame
    if rules.gapless:
        old_stop = new_start = (old_stop + new_start) // 2
    return min(max(old_stop, frames.start), frames.stop), min(max(new_start, frames.start), frames.stop)


def _measure(value: LengthLike, clock: Clock) -> tuple[Fraction, Clock]:
    """A length, and the position of a frame in the same unit."""
    length = parse_length(value)
    return length.amount, Fraction if length.in_frames else clock


def _divide(span: range, longest: Fraction, position: Clock) -> Iterator[range]:
    start = span.start
    while start < span.stop:
        remaining = position(span.stop) - position(start)
        share = remaining / max(1, math.ceil(remaining / longest))
        fitting = bisect_right(range(start + 1, span.stop + 1), position(start) + share, key=position)
        stop = start + max(1, fitting)
        # Always rounding down would push the spare frames into one part too many.
        if stop < span.stop and position(stop) - position(start) < share:
            stop += position(stop + 1) - position(start) <= longest
        yield range(start, stop)
        start = stop

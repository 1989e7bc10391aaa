"""Which shots become clips, and how much of each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

from sbdkit.core.errors import UsageError
from sbdkit.core.measures import FILTERS, ShotMeasures
from sbdkit.core.media import Length, LengthLike, parse_length
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot


@dataclass(frozen=True, slots=True)
class Choice:
    shortest: Length
    margin: Length
    skip: tuple[str, ...]
    max_inner_score: float | None
    crop_borders: bool

    @classmethod
    def of(
        cls,
        shortest: LengthLike | None,
        margin: LengthLike | None,
        skip: str | Iterable[str],
        max_inner_score: float | None,
        crop_borders: bool,
    ) -> Self:
        texts = [skip] if isinstance(skip, str) else skip
        names = {name.strip().lower() for text in texts for name in text.split(",")}
        if unknown := sorted(names - set(FILTERS)):
            raise UsageError(f"no kind of shot '{unknown[0]}' to skip: use {', '.join(FILTERS)}")
        if max_inner_score is not None and not 0 <= max_inner_score <= 1:
            raise UsageError(f"the highest inner score must be from 0 to 1, not {max_inner_score}")
        kinds = tuple(name for name in FILTERS if name in names)
        least, edge = (parse_length(each or 0, timecode=True) for each in (shortest, margin))
        return cls(least, edge, kinds, max_inner_score, crop_borders)

    def for_video(self, found: Detection) -> Self:
        """With lengths that were given as timecodes in frames."""
        rate = found.rate or found.timeline.usual_rate
        return replace(self, shortest=self.shortest.at_rate(rate), margin=self.margin.at_rate(rate))

    @property
    def needs_measures(self) -> bool:
        return bool(self.skip) or self.max_inner_score is not None or self.crop_borders

    def reason_to_skip(self, frames: Shot, measures: ShotMeasures | None) -> str | None:
        if (frames.frames if self.shortest.in_frames else frames.duration) < self.shortest.amount:
            return "short"
        if measures is None:
            return None
        is_impure = self.max_inner_score is not None and measures.inner_score > self.max_inner_score
        return next((name for name in self.skip if getattr(measures, name)), "impure" if is_impure else None)

    def within_margins(self, found: Detection) -> Iterator[Shot | None]:
        """What is left of each shot. Where the maximum length has divided one, no frame is lost."""
        shots, boundaries = found.shots, [row.pre_frame for row in found.transitions]
        position = Fraction if self.margin.in_frames else found.timeline.time

        def is_division(at: int) -> bool:
            if not 0 < at < len(shots):
                return False
            starts = (bisect_left(boundaries, shot.first_frame) for shot in shots[at - 1 : at + 1])
            return len(set(starts)) == 1

        for at, shot in enumerate(shots):
            edges = range(shot.first_frame, shot.last_frame + 2)
            opening, closing = (self.margin.amount * (not is_division(each)) for each in (at, at + 1))
            first = edges[0] + bisect_left(edges, position(edges[0]) + opening, key=position)
            stop = edges[0] + bisect_right(edges, position(edges[-1]) - closing, key=position) - 1
            yield Shot(first, stop - 1, *map(found.timeline.time, (first, stop))) if first < stop else None

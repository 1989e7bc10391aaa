"""The one result: a `Detection` for each video, and a `Run` of them."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.measures import (
    FRAME_MEASURES,
    FrameMeasures,
    ShotMeasures,
    measure_shots,
    without_outer_fades,
)
from sbdkit.core.media import Size, Timeline
from sbdkit.core.shots import Shot, ShotRules, find_shots, keep_boundaries
from sbdkit.core.transitions import Transition, cut_scores
from sbdkit.core.urls import Url

if TYPE_CHECKING:
    import pandas as pd

UNCUT = math.nan
"""As `cut_at`: the candidates are still to be cut from the frame scores."""
_NAME_THE_VIDEO = "name the video, and the run with --run"
_NO_TIMES = Timeline(np.zeros(1, np.int64), Fraction(1))
_VIDEO_FIELDS = [each.name for each in fields(Video)]


@dataclass(frozen=True, kw_only=True)
class Detection(Video):
    """A video whose rows are a detector's candidates, with all that decoding showed.

    Frames and times count from the video's first frame, also when only a range of it was examined.
    `transitions` and `shots` follow from the rest, so `dataclasses.replace` can try another threshold or
    other rules without decoding. A result that comes from another tool has no frame times, and so no shots.
    """

    path: Path | str | None = None  # type: ignore[assignment]  # text for a URL, None for an array
    timeline: Timeline = field(default=_NO_TIMES, repr=False)  # up to the last frame examined
    first_frame: int = 0  # the first examined
    reached_end: bool | None = None  # false if the range stopped short of the video's end
    partial: bool = field(default=False, repr=False)  # it was stopped, as by Ctrl-C, before its range's end
    display_size: Size = field(default=Size(0, 0), repr=False)  # upright, in square pixels
    timecode: str | None = field(default=None, repr=False)  # of the first frame, if the file has one
    stream_index: int | None = field(default=None, repr=False)  # among all the container's streams
    stamp: str | None = field(default=None, repr=False, compare=False)  # of the file, as a job found it
    warnings: tuple[str, ...] = ()
    frame_scores: NDArray[np.float32] = field(
        default_factory=lambda: np.zeros(0, np.float32), repr=False, compare=False
    )  # one a frame, and 0 before `first_frame`; or none
    frame_measures: FrameMeasures = field(
        default_factory=lambda: np.zeros(0, FRAME_MEASURES), repr=False, compare=False
    )  # likewise
    measures_hash: str | None = field(default=None, repr=False, compare=False)  # of what measured those
    cut_at: float | None = field(default=None, repr=False)  # if the rows were cut from those: the threshold
    detector: str | None = None
    weights_hash: str | None = field(default=None, repr=False)  # the detector's identity
    settings: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)  # of decoding
    threshold: float | None = None
    rules: ShotRules = field(default=ShotRules(), repr=False)

    def __post_init__(self) -> None:
        if self.cut_at is not None and self.threshold not in (None, self.cut_at):
            object.__setattr__(self, "rows", cut_scores(self.frame_scores, self.threshold, self.first_frame))
            object.__setattr__(self, "cut_at", self.threshold)
        if self.has_times:
            object.__setattr__(self, "frames", len(self.timeline))
            object.__setattr__(self, "rules", self.rules.at_rate(self.rate or self.timeline.usual_rate))
            object.__setattr__(self, "rows", tuple(map(self._timed, self.rows)))

    def _timed(self, row: Transition) -> Transition:
        kind, pre, post, score, _, _, origin = row
        if not 0 <= pre <= post < (self.frames or 0):
            return row
        return Transition(kind, pre, post, score, self.timeline.time(pre), self.timeline.time(post), origin)

    @property
    def video(self) -> str:
        return self.id

    @property
    def size(self) -> Size:
        """Upright, in stored pixels."""
        return Size(self.width or 0, self.height or 0)

    @property
    def has_times(self) -> bool:
        return len(self.timeline) > 0

    @property
    def frame_range(self) -> range:
        """The frames examined. A result that does not say covers any number."""
        return range(self.first_frame, len(self.timeline) or sys.maxsize)

    @property
    def source(self) -> Path | Url:
        """What to open. A URL that was read from a stored result is only text: the user has not named it."""
        if not isinstance(self.path, Path | Url):
            cause = "a stored URL is not opened" if self.path else "the result names none"
            raise InputError(self.id, f"this needs the video's file, and {cause}; {_NAME_THE_VIDEO}")
        if self.has_another_file:
            cause = "it has changed since its shots were found; detect again or, if its frames are the same,"
            raise InputError(self.path, f"{cause} {_NAME_THE_VIDEO}")
        return self.path

    @property
    def has_another_file(self) -> bool:
        """Whether its file has changed size since. Its time says nothing, since a copy has a new one."""
        if not (self.stamp and isinstance(self.path, Path) and self.path.is_file()):
            return False
        return self.stamp.partition(":")[0] != str(self.path.stat().st_size)

    @property
    def candidates(self) -> tuple[Transition, ...]:
        """The transitions, and those below the threshold."""
        return tuple(super().transitions)

    @cached_property
    def boundaries(self) -> list[Transition]:
        """The candidates that the minimum length leaves, which is the same at any threshold."""
        rules = self.rules if self.has_times else ShotRules()
        return keep_boundaries(self.candidates, self.frame_range, self.timeline.time, rules)

    @cached_property
    def transitions(self) -> list[Transition]:
        return [row for row in self.boundaries if row.passes(self.threshold)]

    @cached_property
    def shots(self) -> list[Shot]:
        if not self.has_times:
            raise InputError(self.id, f"its result lacks frame times; {_NAME_THE_VIDEO}")
        frames = clean = self.frame_range
        if self.is_measured:
            clean = without_outer_fades(self.frame_measures, frames, len(self.timeline) / self.timeline.end)
        # A fade at either end is no shot of its own, so gapless shots have the numbers of clean ones.
        opening, closing = range(frames.start, clean.start), range(clean.stop, frames.stop)
        inner = [
            row for row in self.transitions if row.pre_frame not in opening and row.post_frame not in closing
        ]
        rows, frames = (inner, frames) if self.rules.gapless else (self.transitions, clean)
        # The minimum length has had its say in `boundaries`, and must not drop more of them for a fade.
        return find_shots(rows, frames, self.timeline.time, replace(self.rules, min_length=None))

    @property
    def is_measured(self) -> bool:
        """False for a run of format 1 or of another tool, and for a detector of frames below 48×32."""
        return 0 < len(self.timeline) <= len(self.frame_measures)

    @cached_property
    def measures(self) -> list[ShotMeasures]:
        """What each of the `shots` looks like."""
        if not self.is_measured:
            raise InputError(self.id, f"its result lacks the measures of its frames; {_NAME_THE_VIDEO}")
        return self.measure(self.shots)

    def measure(self, shots: Sequence[Shot]) -> list[ShotMeasures]:
        """The same for any stretches, in order, that begin among the frames examined."""
        firsts, scores = [shot.first_frame for shot in shots], [0.0] * len(shots)
        for row in self.candidates:
            # It is inside a shot that holds a blended frame of it, or both sides of it.
            for at in range(max(0, bisect_right(firsts, row.pre_frame) - 1), len(shots)):
                if firsts[at] >= row.post_frame:
                    break
                if shots[at].last_frame > row.pre_frame:
                    scores[at] = max(scores[at], 1.0 if row.score is None else row.score)
        return measure_shots(self.frame_measures, shots, self.size, scores)

    def check_fit(self, frames: int, run: str | Path) -> None:
        """Refuse transitions that a video of this length cannot have."""
        if late := next((row for row in self.candidates if row.post_frame >= frames), None):
            cause = f"a transition ends at frame {late.post_frame}, but '{self.id}' has {frames} frames"
            raise InputError(run, cause, late.origin and late.origin.line)

    def as_labels(self) -> Video:
        """With the transitions taken for the truth."""
        passing = set(self.transitions)
        weak = {row for row in self.candidates if row not in passing}
        rows = tuple(row for row in self.rows if row not in weak)
        path = self.path if isinstance(self.path, Path) else None
        return replace(Video(**_video_fields(self)), rows=rows, path=path)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per transition."""
        table = Dataset(self.id, (Video(self.id, tuple(self.transitions)),)).to_pandas()
        for side in ("pre_time", "post_time"):
            table[side] = np.array([getattr(row, side) for row in self.transitions], float)
        return table.drop(columns="problem")


def _video_fields(video: Video) -> dict[str, Any]:
    return {name: getattr(video, name) for name in _VIDEO_FIELDS}


@dataclass(frozen=True, init=False)
class Run(Dataset):
    """One detector's results. Its provenance is what they all share, and goes to each of them if given."""

    videos: tuple[Detection, ...] = field(repr=False)

    def __init__(
        self,
        name: str,
        videos: Iterable[Video],
        detector: str | None = None,
        weights_hash: str | None = None,
        threshold: float | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        made = {"detector": detector, "weights_hash": weights_hash, "threshold": threshold}
        given: dict[str, Any] = {key: value for key, value in made.items() if value is not None}
        given |= {"settings": settings} if settings else {}

        def detection(video: Video) -> Detection:
            if isinstance(video, Detection):
                return replace(video, **given) if given else video
            return Detection(**_video_fields(video), **given)

        super().__init__(name, tuple(map(detection, videos)))

    def _shared(self, name: str) -> Any:
        values = {getattr(video, name) for video in self.videos}
        return values.pop() if len(values) == 1 else None

    @property
    def detector(self) -> str | None:
        return self._shared("detector")

    @property
    def weights_hash(self) -> str | None:
        return self._shared("weights_hash")

    @property
    def threshold(self) -> float | None:
        return self._shared("threshold")

    def as_labels(self) -> Dataset:
        return Dataset(self.name, tuple(video.as_labels() for video in self.videos))

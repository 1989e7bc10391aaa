"""Datasets: videos, each with its transitions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from sbdkit.core.optional import require
from sbdkit.core.transitions import Kind, Transition

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True)
class Video:
    """One video and every row known for it, in order of frame."""

    id: str
    rows: tuple[Transition, ...] = field(default=(), repr=False)
    path: Path | None = None
    frames: int | None = None
    rate: Fraction | None = None
    width: int | None = None
    height: int | None = None
    split: str | None = None
    group: str | None = None
    category: str | None = None
    labelled: bool = True
    labelled_by: str | None = None
    extra: Mapping[str, str] = field(
        default_factory=dict, repr=False, hash=False
    )  # the source's other columns

    @property
    def transitions(self) -> list[Transition]:
        """The sound transitions: neither ignore ranges nor rows with a problem."""
        return [row for row in self.rows if row.kind is not Kind.IGNORE and not row.problem]

    @property
    def is_held_out(self) -> bool:
        """Marked with any split but training, so that nothing may learn from it."""
        return not (self.split or "train").casefold().startswith("train")

    @property
    def ignore_ranges(self) -> list[Transition]:
        return [row for row in self.rows if row.kind is Kind.IGNORE and not row.problem]


@dataclass(frozen=True, slots=True)
class Dataset:
    """Videos with reference labels, or without any where `Video.labelled` is false."""

    name: str
    videos: tuple[Video, ...] = field(repr=False)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per transition, flagged rows and ignore ranges included."""
        require("pandas")
        import pandas as pd

        return pd.DataFrame(
            [
                (video.id, row.kind.value, row.pre_frame, row.post_frame, row.score, row.problem)
                for video in self.videos
                for row in video.rows
            ],
            columns=["video", "kind", "pre_frame", "post_frame", "score", "problem"],
        )

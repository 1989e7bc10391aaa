"""What a reader offers, and the conversions that several share."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import warn
from sbdkit.core.transitions import Origin, Transition, kind_of_span

format_option = ContextVar("format_option", default="sbdkit ingest --format")
"""The option that names the format of what is being read, for advice in messages."""


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path, str], object]
    """Given the path without `.gz` and the start of its text: true if the file is in this format."""
    read: Callable[[Path], Dataset]
    is_output: bool = False
    """Written by detectors, so not taken for labels when it lies in a folder of videos."""
    named_after_video: bool = False
    """The file's name is all that identifies its video, so its subfolder is part of the id."""
    window_level: bool = False
    """A sharp transition may be wider than a cut."""
    merge: Callable[[list[Video]], list[Video]] | None = None
    """Joins the rows of a video that several files may list."""


class Pair(NamedTuple):
    """A row of two frame numbers."""

    first: int
    second: int
    line: int


def as_transitions(pairs: Iterable[Pair], path: Path, label: str | None = None) -> tuple[Transition, ...]:
    file = path.name
    return tuple(
        Transition(kind_of_span(pre, post), pre, post, None, None, None, Origin(label, file, line))
        for pre, post, line in pairs
    )


def between_shots(shots: list[Pair], path: Path) -> tuple[Transition, ...]:
    """The joins of shots given by their first and last frames. Each has the line of the later shot."""
    for first, last, line in shots:
        if last < first:
            warn(
                f"{path.name}, line {line}: the shot {first} to {last} ends before it starts; "
                "the transitions on either side are kept"
            )
    # Shots listed out of order are sorted, unless any is faulty: a mistyped number must not move its shot.
    by_start = sorted(shots)
    if all(old.first <= old.second < new.first for old, new in pairwise(by_start)):
        shots = by_start
    return as_transitions((Pair(old.second, new.first, new.line) for old, new in pairwise(shots)), path)

"""Editors' timelines as runs and labels.

Each format's module gives an `Edit`: the pictures that a viewer sees, in seconds. `conforming` turns that
into the frames of one video. They are imported only when a timeline is read, since they load the decoder.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from sbdkit.core.dataset import Dataset
from sbdkit.core.ids import without_video_suffix
from sbdkit.datasets.readers.base import Format

SUFFIXES = {".edl", ".otio", ".xml", ".fcpxml", ".fcpxmld"}


class AtHand(NamedTuple):
    """What the user named together: a file or folder of timelines, and videos."""

    timelines: object
    videos: Callable[[], dict[str, list[Path]]]  # by `video_key`


at_hand = ContextVar("at_hand", default=AtHand(None, dict))  # noqa: B039


def video_key(name: str) -> str:
    return without_video_suffix(name).casefold()


@contextmanager
def meant_for(timelines: object, videos: Callable[[], Iterable[object]]) -> Iterator[None]:
    """Within the block, timelines look for their videos among these paths, which are listed only then."""

    @cache
    def by_key() -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in (each for each in videos() if isinstance(each, Path)):
            found.setdefault(video_key(path.name), []).append(path)
        return found

    token = at_hand.set(AtHand(Path(timelines) if isinstance(timelines, str) else timelines, by_key))
    try:
        yield
    finally:
        at_hand.reset(token)


def later_part(edl: Path, number: int) -> Path:
    """Where a list of more than 999 events goes on."""
    return edl.with_name(f"{edl.stem}.part{number}{edl.suffix}")


def _format(name: str, module: str, suffix: str, mark: str) -> Format:
    def read(path: Path) -> Dataset:
        edits = resolve_name(f"{__name__}.{module}:read")
        return resolve_name(f"{__name__}.conforming:dataset_of")(path, edits)

    # As outputs, they are not taken for labels when they lie among videos: sbdkit may have written them.
    recognises = re.compile(mark).search
    suffixes = tuple(suffix.split())
    return Format(name, suffixes, lambda _, start: recognises(start), read, True, named_after_video=True)


FORMATS = (
    _format("edl", "edl", ".edl", r"(?im)^[ \t]*(FCM:|[0-9]+\s.{0,200}\s(\d\d([:;.,]\d\d){3}\s+){3})"),
    _format("otio", "otio", ".otio", r'"OTIO_SCHEMA"'),
    _format("fcp", "xmeml", ".xml", r"<xmeml\b"),
    _format("fcpxml", "fcpxml", ".fcpxml .xml", r"<fcpxml\b"),
)

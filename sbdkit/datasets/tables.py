"""The two stored tables, as columns of plain values."""

import os
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from sbdkit.core.dataset import Video
from sbdkit.core.transitions import Kind, Origin, Transition

Columns = Mapping[str, list[Any]]

VIDEO_TYPES = {
    "video": "string",
    "path": "string",
    "frames": "int64",
    "rate": "string",
    "width": "int64",
    "height": "int64",
    "split": "string",
    "group": "string",
    "category": "string",
    "labelled": "bool",
    "labelled_by": "string",
}
TRANSITION_TYPES = {
    "video": "string",
    "kind": "string",
    "pre_frame": "int64",
    "post_frame": "int64",
    "score": "double",
    "pre_time": "double",
    "post_time": "double",
    "pre_time_exact": "string",
    "post_time_exact": "string",
    "label": "string",
    "file": "string",
    "line": "int64",
    "problem": "string",
}
_PLAIN_FIELDS = [name for name in VIDEO_TYPES if name not in ("video", "path", "rate")]
_NO_ORIGIN = Origin()


def storable(name: str) -> str:
    """Parquet holds only UTF-8, so other bytes in a file's name are spelt out."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()


def _converted(convert: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def video_columns(videos: Sequence[Video]) -> dict[str, list[Any]]:
    extras = dict.fromkeys(name for video in videos for name in video.extra if name not in VIDEO_TYPES)
    columns = {
        "video": [video.id for video in videos],
        "path": _converted(_absolute, [video.path for video in videos]),
        "rate": _converted(str, [video.rate for video in videos]),
        **{name: [getattr(video, name) for video in videos] for name in _PLAIN_FIELDS},
        **{name: [video.extra.get(name) for video in videos] for name in extras},
    }
    return {name: columns[name] for name in [*VIDEO_TYPES, *extras]}


def _absolute(path: Path) -> str:
    # Only `..` needs the file system to settle; a link to a video keeps the name that the user gave it.
    return os.fspath(path.parent.resolve() / path.name if ".." in path.parts else path.absolute())


def transition_columns(videos: Sequence[Video]) -> dict[str, list[Any]]:
    rows = [row for video in videos for row in video.rows]
    origins = [row.origin or _NO_ORIGIN for row in rows]
    pre_times, post_times = [row.pre_time for row in rows], [row.post_time for row in rows]
    return {
        "video": [video.id for video in videos for _ in video.rows],
        "kind": [str(row.kind) for row in rows],
        "pre_frame": [row.pre_frame for row in rows],
        "post_frame": [row.post_frame for row in rows],
        "score": [row.score for row in rows],
        "pre_time": _converted(float, pre_times),
        "post_time": _converted(float, post_times),
        "pre_time_exact": _converted(str, pre_times),
        "post_time_exact": _converted(str, post_times),
        **{name: [origin[index] for origin in origins] for index, name in enumerate(Origin._fields)},
    }


def rows_by_video(columns: Columns) -> dict[str, list[Transition]]:
    """Only the first four columns are needed, so that a table edited elsewhere still loads."""

    def column(name: str) -> list[Any]:
        return columns.get(name) or [None] * len(columns["video"])

    kinds = {label: Kind(label) for label in set(columns["kind"])}
    origins = map(Origin._make, zip(*map(column, Origin._fields), strict=True))
    fields = zip(
        map(kinds.__getitem__, columns["kind"]),
        map(int, columns["pre_frame"]),
        map(int, columns["post_frame"]),
        column("score"),
        _converted(Fraction, column("pre_time_exact")),
        _converted(Fraction, column("post_time_exact")),
        (None if origin == _NO_ORIGIN else origin for origin in origins),
        strict=True,
    )
    rows: dict[str, list[Transition]] = {str(video): [] for video in dict.fromkeys(columns["video"])}
    for video, row in zip(columns["video"], map(Transition._make, fields), strict=True):
        rows[str(video)].append(row)
    return rows


def videos_of(
    columns: Columns, rows: Mapping[str, list[Transition]], locate: Callable[[str], Path]
) -> tuple[Video, ...]:
    extras = [name for name in columns if name not in VIDEO_TYPES]
    paths, rates = _converted(locate, columns["path"]), _converted(Fraction, columns["rate"])
    return tuple(
        Video(
            video,
            tuple(rows.get(storable(video), ())),
            path=paths[index],
            rate=rates[index],
            extra={name: columns[name][index] for name in extras if columns[name][index] is not None},
            **{name: columns[name][index] for name in _PLAIN_FIELDS},
        )
        for index, video in enumerate(columns["video"])
    )

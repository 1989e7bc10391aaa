"""What `sbdkit detect` writes as JSON: an object for each video, one a line or in a list."""

import re
from pathlib import Path
from typing import Any

from sbdkit.core.dataset import Run, Video
from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Transition
from sbdkit.datasets.readers.base import Format, check_version
from sbdkit.datasets.readers.transitions_csv import parse_transition
from sbdkit.datasets.text import (
    optional_fraction,
    optional_number,
    parse_json,
    plain_name,
    read_text,
    shown,
    whole_number,
)

_KEPT_AS_TEXT = ("decoded",)
_START = re.compile(r'"video"\s*:\s*["0-9]|"(pre|first)_frame"\s*:')


def read(path: Path) -> Run:
    values = parse_json(read_text(path), path)
    entries = [entry for value in values for entry in (value if isinstance(value, list) else [value])]
    for entry in entries:
        if not isinstance(entry, dict) or not isinstance(entry.get("video"), str | int):
            raise InputError(path, f'expected an object with "video" and "transitions", not {shown(entry)}')
        check_version(entry, path)
    threshold = optional_number(_common(entries, "threshold"), '"threshold"', path, None)
    return Run(
        plain_name(path).stem,
        tuple(_video(entry, threshold, path) for entry in entries),
        detector=_common(entries, "detector"),
        weights_hash=_common(entries, "weights_hash"),
        threshold=threshold,
    )


def _common(entries: list[dict[str, Any]], key: str) -> str | None:
    """The value on which all videos agree."""
    values = {None if entry.get(key) is None else str(entry[key]) for entry in entries}
    return values.pop() if len(values) == 1 else None


def _video(entry: dict[str, Any], threshold: float | None, path: Path) -> Video:
    def count(key: str) -> int | None:
        return whole_number(entry.get(key) or 0, f'"{key}"', path, None) or None

    # After an edit by hand, the list that a row is in says whether it counts, whatever its score.
    found = _rows(entry.get("transitions"), "transitions", path)
    rows = [row if row.passes(threshold) else row._replace(score=None) for row in found]
    rows += [row for row in _rows(entry.get("rejected", []), "rejected", path) if not row.passes(threshold)]
    file = entry.get("path")
    return Video(
        str(entry["video"]),
        tuple(rows),
        frames=count("frames"),
        path=Path(file) if isinstance(file, str) and "://" not in file else None,
        rate=optional_fraction(entry.get("rate"), '"rate"', path, None) or None,
        width=count("width"),
        height=count("height"),
        extra={key: str(entry[key]) for key in _KEPT_AS_TEXT if key in entry},
    )


def _rows(rows: object, key: str, path: Path) -> list[Transition]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(path, f'"{key}" must be a list of objects, not {shown(rows)}')
    return [parse_transition(row, path, None) for row in rows]


FORMAT = Format(
    "json", (".json", ".jsonl", ".ndjson"), lambda _, start: _START.search(start), read, is_output=True
)

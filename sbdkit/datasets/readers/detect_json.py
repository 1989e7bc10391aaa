"""What `sbdkit detect` writes as JSON: an object for each video, one a line or in a list."""

import re
from pathlib import Path
from typing import Any

from sbdkit.core.dataset import Run, Video
from sbdkit.core.errors import InputError
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.readers.transitions_csv import parse_transition
from sbdkit.datasets.text import parse_json, plain_name, read_text, shown, whole_number


def read(path: Path) -> Run:
    values = parse_json(read_text(path), path)
    entries = [entry for value in values for entry in (value if isinstance(value, list) else [value])]
    return Run(plain_name(path).stem, tuple(_video(entry, path) for entry in entries))


def _video(entry: Any, path: Path) -> Video:
    if not isinstance(entry, dict) or not isinstance(entry.get("video"), str | int):
        raise InputError(path, f'expected an object with "video" and "transitions", not {shown(entry)}')
    name, rows, file = str(entry["video"]), entry.get("transitions"), entry.get("path")
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(path, f'"transitions" of {shown(name)} must be a list of objects')
    return Video(
        name,
        tuple(parse_transition(row, path, None) for row in rows),
        path=Path(file) if isinstance(file, str) else None,
        frames=whole_number(entry.get("frames") or 0, f'"frames" of {shown(name)}', path, None) or None,
    )


_START = re.compile(r'"video"\s*:\s*["0-9]|"(pre|first)_frame"\s*:')
FORMAT = Format(
    "json", (".json", ".jsonl", ".ndjson"), lambda _, start: _START.search(start), read, is_output=True
)

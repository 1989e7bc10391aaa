"""What the JSON formats share: an object keyed by video, with lists of two frame numbers inside."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sbdkit.core.errors import InputError
from sbdkit.core.ids import ids_of_names
from sbdkit.datasets.readers.base import Pair
from sbdkit.datasets.text import parse_json, read_text, shown, whole_number

_PAIR = re.compile(r"\[[^\[\],]+,[^\[\],]+\]")


class JsonByVideo:
    """Follows its reader through the text as well, because the json module tells no line numbers."""

    def __init__(self, path: Path) -> None:
        self.path, self._text = path, read_text(path).rstrip()
        self._position, self._line = 0, 1
        self._has_lines = "\n" in self._text

    def entries(self) -> Iterator[tuple[str, Any]]:
        """Each video's id and value."""
        values = parse_json(self._text, self.path)
        if len(values) != 1 or not isinstance(values[0], dict):
            raise InputError(self.path, "expected one JSON object, keyed by video")
        yield from zip(ids_of_names(list(values[0])), values[0].values(), strict=True)

    def field(self, video: str, entry: Any, key: str) -> Any:
        if not isinstance(entry, dict) or key not in entry:
            raise InputError(self.path, f"the video {shown(video)} has no {json.dumps(key)}")
        return entry[key]

    def pairs(self, video: str, rows: Any) -> list[Pair]:
        """Lists must be asked for in the order of the file."""
        if not isinstance(rows, list):
            raise InputError(
                self.path, f"the video {shown(video)} has {shown(rows)} instead of a list of rows"
            )
        pairs, what = [], f"a frame of {shown(video)}"
        for row in rows:
            line = self._next_line() if self._has_lines else 1
            if not isinstance(row, list) or len(row) != 2:
                raise InputError(
                    self.path, f"the row {shown(row)} of {shown(video)} is not two frame numbers"
                )
            first, second = (
                whole_number(row[0], what, self.path, line),
                whole_number(row[1], what, self.path, line),
            )
            pairs.append(Pair(first, second, line))
        return pairs

    def _next_line(self) -> int:
        if match := _PAIR.search(self._text, self._position):
            self._line += self._text.count("\n", self._position, match.start())
            self._position = match.start() + 1
        return self._line

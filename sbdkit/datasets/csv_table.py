"""CSV tables as people save them: any common separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.csv_text import unprotect
from sbdkit.core.errors import InputError, warn
from sbdkit.core.ids import spellings
from sbdkit.core.wording import a_few
from sbdkit.datasets.text import plain_name, read_text, shown

LINES_ABOVE_HEADER = 50
_TOTALS = re.compile(r"(?i)(grand |sub-?)?totals?:?|sum:?")
_FIGURES = re.compile(r"[0-9.,:/]+")
_VIDEO_COLUMNS = ("video", "video_id", "video_name", "clip", "file", "filename", "file_name", "path", "name")


class Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]


def find_header(text: str, required: Collection[str]) -> Header | None:
    """The first line that names all of the `required` columns."""
    lines = text.split("\n", LINES_ABOVE_HEADER + 1)[: LINES_ABOVE_HEADER + 1]
    for number, line in enumerate(lines, 1):
        for separator in ",;\t| ":
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            columns = [_column_name(cell) for cell in cells]
            if all(name in columns for name in required):
                return Header(number, separator, columns)
    return None


def _column_name(cell: str) -> str:
    """`pre_frame` for `Pre Frame`, `preFrame` or `PRE-FRAME`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", cell).strip("_").lower()


def read_table(path: Path, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, by column name, with its line number."""
    text = read_text(path)
    if not (header := find_header(text, required)):
        raise InputError(path, f"no header row with the columns {', '.join(required)}")
    columns = header.columns
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(path, f"two columns are named {repeated[0]}", header.line)
    body = io.StringIO("".join(text.split("\n", header.line)[header.line :]))
    rows = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells, line = [unprotect(cell.strip()) for cell in row], header.line + rows.line_num
            if any(cells[len(columns) :]):
                raise InputError(path, f"{len(cells)} cells under a header of {len(columns)}", line)
            if any(cells) and not cells[0].startswith("```"):
                _check_row(cells, header, path, line)
                yield line, dict(zip_longest(columns, cells[: len(columns)], fillvalue=""))
    except csv.Error as error:
        raise InputError(path, f"not valid CSV ({error})", header.line + rows.line_num) from error


def _check_row(cells: list[str], header: Header, path: Path, line: int) -> None:
    """What people write under a table would otherwise pass for one more video."""
    if len(cells) == 1 < len(header.columns):
        as_row = cells[0] + header.separator * (len(header.columns) - 1)
        cause = f"{shown(cells[0])} is not a row: delete it or, if it names a video, write {shown(as_row)}"
        raise InputError(path, cause, line)
    if _TOTALS.fullmatch(cells[0]) and _FIGURES.fullmatch("".join(cells[1:])):
        cause = f"a row of totals: delete it or, if {shown(cells[0])} is a video, add its extension"
        raise InputError(path, cause, line)


def rows_by_video(
    path: Path, required: Collection[str], known: Container[str] = ()
) -> dict[str, list[tuple[int, dict[str, str]]]]:
    """`read_table`'s rows. Spellings of one id are joined under the first, unless several are `known`."""
    rows, stem = defaultdict(list), plain_name(path).stem
    for line, fields in read_table(path, required):
        rows[_video_of_row(fields, stem, path, line)].append((line, fields))
    joined = {}
    for group in spellings(rows):
        for names in [[name] for name in group] if sum(name in known for name in group) > 1 else [group]:
            joined[names[0]] = [row for name in names for row in rows[name]]
    uses = Counter(name.casefold() for name in joined if name not in known)
    if alike := [name for name in joined if uses[name.casefold()] > 1]:
        warn(f"{path.name}: {a_few(alike)} are taken for different files; if they are one, spell them alike")
    return joined


def has_video_column(path: Path) -> bool:
    text = read_text(path)
    return any(
        find_header(text, [column, frame])
        for column in _VIDEO_COLUMNS
        for frame in ("pre_frame", "first_frame")
    )


def _video_of_row(fields: dict[str, str], default: str, path: Path, line: int) -> str:
    """A table with no column for it is about one video, the `default`."""
    for column in _VIDEO_COLUMNS:
        if column in fields:
            if not fields[column]:
                raise InputError(path, "the row names no video", line)
            return fields[column]
    first, cell = next(iter(fields.items()))
    if first != "kind" and re.search(r"[^\W\d]", cell):  # likely names, under a heading that we do not know
        raise InputError(path, f"no column is named video: rename or delete the column {shown(first)}", line)
    return default

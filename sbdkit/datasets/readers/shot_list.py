"""Bare lists of two frame numbers a row, one file a video: RAI, BBC, master shots, TransNetV2's scenes."""

import re
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, warn
from sbdkit.core.ids import without_video_suffix
from sbdkit.core.transitions import Kind
from sbdkit.datasets.csv_table import find_header, read_table
from sbdkit.datasets.readers.base import Format, Pair, as_transitions, between_shots, format_option
from sbdkit.datasets.text import plain_name, read_text, shown, whole_number

LINES_ABOVE_ROWS = 10
_CELL = re.compile(r'[^\s,;|"]+')
_NUMBER = re.compile(r"[-+]?[0-9][0-9.eE+]*")
_V3C_COLUMNS = ("startframe", "endframe")  # it has a time after each
_MASTER_SUFFIXES = (".msb", ".ssb", ".sb")
_MASTER_NAMES = re.compile(r"(?i)master[ _-]?shot|(?<![a-z])(msbs?|iacc|v3c)(?![a-z])")
_SUFFIXES = (".txt", ".csv", ".tsv", *_MASTER_SUFFIXES)


def _first_row(lines: list[str]) -> int | None:
    """The index of the first line of numbers, below any title or header."""
    filled = [(index, cells) for index, line in enumerate(lines[:200]) if (cells := _CELL.findall(line))]
    rows = (
        index
        for index, cells in filled[: LINES_ABOVE_ROWS + 1]
        if len(cells) > 1 and all(map(_NUMBER.fullmatch, cells))
    )
    return next(rows, None)


def _pairs(path: Path, widths: tuple[int, ...] = (2,)) -> list[Pair]:
    text = read_text(path)
    if find_header(text, _V3C_COLUMNS):
        return [
            Pair._make([*(whole_number(fields.get(name), name, path, line) for name in _V3C_COLUMNS), line])
            for line, fields in read_table(path, _V3C_COLUMNS)
        ]
    lines = text.split("\n")
    if (first := _first_row(lines)) is None:
        raise InputError(path, "no row of two frame numbers")
    pairs, title = [], None
    for number, line in enumerate(lines, 1):
        if not (cells := _CELL.findall(line)) or line.startswith(("#", "```")):
            continue
        if number <= first:
            title = line, number
        elif len(cells) in widths:
            start, end = (whole_number(cell, "a frame", path, number) for cell in cells[:2])
            pairs.append(Pair(start, end, number))
        else:
            raise InputError(path, f"expected two frame numbers, not {shown(line)}", number)
    # Nothing is lost above a row that starts the video, and NIST's own files open with two other lines.
    if title and pairs[0].first > 1 and path.suffix.lower() not in _MASTER_SUFFIXES:
        _check_title(*title, path)
    return pairs


def _check_title(line: str, number: int, path: Path) -> None:
    """The line above the rows may be the first of them, mistyped."""
    cells = _CELL.findall(line)
    if _NUMBER.fullmatch(cells[0]) or (len(cells) <= 2 and re.search("[0-9]", line)):
        raise InputError(path, f"expected two frame numbers, not {shown(line)}; start a title with #", number)


def _video_id(path: Path) -> str:
    return without_video_suffix(re.sub(r"(?i)(?<=.)(_gt|[.-]scenes)$", "", plain_name(path).stem))


def read_shots(path: Path) -> Dataset:
    shots = _pairs(path)
    if sum(last - first == 1 for first, last, _ in shots) > max(1, len(shots) / 2):
        advice = f"if they are cuts, say {format_option.get()} transitions"
        warn(f"{path.name}: most of its shots last two frames; {advice}")
    return Dataset(plain_name(path).stem, (Video(_video_id(path), between_shots(shots, path)),))


def read_master_shots(path: Path) -> Dataset:
    # In `.sb` files a sub-shot that begins a master shot has two more columns.
    joins = between_shots(_pairs(path, widths=(2, 4)), path)
    rows = tuple(row._replace(kind=Kind.UNKNOWN) for row in joins)
    return Dataset(plain_name(path).stem, (Video(_video_id(path), rows, labelled_by="detector"),))


def read_transitions(path: Path) -> Dataset:
    return Dataset(plain_name(path).stem, (Video(_video_id(path), as_transitions(_pairs(path), path)),))


def _is_list(_: Path, start: str) -> bool:
    return _first_row(start.split("\n")) is not None


def _is_master_list(path: Path, start: str) -> bool:
    """Only its name tells a list of master shots from a list of shots that are all joined by cuts."""
    named = path.suffix.lower() in _MASTER_SUFFIXES or _MASTER_NAMES.search(f"{path.parent.name}/{path.name}")
    is_v3c = find_header(start, (*_V3C_COLUMNS, "starttime", "endtime"))
    return bool(named or is_v3c) and _is_list(path, start)


SHOTS = Format("shots", _SUFFIXES, _is_list, read_shots, named_after_video=True)
MASTER_SHOTS = SHOTS._replace(name="master-shots", recognises=_is_master_list, read=read_master_shots)
TRANSITIONS = SHOTS._replace(name="transitions", recognises=lambda *_: False, read=read_transitions)
TRANSNETV2_SCENES = SHOTS._replace(
    name="transnetv2-scenes",
    recognises=lambda path, _: path.name.lower().endswith(".scenes.txt"),
    is_output=True,
)

"""`clips.parquet` and `clips.csv`: a row for each clip of a folder, and for each shot that was skipped."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any

from sbdkit.core.csv_text import csv_text
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import content_hash, scratch_file
from sbdkit.core.version import check_format
from sbdkit.datasets.readers.parquet import write_table
from sbdkit.datasets.records import COUNT, FLAG, NUMBER, TEXT

Row = dict[str, Any]

PARQUET, CSV = "clips.parquet", "clips.csv"
TABLE_VERSION = 1
COLUMNS = {
    **dict.fromkeys(("clip", "skipped", "video", "source"), TEXT),
    **dict.fromkeys(("shot", "first_frame", "last_frame", "frames"), COUNT),
    **dict.fromkeys(("start_time", "end_time", "duration"), NUMBER),
    **dict.fromkeys(("width", "height", "clip_frames", "bytes"), COUNT),
    "fps": NUMBER,
    "timecode": TEXT,
    **dict.fromkeys(("brightness", "contrast", "motion"), NUMBER),
    **dict.fromkeys(("picture_x", "picture_y", "picture_width", "picture_height"), COUNT),
    **dict.fromkeys(("blank", "still", "graphic"), FLAG),
    "inner_score": NUMBER,
    "warnings": TEXT,
}
_GROUP_ROWS = 10_000


def check_table(folder: Path, overwrite: bool) -> None:
    """Every job adds to the one table, so it is known by its content, which outlasts a move of the folder."""
    with _locked(folder):
        header = _header(folder)
        for path in folder / PARQUET, folder / CSV:
            if path.exists() and not path.is_file():
                raise UsageError(f"{path}: not a plain file")
            if overwrite or not path.exists():
                continue
            if header is None or (path.name == CSV and content_hash(path) != header["csv"]):
                cause = "exists, and is edited or not from sbdkit split"
                raise UsageError(f"{path}: {cause}; choose another folder or use --overwrite")


def update_table(folder: Path, is_replaced: Callable[[Row], bool], rows: Callable[[], Iterable[Row]]) -> None:
    """The new `rows` follow those that stay. They are read twice, and never held."""

    def groups() -> Iterator[list[Row]]:
        every = chain(filterfalse(is_replaced, stored_rows(folder)), rows())
        return iter(lambda: list(islice(every, _GROUP_ROWS)), [])

    with scratch_file(folder / CSV) as csv, scratch_file(folder / PARQUET) as parquet, _locked(folder):
        with csv.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(csv_text([COLUMNS]))
            file.writelines(csv_text(map(row.get, COLUMNS) for row in group) for group in groups())
        columns = ({name: [row.get(name) for row in group] for name in COLUMNS} for group in groups())
        header = {"format_version": TABLE_VERSION, "csv": content_hash(csv)}
        write_table(parquet, COLUMNS, columns, sbdkit_clips=header)
        (folder / CSV).unlink(missing_ok=True)  # or a kill could leave one that looks edited
        parquet.replace(folder / PARQUET)
        csv.replace(folder / CSV)


def _header(folder: Path) -> dict[str, Any] | None:
    """None unless there is a table of ours."""
    if not (folder / PARQUET).is_file():
        return None
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with (folder / PARQUET).open("rb") as file:
            header = json.loads((pq.read_metadata(file).metadata or {})[b"sbdkit_clips"])
    except (KeyError, ValueError, pa.ArrowException):
        return None
    check_format(header["format_version"], TABLE_VERSION, folder / PARQUET)
    return header


def stored_rows(folder: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if _header(folder):
        try:
            with (folder / PARQUET).open("rb") as file:
                for batch in pq.ParquetFile(file).iter_batches(_GROUP_ROWS):
                    yield from batch.to_pylist()
        except pa.ArrowException as error:
            raise InputError(folder / PARQUET, "it is damaged; delete it and clips.csv") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Commands that split different videos into one folder take turns, where the file system has locks."""
    if sys.platform == "win32" or not folder.is_dir():
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)

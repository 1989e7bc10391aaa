"""Our table of shots, as `detect` writes it: `video,first_frame,last_frame`, with both ends inclusive."""

from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.datasets.csv_table import find_header, read_table, video_of_row
from sbdkit.datasets.readers.base import Format, Pair, between_shots
from sbdkit.datasets.text import plain_name, whole_number

_COLUMNS = ("first_frame", "last_frame")


def read(path: Path) -> Dataset:
    name = plain_name(path).stem
    shots: dict[str, list[Pair]] = {}
    for line, fields in read_table(path, _COLUMNS):
        video = video_of_row(fields, name, path, line)
        first, last = (whole_number(fields.get(column), column, path, line) for column in _COLUMNS)
        shots.setdefault(video, []).append(Pair(first, last, line))
    return Dataset(name, tuple(Video(video, between_shots(found, path)) for video, found in shots.items()))


FORMAT = Format(
    "shots-csv", (".csv", ".tsv"), lambda _, start: find_header(start, _COLUMNS), read, is_output=True
)

"""PySceneDetect's scene list, as `list-scenes` writes it."""

import re
from pathlib import Path

from sbdkit.core.dataset import Run, Video
from sbdkit.core.errors import InputError
from sbdkit.datasets.csv_table import find_header, read_table
from sbdkit.datasets.readers.base import Format, Pair, between_shots
from sbdkit.datasets.text import plain_name, whole_number

_COLUMNS = ("scene_number", "start_frame", "end_frame")


def read(path: Path) -> Run:
    shots: list[Pair] = []
    first_frame = 1
    for line, fields in read_table(path, _COLUMNS):
        start = whole_number(fields.get("start_frame"), "Start Frame", path, line)
        end = whole_number(fields.get("end_frame"), "End Frame", path, line)
        if not shots and (start == 0 or fields.get("length_frames") == str(end - start)):
            first_frame = 0  # before version 0.6, starts were counted from 0
        shots.append(Pair(start - first_frame, end - 1, line))
    if any(shot.first < 0 for shot in shots):
        raise InputError(path, "a scene starts before the first frame", min(shots).line)
    name = plain_name(path).stem
    video = Video(re.sub(r"(?i)(?<=.)[-_.]scenes$", "", name), between_shots(shots, path))
    return Run(name, (video,), detector="pyscenedetect")


def _recognises(_: Path, start: str) -> object:
    """The list of cuts above the header is one line, which for a feature film is longer than `start`."""
    return start.startswith("Timecode List:") or find_header(start, _COLUMNS)


FORMAT = Format(
    "pyscenedetect",
    (".csv",),
    _recognises,
    read,
    is_output=True,
    named_after_video=True,
)

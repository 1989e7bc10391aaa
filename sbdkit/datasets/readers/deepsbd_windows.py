"""The DeepSBD authors' window lists: `directory start label`, for 16-frame windows counted from frame 1."""

import re
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Kind, Origin, Transition
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import plain_name, read_text, shown

WINDOW = 16
_KINDS = {"0": None, "1": Kind.GRADUAL, "2": Kind.SHARP, "3": Kind.WIPE}
_ROW = re.compile(r"(\S*/\S*)\s+([0-9]{1,12})\s+([0-9]+)")


def read(path: Path) -> Dataset:
    """Each run of windows with one label is a transition, from its first window's start to its last's end."""
    windows: dict[str, list[tuple[int, str, int]]] = {}
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if row := _ROW.fullmatch(line):
            if row[3] not in _KINDS:
                raise InputError(path, f"the label {shown(row[3])} is none of {', '.join(_KINDS)}", number)
            windows.setdefault(_video_id(row[1]), []).append((int(row[2]) - 1, row[3], number))
        elif line:
            raise InputError(path, f"expected a directory, a start and a label, not {shown(line)}", number)
    videos = (Video(video, _runs(sorted(found), path)) for video, found in windows.items())
    return Dataset(plain_name(path).stem, tuple(videos))


def _video_id(directory: str) -> str:
    """The directory is `.../VIDEO/000001/`, or `.../VIDEO/` in C3D's own layout."""
    *above, last = directory.strip("/").split("/")
    return above[-1] if above and re.fullmatch("[0-9]{6}", last) else last


def _runs(windows: list[tuple[int, str, int]], path: Path) -> tuple[Transition, ...]:
    rows: list[Transition] = []
    previous = None
    for first, label, line in windows:
        last = first + WINDOW - 1
        if kind := _KINDS[label]:
            if label == previous and first <= rows[-1].post_frame + 1:
                rows[-1] = rows[-1]._replace(post_frame=last)
            else:
                rows.append(Transition(kind, first, last, origin=Origin(label, path.name, line)))
        previous = label
    return tuple(rows)


def _recognises(_: Path, start: str) -> object:
    return _ROW.fullmatch(start.lstrip()[:1000].partition("\n")[0].strip())


FORMAT = Format("deepsbd-windows", (".txt", ".lst"), _recognises, read, window_level=True)

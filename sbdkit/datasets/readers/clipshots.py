"""ClipShots: a JSON file of labels for each split, and the JSON that its scorer takes as predictions."""

import re
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.results import Run
from sbdkit.core.transitions import Kind, Transition
from sbdkit.datasets.readers.base import Format, as_transitions
from sbdkit.datasets.readers.json_pairs import JsonByVideo
from sbdkit.datasets.text import plain_name, shown, whole_number

_SPLIT = re.compile(r"(?<![a-z])(train|test|only_gradual)(?![a-z])")
_PREDICTED_KINDS = {"cut": Kind.SHARP, "gradual": Kind.GRADUAL}


def read_labels(path: Path) -> Dataset:
    name, file, videos = plain_name(path).stem, JsonByVideo(path), []
    split = named[0] if (named := _SPLIT.search(name.lower())) else None
    for video, entry in file.entries():
        rows = as_transitions(file.pairs(video, file.field(video, entry, "transitions")), path)
        frames = whole_number(entry.get("frame_num") or 0, f"frame_num of {shown(video)}", path, None)
        videos.append(Video(video, rows, frames=frames or None, split=split))
    return Dataset(name, tuple(videos))


def read_predictions(path: Path) -> Run:
    file, videos = JsonByVideo(path), []
    for video, entry in file.entries():
        if not isinstance(entry, dict) or (entry and not entry.keys() & _PREDICTED_KINDS.keys()):
            raise InputError(path, f'the video {shown(video)} has neither "cut" nor "gradual"')
        rows: list[Transition] = []
        for label in filter(_PREDICTED_KINDS.__contains__, entry):
            found = as_transitions(file.pairs(video, entry[label]), path, label)
            rows += (row._replace(kind=_PREDICTED_KINDS[label]) for row in found)
        videos.append(Video(video, tuple(rows)))
    return Run(plain_name(path).stem, tuple(videos))


LABELS = Format("clipshots", (".json",), lambda _, start: re.search(r'"transitions"\s*:', start), read_labels)
PREDICTIONS = Format(
    "clipshots-run",
    (".json",),
    lambda _, start: re.search(r'"(cut|gradual)"\s*:\s*\[', start),
    read_predictions,
    is_output=True,
)

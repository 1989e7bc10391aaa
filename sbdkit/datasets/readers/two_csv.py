"""Our two-CSV form: a folder with `videos.csv` and, if it is labelled, `transitions.csv`."""

import os
from dataclasses import replace
from pathlib import Path

from sbdkit.core.csv_text import csv_text
from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import portable_path, write_text
from sbdkit.core.ids import match_ids
from sbdkit.core.results import Run
from sbdkit.datasets.csv_table import find_header, read_table
from sbdkit.datasets.readers import transitions_csv
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import optional_fraction, shown, whole_number

VIDEOS, TRANSITIONS = "videos.csv", "transitions.csv"
_COUNTS = ("frames", "width", "height")
_TEXTS = ("split", "group", "category", "labelled_by")
_KNOWN = {"", "video", "file", "path", "fps", "rate", "labelled", *_COUNTS, *_TEXTS}


def read(path: Path) -> Dataset:
    """`path` is the table of videos."""
    labels = next((file for file in path.parent.iterdir() if file.name.lower() == TRANSITIONS), None)
    videos: dict[str, Video] = {}
    for line, fields in read_table(path, ["video"]):
        video = _parse_video(fields, path, line, labelled=labels is not None)
        if videos.setdefault(video.id, video) is not video:
            raise InputError(path, f"the video {shown(video.id)} is listed twice", line)
    if labels:
        labelled = transitions_csv.read(labels, videos).videos
        names = match_ids([each.id for each in labelled], videos)
        for each in labelled:
            if (name := names.get(each.id)) is None:
                first_line = each.rows[0].origin.line if each.rows and each.rows[0].origin else None
                raise InputError(labels, f"the video {shown(each.id)} is not in {path.name}", first_line)
            videos[name] = replace(videos[name], rows=each.rows)
    return Dataset(path.resolve().parent.name, tuple(videos.values()))


def _parse_video(fields: dict[str, str], path: Path, line: int, *, labelled: bool) -> Video:
    given = {column: cell for column, cell in fields.items() if cell}
    if "video" not in given:
        raise InputError(path, "the row names no video", line)
    counts = {
        column: whole_number(given[column], column, path, line) for column in _COUNTS if column in given
    }
    file = given.get("file") or given.get("path")
    return Video(
        given["video"],
        path=path.parent / file.replace("\\", "/") if file else None,
        frames=counts.get("frames"),
        rate=optional_fraction(given.get("fps") or given.get("rate"), "fps", path, line) or None,
        width=counts.get("width"),
        height=counts.get("height"),
        split=given.get("split"),
        group=given.get("group"),
        category=given.get("category"),
        labelled=labelled and given.get("labelled", "").lower() not in ("false", "no", "0"),
        labelled_by=given.get("labelled_by"),
        extra={column: cell for column, cell in given.items() if column not in _KNOWN},
    )


def write_two_csv(dataset: Dataset, folder: str | os.PathLike[str]) -> None:
    """Write `videos.csv` and, unless no video is labelled, `transitions.csv`. Flagged rows are left out."""
    folder, dataset = Path(folder), dataset.as_labels() if isinstance(dataset, Run) else dataset
    labelled = any(video.labelled for video in dataset.videos)
    records = [_video_record(video, folder, labelled) for video in dataset.videos]
    columns = dict.fromkeys(["video", "file", "frames", "fps"])
    columns |= {column: None for record in records for column, cell in record.items() if cell is not None}
    if labelled:
        rows = [(video.id, *row[:3]) for video in dataset.videos for row in video.rows if not row.problem]
        write_text(folder / TRANSITIONS, csv_text([("video", "kind", "pre_frame", "post_frame"), *rows]))
    write_text(folder / VIDEOS, csv_text([columns, *(map(record.get, columns) for record in records)]))


def _video_record(video: Video, folder: Path, any_labelled: bool) -> dict[str, object]:
    file = video.path and portable_path(video.path.parent.resolve() / video.path.name, folder.resolve())
    return {
        "video": video.id,
        "file": file,
        "fps": video.rate,
        **{column: getattr(video, column) for column in _COUNTS + _TEXTS},
        "labelled": "false" if any_labelled and not video.labelled else None,
        **video.extra,
    }


FORMAT = Format(
    "two-csv",
    (".csv",),
    lambda path, start: path.name.lower() == VIDEOS and find_header(start, ["video"]),
    read,
)

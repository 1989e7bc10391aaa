"""Our table of transitions: `video,kind,pre_frame,post_frame[,score]`, as `detect` writes it too."""

from collections.abc import Container, Mapping
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Kind, Origin, Transition, kind_of_span
from sbdkit.datasets.csv_table import find_header, rows_by_video
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import optional_number, plain_name, shown, whole_number

FRAME_COLUMNS = ("pre_frame", "post_frame")
_KINDS = {kind.value: kind for kind in Kind} | {"cut": Kind.SHARP}


def parse_transition(fields: Mapping[str, object], path: Path, line: int | None) -> Transition:
    """A row of ours, from CSV or JSON. Where the kind is left out, the span gives it.

    Times are not read: they are rounded, and wrong once someone has edited the frames.
    """
    pre = whole_number(fields.get("pre_frame"), "pre_frame", path, line)
    post = whole_number(fields.get("post_frame"), "post_frame", path, line)
    label = str(fields.get("kind") or "")
    kind = _KINDS.get(label.lower()) if label else kind_of_span(pre, post)
    if kind is None:
        raise InputError(path, f"the kind {shown(label)} is none of {', '.join(Kind)}", line)
    score = optional_number(fields.get("score"), "score", path, line)
    return Transition(kind, pre, post, score, None, None, Origin(label or None, path.name, line))


def read(path: Path, known_ids: Container[str] = ()) -> Dataset:
    videos = []
    for video, rows in rows_by_video(path, FRAME_COLUMNS, known_ids).items():
        # A row with a name alone says that the video was looked at and has no transition.
        filled = (
            (line, fields) for line, fields in rows if any(map(fields.get, (*FRAME_COLUMNS, "kind", "score")))
        )
        videos.append(Video(video, tuple(parse_transition(fields, path, line) for line, fields in filled)))
    return Dataset(plain_name(path).stem, tuple(videos))


FORMAT = Format(
    "csv", (".csv", ".tsv", ".txt"), lambda _, start: find_header(start, FRAME_COLUMNS), read, is_output=True
)

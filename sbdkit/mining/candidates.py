"""A candidates folder: `candidates.json`, a sheet of frames for each candidate to review, and the answers."""

import json
import os
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import portable_path, write_text
from sbdkit.core.transitions import Kind
from sbdkit.core.version import check_format

FORMAT_VERSION = 1
CANDIDATES_FILE = "candidates.json"
ANSWERS_FILE = "answers.jsonl"
SHEETS_FOLDER = "frames"
CONTEXT_FRAMES = 12  # shown on either side of a candidate, and covered by its answer

Span = tuple[int, int]


class Verdict(StrEnum):
    NONE = "none"
    SHARP = "sharp"
    GRADUAL = "gradual"
    UNSURE = "unsure"


class Answer(NamedTuple):
    """A verdict, with the ends as they were corrected and who gave it."""

    verdict: Verdict
    pre_frame: int
    post_frame: int
    by: str


class Candidate(NamedTuple):
    video: str
    kind: Kind
    pre_frame: int
    post_frame: int
    score: float | None
    neighbours: tuple[Span, ...] = ()  # other transitions, known or suspected, that its context touches
    from_labels: Answer | None = None

    @property
    def key(self) -> tuple[str, int, int]:
        return self.video, self.pre_frame, self.post_frame

    def context(self, video_frames: int) -> range:
        first, last = self.pre_frame - CONTEXT_FRAMES, self.post_frame + CONTEXT_FRAMES
        return range(max(0, first), min(video_frames, last + 1))


@dataclass(frozen=True, slots=True)
class Candidates:
    """What one detector proposed on some videos, the most useful first."""

    folder: Path
    name: str
    detector: str
    weights_hash: str
    videos: dict[str, Video]
    items: tuple[Candidate, ...]

    def context(self, candidate: Candidate) -> range:
        return candidate.context(self.videos[candidate.video].frames or 0)


def write_candidates(candidates: Candidates) -> None:
    head = {
        "format_version": FORMAT_VERSION,
        "name": candidates.name,
        "detector": candidates.detector,
        "weights_hash": candidates.weights_hash,
    }
    tables = {
        "videos": [_video_fields(video, candidates.folder) for video in candidates.videos.values()],
        "candidates": [_candidate_fields(candidate) for candidate in candidates.items],
    }
    # One row a line, so that the file can be read, and compared under version control.
    parts = [f'"{name}": {json.dumps(value)}' for name, value in head.items()]
    parts += [f'"{name}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for name, rows in tables.items()]
    write_text(candidates.folder / CANDIDATES_FILE, "{\n" + ",\n".join(parts) + "\n}\n")


def read_candidates(folder: str | os.PathLike[str]) -> Candidates:
    path = Path(folder) / CANDIDATES_FILE
    if not path.is_file():
        raise InputError(folder, f"no {CANDIDATES_FILE} here: `sbdkit mine` makes a candidates folder")
    try:
        fields = json.loads(path.read_bytes())
        check_format(fields["format_version"], FORMAT_VERSION, path)
        videos = {row["id"]: _read_video(row, path.parent) for row in fields["videos"]}
        items = tuple(_read_candidate(row, videos) for row in fields["candidates"])
        names = (str(fields[name]) for name in ("name", "detector", "weights_hash"))
        return Candidates(path.parent, next(names), next(names), next(names), videos, items)
    except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(path, f"not as sbdkit mine wrote it ({type(error).__name__}: {error})") from error


def _video_fields(video: Video, folder: Path) -> dict[str, Any]:
    return {
        "id": video.id,
        "path": video.path and portable_path(video.path.resolve(), folder.resolve()),
        "frames": video.frames,
        "rate": video.rate and str(video.rate),
        "width": video.width,
        "height": video.height,
        "split": video.split,
        "group": video.group,
    }


def _read_video(row: dict[str, Any], folder: Path) -> Video:
    return Video(
        id=str(row["id"]),
        path=row["path"] and (folder / row["path"]).resolve(),
        frames=int(row["frames"]),
        rate=row["rate"] and Fraction(row["rate"]),
        **{name: row[name] for name in ("width", "height", "split", "group")},
    )


def _candidate_fields(candidate: Candidate) -> dict[str, Any]:
    return candidate._asdict() | {"from_labels": candidate.from_labels and candidate.from_labels._asdict()}


def _read_candidate(row: dict[str, Any], videos: dict[str, Video]) -> Candidate:
    video, pre_frame, post_frame = videos[row["video"]], int(row["pre_frame"]), int(row["post_frame"])
    if not 0 <= pre_frame < post_frame < (video.frames or 0):
        raise ValueError(f"frames {pre_frame} to {post_frame} do not lie in '{video.id}'")
    return Candidate(
        video.id,
        Kind(row["kind"]),
        pre_frame,
        post_frame,
        None if row["score"] is None else float(row["score"]),
        tuple((int(pre), int(post)) for pre, post in row["neighbours"]),
        row["from_labels"] and read_answer(row["from_labels"]),
    )


def read_answer(row: dict[str, Any]) -> Answer:
    return Answer(
        Verdict(row["verdict"]), int(row["pre_frame"]), int(row["post_frame"]), str(row["by"] or "")
    )

"""A candidates folder: `candidates.json`, the detections, sheets of frames for review, and the answers.

The folder of a whole video's review is one too, without mined candidates.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import portable_path, write_text
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.version import check_format
from sbdkit.datasets import records

FORMAT_VERSION = 1
CANDIDATES_FILE = "candidates.json"
ANSWERS_FILE = "answers.jsonl"
SHEETS_FOLDER = "frames"
DETECTIONS_FOLDER = "detections"
_SAMPLE_BYTES = 65536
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
    source: str | None = None  # of a review of whole videos: the path, from the folder, that it was opened on
    labels: dict[str, Video] = field(default_factory=dict)  # the videos that came with labels to correct
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the videos' files

    def context(self, candidate: Candidate) -> range:
        return candidate.context(self.videos[candidate.video].frames or 0)


def write_candidates(candidates: Candidates) -> None:
    head = {
        "format_version": FORMAT_VERSION,
        "name": candidates.name,
        "detector": candidates.detector,
        "weights_hash": candidates.weights_hash,
        "source": candidates.source,
    }
    tables = {
        "videos": [_video_fields(video, candidates) for video in candidates.videos.values()],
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
        return replace(
            Candidates(path.parent, next(names), next(names), next(names), videos, items),
            source=fields.get("source") and str(fields["source"]),
            labels={row["id"]: _read_labels(row, videos) for row in fields["videos"] if "labels" in row},
            fingerprints={
                row["id"]: row["fingerprint"] for row in fields["videos"] if row.get("fingerprint")
            },
        )
    except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(path, f"not as sbdkit mine wrote it ({type(error).__name__}: {error})") from error


def _video_fields(video: Video, candidates: Candidates) -> dict[str, Any]:
    folder, labelled = candidates.folder, candidates.labels.get(video.id)
    fields = {
        "id": video.id,
        "path": video.path and portable_path(video.path.resolve(), folder.resolve()),
        "frames": video.frames,
        "rate": video.rate and str(video.rate),
        "width": video.width,
        "height": video.height,
        "split": video.split,
        "group": video.group,
        "fingerprint": candidates.fingerprints.get(video.id),
    }
    if labelled is None:
        return fields
    facts = {
        "labelled_by": labelled.labelled_by,
        "category": labelled.category,
        "extra": dict(labelled.extra),
    }
    return fields | facts | {"labels": [row[:3] for row in labelled.rows]}


def _read_labels(row: dict[str, Any], videos: dict[str, Video]) -> Video:
    rows = tuple(Transition(Kind(kind), int(pre), int(post)) for kind, pre, post in row["labels"])
    facts = {name: row[name] for name in ("labelled_by", "category", "extra")}
    return replace(videos[row["id"]], rows=rows, **facts)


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


def detection_name(video_id: str) -> str:
    return f"{hashlib.sha256(ascii(video_id).encode()).hexdigest()[:20]}.json"


def detection_path(folder: Path, video_id: str) -> Path:
    return folder / DETECTIONS_FOLDER / detection_name(video_id)


def write_detection(path: Path, detection: Detection) -> None:
    """Where the video is stays in one place, `candidates.json`."""
    write_text(path, "".join(records.json_lines([replace(detection, path=None)])))


def read_detection(folder: Path, video_id: str) -> Detection | None:
    """None in a folder that 0.1.0 mined, or of which only the two text files were kept."""
    if not (path := detection_path(folder, video_id)).exists():
        return None
    if len(found := records.read_json(path).videos) != 1 or found[0].id != video_id or not found[0].has_times:
        raise InputError(path, f"not the detection of '{video_id}'")
    return found[0]


def fingerprint(path: Path) -> str:
    """Tells a file from another, also after it has been copied, without reading all of it."""
    if path.is_dir():
        sizes = sorted((each.name, each.stat().st_size) for each in path.iterdir())
        return hashlib.sha256(ascii(sizes).encode()).hexdigest()[:20]
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for eighth in range(9):
            file.seek(max(0, size - _SAMPLE_BYTES) * eighth // 8)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:20]

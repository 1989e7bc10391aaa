"""Running a detector to collect candidates."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Run, Video
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import atomic_folder
from sbdkit.core.optional import require
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.urls import shown
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import load_dataset
from sbdkit.detection.batch import STALL_SECONDS, Failure, detect_videos, remove_journal
from sbdkit.detection.batch_inputs import VideoFile, list_videos, opened
from sbdkit.detection.single import DetectorLike
from sbdkit.detectors import DEFAULT_DETECTOR
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import (
    ANSWERS_FILE,
    CANDIDATES_FILE,
    SHEETS_FOLDER,
    Candidate,
    Candidates,
    read_candidates,
    write_candidates,
)
from sbdkit.mining.selection import candidates_of, most_useful_first
from sbdkit.mining.sheets import draw_sheets, sheet_name, shown_frames
from sbdkit.parallel import map_items
from sbdkit.parallel.storage import is_storage_uri, require_vacant, staged
from sbdkit.video.paths import is_url, url_parts

DEFAULT_LIMIT = 500
_JOURNAL = ".resume"
_MIN_SCORE_SHARE = 0.25  # of the detector's threshold


class Mined(NamedTuple):
    folder: Path | str  # text for a storage URI
    counts: dict[str, int]  # of each verdict, and of the candidates left `open`
    failures: list[Failure]


def mine(
    source: Dataset | str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    limit: int = DEFAULT_LIMIT,
    min_score: float | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Mined:
    """Collect in `folder` what a detector proposes on a dataset or a folder of videos, most useful first.

    Candidates score at least `min_score`, by default a quarter of the detector's threshold. Those in labelled
    videos are sorted by the labels and all kept. Of the rest, `limit` are kept, with pictures for review.
    """
    if limit < 0:
        raise UsageError(f"the limit must be 0 or more, not {limit}")
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"the least score must be from 0 to 1, not {min_score}")
    require("cv2")  # for the film strips, which are drawn last
    workspace = Workspace.find(workspace)
    dataset, files = _load(source, workspace)
    folder = folder or workspace.root / "candidates" / (Path(dataset.name).name or "videos")
    require_vacant(folder)
    with staged(folder, workspace.root) as local:
        _check_replaceable(local)
        journal = local / _JOURNAL
        run, failures = detect_videos(
            files,
            detector,
            device=device,
            workspace=workspace,
            journal=journal,
            workers=workers,
            progress=progress,
        )
        if not run.videos:
            remove_journal(journal)
            raise InputError(dataset.name, f"none of its videos could be read, such as {failures[0]}")
        failures += _write(_select(dataset, run, local, limit, min_score), files, workers, progress)
        remove_journal(journal)
        counts = Review(local).counts()
    return Mined(shown(folder) if is_storage_uri(folder) else local, counts, failures)


def _check_replaceable(folder: Path) -> None:
    if (folder / ANSWERS_FILE).exists():
        raise InputError(folder, "holds answers, which mining again would orphan: choose another folder")
    if (folder / CANDIDATES_FILE).exists():
        read_candidates(folder)
    elif folder.exists() and not (folder / _JOURNAL).exists() and any(folder.iterdir()):
        raise InputError(folder, "is neither empty nor a candidates folder: choose another")


def _load(
    source: Dataset | str | os.PathLike[str], workspace: WorkspaceLike
) -> tuple[Dataset, list[VideoFile]]:
    if isinstance(source, str) and is_url(source):
        files = list_videos(source)
        return Dataset(
            Path(url_parts(source).path).stem, tuple(Video(file.id, labelled=False) for file in files)
        ), files
    dataset = source if isinstance(source, Dataset) else load_dataset(source, workspace=workspace)
    if not any(video.path for video in dataset.videos):
        raise InputError(dataset.name, "has no video files: `sbdkit ingest` takes their folder as --videos")
    return dataset, list_videos(dataset)


def _select(dataset: Dataset, run: Run, folder: Path, limit: int, min_score: float | None) -> Candidates:
    threshold = run.threshold or 0
    least = threshold * _MIN_SCORE_SHARE if min_score is None else min_score
    references = {video.id: video for video in dataset.videos}
    found: list[Candidate] = []
    videos = {}
    for video in run.videos:
        reference = references[video.id]
        if reference.labelled and reference.frames not in (None, video.frames):
            warn(f"{video.path}: it has {video.frames} frames, but its labels are for {reference.frames}")
        found += candidates_of(video, reference, least)
        videos[video.id] = replace(video, rows=(), extra={}, split=reference.split, group=reference.group)
    ranked = most_useful_first(found, threshold)
    to_review = [item for item in ranked if not item.from_labels][:limit]
    items = (*to_review, *(item for item in ranked if item.from_labels))
    return Candidates(folder, dataset.name, run.name, run.weights_hash or "", videos, items)


def _write(
    candidates: Candidates, files: Sequence[VideoFile], workers: int | None, progress: Progress
) -> list[Failure]:
    strips: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for item in candidates.items:
        if not item.from_labels:
            strips[item.video][sheet_name(item)] = shown_frames(item, candidates.context(item))
    jobs = [(file, strips[file.id]) for file in files if file.id in strips]
    failures = []
    with atomic_folder(candidates.folder / SHEETS_FOLDER) as sheets:
        for done, outcome in enumerate(
            map_items(_draw, jobs, workers=workers, stall_seconds=STALL_SECONDS), 1
        ):
            if outcome.error:
                failures.append(Failure.of(jobs[outcome.index][0], outcome.error))
            for name, picture in (outcome.value or {}).items():
                (sheets / name).write_bytes(picture)
            progress("Film strips", done, len(jobs))
        _check_replaceable(candidates.folder)  # a review may have begun meanwhile
    failed = {failure.video for failure in failures}
    write_candidates(
        replace(candidates, items=tuple(item for item in candidates.items if item.video not in failed))
    )
    return failures


def _draw(job: tuple[VideoFile, dict[str, list[int]]]) -> dict[str, bytes]:
    file, strips = job
    names = list(strips)
    with opened(file) as source:
        return {names[position]: picture for position, picture in draw_sheets(source, list(strips.values()))}

"""Running a detector to collect candidates."""

import os
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import atomic_folder, remove_journal
from sbdkit.core.optional import require
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Run
from sbdkit.core.urls import shown
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.loading import RunLike, load_dataset, load_run
from sbdkit.datasets.readers import parquet
from sbdkit.detectors.registry import DetectorLike
from sbdkit.detectors.scanning import Options
from sbdkit.jobs.detecting import is_run_file, plan_job
from sbdkit.jobs.inputs import VideoFile
from sbdkit.jobs.runner import Failure, Runner
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import (
    ANSWERS_FILE,
    CANDIDATES_FILE,
    DETECTIONS_FOLDER,
    SHEETS_FOLDER,
    Candidates,
    detection_name,
    fingerprint,
    read_candidates,
    write_candidates,
    write_detection,
)
from sbdkit.mining.selection import candidates_of, most_useful_first
from sbdkit.mining.sheets import draw_sheets, sheet_name, shown_frames
from sbdkit.parallel.storage import is_storage_uri, staged
from sbdkit.video.paths import is_url, url_parts

DEFAULT_LIMIT = 500
_JOURNAL = ".resume"
_MIN_SCORE_SHARE = 0.25  # of the detector's threshold


class Mined(NamedTuple):
    folder: Path | str  # text for a storage URI
    counts: dict[str, int]  # of each verdict, and of the candidates left `open`
    failures: list[Failure]


def mine(
    source: RunLike,
    folder: str | os.PathLike[str] | None = None,
    detector: DetectorLike | None = None,
    *,
    limit: int = DEFAULT_LIMIT,
    min_score: float | None = None,
    threshold: float | None = None,
    device: str = "cpu",
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Mined:
    """Collect what a detector proposes, most useful first. Labels sort the candidates where there are any.

    Args:
        source: A dataset, its name, or a folder or storage URI of videos; or a run, instead of the detector.
        folder: The candidates folder. By default `candidates/NAME` in the workspace.
        limit: The most candidates to keep, with pictures for review, from videos without labels.
        min_score: Weaker candidates are dropped. By default a quarter of the threshold.
        overwrite: Also write into a folder that holds other files. One that holds answers is always refused.

    The other arguments are those of `detect_videos`.
    """
    options, workspace = Options.among(locals()), Workspace.find(workspace)
    if limit < 0:
        raise UsageError(f"the limit must be 0 or more, not {limit}")
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"the least score must be from 0 to 1, not {min_score}")
    require("cv2")  # for the film strips, which are drawn last
    dataset, runner = _labels(source, workspace), Runner([], workers, progress)
    find = plan_job(dataset if dataset.videos else source, detector, None, None, options, workspace, runner)
    folder = folder or workspace.root / "candidates" / (Path(dataset.name).name or "videos")
    with staged(folder, workspace.root) as local:
        _check_replaceable(local, overwrite)
        detections = local / _JOURNAL / DETECTIONS_FOLDER  # until the candidates are ready too
        labels, videos, proposed = {video.id: video for video in dataset.videos}, {}, {}
        for _, found in runner.map(find, find.store(local / _JOURNAL)):
            reference, own = labels.get(found.id, Video(found.id, labelled=False)), found.threshold or 0
            warn(*found.warnings)
            if reference.labelled and reference.frames not in (None, found.frames):
                warn(f"{found.path}: it has {found.frames} frames, but its labels are for {reference.frames}")
            write_detection(detections / detection_name(found.id), found)
            least = own * _MIN_SCORE_SHARE if min_score is None else min_score
            proposed[found.id] = list(candidates_of(found, reference, least))
            videos[found.id] = replace(
                found.as_labels(), rows=(), split=reference.split, group=reference.group
            )
        if not videos:
            raise InputError(dataset.name, f"none of its videos could be read, such as {runner.failures[0]}")
        videos = {file.id: videos[file.id] for file in runner.videos if file.id in videos}
        ranked = most_useful_first((item for video in videos for item in proposed[video]), own)
        items = (
            *[item for item in ranked if not item.from_labels][:limit],
            *(item for item in ranked if item.from_labels),
        )
        mined = Candidates(local, dataset.name, found.detector or "", found.weights_hash or "", videos, items)
        prints = {
            id: fingerprint(each.path) for id, each in videos.items() if each.path and each.path.is_file()
        }
        _write(replace(mined, fingerprints=prints), detections, runner)
        remove_journal(local / _JOURNAL)
        counts = Review(local).counts()
    return Mined(shown(folder) if is_storage_uri(folder) else local, counts, runner.failures)


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    if (folder / ANSWERS_FILE).exists():
        raise InputError(folder, "holds answers, which mining again would orphan: choose another folder")
    if (folder / CANDIDATES_FILE).exists():
        read_candidates(folder)
    elif not (folder / _JOURNAL).exists() and any(
        path.name in (SHEETS_FOLDER, DETECTIONS_FOLDER) or not overwrite for path in folder.glob("*")
    ):
        raise InputError(folder, "is neither empty nor a candidates folder: choose another")


def names_a_run(source: str | os.PathLike[str]) -> bool:
    """Of the files that can hold either, tables are taken for labels."""
    file = Path(source)
    is_table = file.suffix.lower() == ".csv" or file.name in (parquet.VIDEOS, parquet.TRANSITIONS)
    return is_run_file(source) and not is_table


def _labels(source: RunLike, workspace: Workspace) -> Dataset:
    """Without videos, if the source is a run or a URL: neither has labels."""
    if isinstance(source, Run) or not isinstance(source, Dataset | str | os.PathLike):
        return Dataset(load_run(source).name, ())
    if not isinstance(source, Dataset) and names_a_run(source):
        return Dataset(Path(source).stem, ())
    if isinstance(source, str) and is_url(source):
        return Dataset(Path(url_parts(source).path).stem, ())
    dataset = source if isinstance(source, Dataset) else load_dataset(source, workspace=workspace)
    if not any(video.path for video in dataset.videos):
        raise InputError(dataset.name, "has no video files: `sbdkit ingest` takes their folder as --videos")
    return dataset


def _write(candidates: Candidates, detections: Path, runner: Runner) -> None:
    strips: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for item in candidates.items:
        if not item.from_labels:
            strips[item.video][sheet_name(item)] = shown_frames(item, candidates.context(item))

    def draw(video: VideoFile, *_: object) -> dict[str, bytes]:
        names, frames = zip(*strips[video.id].items(), strict=True)
        with video.opened() as source:
            return {names[position]: picture for position, picture in draw_sheets(source, frames)}

    runner.videos = [video for video in runner.videos if video.id in strips]
    with atomic_folder(candidates.folder / SHEETS_FOLDER) as sheets:
        for _, pictures in runner.map(draw, step="Film strips"):
            for name, picture in pictures.items():
                (sheets / name).write_bytes(picture)
        _check_replaceable(candidates.folder, True)  # a review may have begun meanwhile
    with atomic_folder(candidates.folder / DETECTIONS_FOLDER) as kept:
        for name in map(detection_name, candidates.videos):
            (detections / name).rename(kept / name)
    shutil.rmtree(detections)
    failed = {failure.video for failure in runner.failures}
    write_candidates(
        replace(candidates, items=tuple(item for item in candidates.items if item.video not in failed))
    )

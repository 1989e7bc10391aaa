"""From a video, a folder, a dataset or a run to the folder that holds its review."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import portable_path, real_path, remove_journal
from sbdkit.core.ids import match_ids
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Detection, Run
from sbdkit.core.transitions import Transition
from sbdkit.core.urls import is_url, shown
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import load_dataset, load_run
from sbdkit.detectors.registry import DetectorLike
from sbdkit.detectors.scanning import Options, detector_spec
from sbdkit.jobs.detecting import plan_job
from sbdkit.jobs.runner import Runner
from sbdkit.mining.answers import Review
from sbdkit.mining.bootstrapped import relocate
from sbdkit.mining.candidates import (
    CANDIDATES_FILE,
    DETECTIONS_FOLDER,
    Candidates,
    detection_path,
    fingerprint,
    read_candidates,
    write_candidates,
    write_detection,
)
from sbdkit.mining.miner import names_a_run

PathLike = str | os.PathLike[str]


def open_review(
    source: PathLike,
    detector: DetectorLike | None = None,
    *,
    run: PathLike | None = None,
    videos: PathLike | None = None,
    folder: PathLike | None = None,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Review:
    """Begin or resume a review. Videos are detected only the first time, and decisions are never dropped.

    Args:
        source: A video, a folder of them, a dataset, a saved run, or a candidates or review folder.
        detector: As for `detect`. Naming another than before replaces the candidates that nobody touched.
        run: Take the candidates of the videos from this run instead.
        videos: The dataset or folder that holds the video files, if they have moved.
        folder: Where the review is kept. By default `reviews/NAME` in the workspace.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        workers: The number of processes that detect. By default one a core.
        progress: Called with a step's name, the work done and its total.
    """
    workspace, runner = Workspace.find(workspace), Runner([], workers, progress, in_process=True)
    if is_url(source):
        raise UsageError(f"{shown(os.fspath(source))}: a review goes back and forth, so download it first")
    moved = None if videos is None else load_dataset(videos, workspace=workspace)
    if Path(source, CANDIDATES_FILE).is_file():
        if detector or run or folder:
            raise UsageError(f"{source} has its candidates already: leave out -d, --run and --folder")
        review = Review(source)
        if moved:
            known = list(review.candidates.videos.values())
            here = match_ids([video.id for video in known], [video.id for video in moved.videos])
            found = relocate([video for video in known if video.id in here] or known, moved)
            review.moved = {video.id: video.path for video in found}
        return review

    place = Path(source) if Path(source).exists() else workspace.manifests / source
    if not place.exists():
        raise InputError(source, "no such video, folder, dataset or run")
    is_run = names_a_run(place)
    if is_run + bool(run) + bool(detector) > 1:
        raise UsageError("a run replaces the detector: give only one of them")
    dataset = load_run(place) if is_run else load_dataset(place.absolute(), workspace=workspace)
    if moved:
        dataset = replace(dataset, videos=tuple(relocate(list(dataset.videos), moved)))
    present = [video for video in dataset.videos if isinstance(video.path, Path) and video.path.exists()]
    if not present:
        raise InputError(source, "none of its video files was found: give their folder as --videos")
    if absent := len(dataset.videos) - len(present):
        warn(f"{source}: {absent:,} of its videos have no file here, and are left out")
    home = Path(folder) if folder else _home(workspace, dataset.name, place)
    return _renewed(home, place, replace(dataset, videos=tuple(present)), detector, run, workspace, runner)


def _home(workspace: Workspace, name: str, source: Path) -> Path:
    """Sources of one name each get a folder of their own."""
    stem = Path(name).name.lstrip(".") or "videos"
    folders = (workspace.root / "reviews" / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    return next(folder for folder in folders if _is_vacant(folder) or _is_for(folder, source))


def _is_vacant(folder: Path) -> bool:
    return all(path.name in (DETECTIONS_FOLDER, ".resume") for path in folder.glob("*"))


def _is_for(folder: Path, source: Path) -> bool:
    origin = (folder / CANDIDATES_FILE).is_file() and read_candidates(folder).source
    return bool(origin) and real_path(folder / str(origin)) == real_path(source)


def _renewed(
    folder: Path,
    source: Path,
    dataset: Dataset,
    detector: DetectorLike | None,
    run: PathLike | None,
    workspace: Workspace,
    runner: Runner,
) -> Review:
    """Bring the folder up to date with its source."""
    if not _is_vacant(folder) and not (
        (folder / CANDIDATES_FILE).exists() and read_candidates(folder).source
    ):
        raise InputError(folder, "is neither empty nor a review's folder: choose another")
    old = None if _is_vacant(folder) else Review(folder)
    before = old.candidates if old else Candidates(folder, dataset.name, "", "", {}, ())
    edited = {video for video in before.videos if old and old.log.revisions.get(video)}
    prints = {video.id: fingerprint(video.path) for video in dataset.videos if video.path}
    for video in dataset.videos:
        if video.id in edited and before.fingerprints.get(video.id) != prints[video.id]:
            cause = f"it has changed since its review in {folder} began: name a new one with --folder"
            raise InputError(video.path or video.id, cause)

    runs = [each for each in (run, source if isinstance(dataset, Run) else None) if each]
    named = [fingerprint(Path(each)) for each in runs]
    named += [(spec := detector_spec(detector, "cpu", workspace)).name, spec.weights_hash] if detector else []
    basis = hashlib.sha256(ascii(named).encode()).hexdigest() if named else before.weights_hash
    is_same = basis == before.weights_hash
    due = [
        video
        for video in dataset.videos
        if not (is_same and before.fingerprints.get(video.id) == prints[video.id])
        or not detection_path(folder, video.id).exists()
    ]
    videos = {name: video for name, video in before.videos.items() if name in edited or name in prints}
    name = before.detector
    for video in due:
        if video.id not in edited:
            videos.pop(video.id, None)
    for found in detect_into(folder, due, detector, run, workspace, runner):
        reached = videos[found.id].frames or 0 if found.id in videos else 0  # edits may lie past a new range
        videos[found.id] = replace(found.as_labels(), rows=(), frames=max(found.frames or 0, reached))
        name = found.detector or ""
    if not videos:
        raise runner.failures[0].error
    warn(*(f"{failure}; it is left out" for failure in runner.failures))

    listed = {video.id: video for video in dataset.videos if video.id in videos}
    ordered = {
        id: replace(videos[id], path=video.path, split=video.split, group=video.group)
        for id, video in listed.items()
    }
    labels = {
        id: replace(video, rows=tuple(_sound_rows(video, videos[id].frames or 0)))
        for id, video in listed.items()
        if video.labelled and not isinstance(video, Detection)
    }
    write_candidates(
        replace(
            before,
            detector=name,
            weights_hash=basis,
            videos=ordered | {id: video for id, video in videos.items() if id not in ordered},
            source=portable_path(real_path(source), real_path(folder)),
            labels=before.labels | labels,
            fingerprints=before.fingerprints | prints,
        )
    )
    return Review(folder)


def _sound_rows(video: Video, frames: int) -> Iterator[Transition]:
    yield from (row for row in video.transitions if row.post_frame < frames)
    for row in video.ignore_ranges:
        if row.pre_frame < frames:
            yield row._replace(post_frame=min(row.post_frame, frames - 1))


def detect_into(
    folder: Path,
    videos: list[Video],
    detector: DetectorLike | None,
    run: PathLike | None,
    workspace: WorkspaceLike,
    runner: Runner,
) -> Iterator[Detection]:
    """Keep each video's detection in the folder. Those that fail are left in the runner."""
    if not videos:
        return
    find = plan_job(videos, detector, run, None, Options(), workspace, runner)
    runner.in_process |= find.is_saved and all(each.given and each.given.has_times for each in runner.videos)
    journal = folder / ".resume"
    for video, found in runner.map(find, None if runner.in_process else find.store(journal)):
        warn(*found.warnings)
        if found.stamp and video.stamp and found.stamp.split(":")[0] != video.stamp.split(":")[0]:
            raise InputError(video.place or video.id, "it has changed in size since the run was made")
        write_detection(detection_path(folder, found.id), found)
        yield found
    remove_journal(journal)

"""The ways out of a review: the editor's corrected run, and ground truth as a dataset."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import real_path
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Detection, Run
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.wording import counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import write_dataset
from sbdkit.datasets.cards import load_card
from sbdkit.datasets.readers import parquet
from sbdkit.datasets.validation import UNCHECKED, flagged
from sbdkit.detectors.scanning import TIMES_ONLY, Options, scan_video
from sbdkit.jobs.runner import Runner
from sbdkit.mining.answers import Review
from sbdkit.mining.bootstrapped import ground_truth
from sbdkit.mining.candidates import Verdict, detection_path
from sbdkit.mining.marks import MarkedVideo
from sbdkit.review.opening import detect_into

_TABLES = parquet.VIDEOS, parquet.TRANSITIONS


def corrected_run(
    review: Review,
    videos: Iterable[str] | None = None,
    *,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Run:
    """What people decided, and the detections that nobody touched, for `write_outputs` and `split`.

    Args:
        review: From `open_review`.
        videos: The ids of the videos wanted. By default all.
        workspace: Where a detector is looked for, if the folder holds no detections yet.
        progress: Called with a step's name, the work done and its total.
    """
    review.log.catch_up()
    wanted = list(review.candidates.videos if videos is None else videos)
    _detect_missing(review, wanted, workspace, progress)
    return Run(review.candidates.name, (_corrected(review.marked(video)) for video in wanted))


def _detect_missing(review: Review, wanted: list[str], workspace: WorkspaceLike, progress: Progress) -> None:
    """A folder that 0.1.0 mined holds only the candidates to review, not the rest of each video's."""
    folder = review.candidates.folder
    due = [review.video(video) for video in wanted if not detection_path(folder, video).exists()]
    _require_files(review, due)
    runner = Runner([], None, progress, in_process=True)
    for found in detect_into(folder, due, None, None, workspace, runner):
        if found.frames != (frames := review.video(found.id).frames):
            detection_path(folder, found.id).unlink()
            raise InputError(found.source, f"it has {found.frames} frames, but its review is for {frames}")
    if runner.failures:
        raise runner.failures[0].error


def _require_files(review: Review, videos: Iterable[Video]) -> None:
    if lost := next((video for video in videos if not (video.path and video.path.exists())), None):
        cause = f"the video '{lost.id}' is not where it was: give its folder as --videos"
        raise InputError(review.candidates.folder, cause)


def _corrected(marked: MarkedVideo) -> Detection:
    found = marked.detection
    assert found
    if disputes := sum(mark.is_disputed for mark in marked.marks.values()):
        warn(
            f"{found.id}: reviewers disagree in {counted(disputes, 'place')}, where the latest answer is used"
        )
    names = {by for mark in marked.marks.values() for by in mark.opinions} | marked.checked.keys()
    inside = (row for row in marked.standing() if row.post_frame < len(found.timeline))
    return replace(
        found,
        path=marked.video.path,
        rows=tuple(row._replace(origin=None) for row in inside),
        cut_at=None,
        threshold=marked.threshold,
        rules=replace(found.rules, min_length=None),  # it has been applied, and must drop no person's cut
        detector=f"{found.detector or 'run'}, reviewed",
        weights_hash=None,
        labelled_by=", ".join(sorted(names)) or None,
    )


class Saved(NamedTuple):
    """What went into a dataset, and what did not."""

    dataset: Dataset
    unsure: int
    disputed: int

    def __str__(self) -> str:
        videos = self.dataset.videos
        frames = sum(video.frames or 0 for video in videos)
        ignored = sum(row.length + 2 for video in videos for row in video.ignore_ranges)
        transitions = counted(sum(len(video.transitions) for video in videos), "transition")
        return (
            f"Saved the dataset {self.dataset.name}: {transitions} in {counted(len(videos), 'video')}, "
            f"with {frames - ignored:,} of {frames:,} frames checked. "
            f"Left out: {self.unsure:,} unsure or ignored, {self.disputed:,} disputed."
        )


def save_dataset(
    review: Review,
    name: str,
    *,
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Saved:
    """Put the ground truth in the workspace, where `score` and recipes find it by name.

    Detections that nobody checked go in as flagged rows, which count only if the dataset is used as a run.

    Args:
        review: From `open_review`.
        name: The dataset's name.
        overwrite: Also replace a dataset that did not come from this review, or that has been changed.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        progress: Called with a step's name, the work done and its total.
    """
    if Path(name).name != name or name.startswith(".") or name in ("", "cards") or not name.isprintable():
        raise UsageError(f"'{name}' cannot name a dataset")
    folder, manifest = review.candidates.folder, Workspace.find(workspace).manifests / name
    if load_card(name, workspace) and not overwrite:
        raise InputError(manifest, "is the place of a published dataset: choose another name")
    written = Written(manifest, real_path(folder), review.candidates.source)
    if manifest.exists() and not overwrite and not all(map(written.is_unchanged, _TABLES)):
        raise InputError(manifest, "did not come from this review: choose another name, or use --overwrite")

    review.log.catch_up()
    touched = [video for video in review.candidates.videos if review.log.edits(video)]
    _detect_missing(review, touched, workspace, progress)
    videos, unsure, disputed = [], 0, 0
    for marked in review.all_marked():
        answered = [mark for mark in marked.marks.values() if mark.opinions and mark.decision]
        disputed += sum(mark.is_disputed for mark in answered)
        unsure += sum(mark.decision.verdict is Verdict.UNSURE for mark in answered if mark.decision)
        if truth := ground_truth(marked):
            _require_files(review, [truth])
            videos.append(_with_unchecked(_at_full_length(truth, marked, progress), marked))
    if not videos:
        raise InputError(folder, "no candidate has been judged, and no range marked as checked, yet")
    dataset = Dataset(name, tuple(videos))
    write_dataset(dataset, manifest)
    written.replace_with({table: manifest / table for table in _TABLES})
    return Saved(dataset, unsure, disputed)


def _at_full_length(truth: Video, marked: MarkedVideo, progress: Progress) -> Video:
    """A run of a range does not say how long its video is."""
    if not truth.path or not marked.detection or marked.detection.reached_end is not False:
        return truth
    frames = scan_video(truth.path, TIMES_ONLY, Options(), truth.id, progress).frames or 0
    rest = [Transition(Kind.IGNORE, marked.frames, frames - 1)] * (frames > marked.frames)
    return replace(truth, frames=frames, rows=(*truth.rows, *rest))


def _with_unchecked(truth: Video, marked: MarkedVideo) -> Video:
    if not marked.checked and not any(mark.opinions for mark in marked.marks.values()):
        return truth
    labelled = {row[1:3] for row in truth.rows if row.kind is not Kind.IGNORE}
    rest = (flagged(row, UNCHECKED) for row in marked.standing() if row[1:3] not in labelled)
    return replace(truth, rows=tuple(sorted([*truth.rows, *rest], key=lambda row: row[1:3])))

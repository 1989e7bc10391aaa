"""Footage to composite from: videos whose lengths and transitions are known."""

import os
from collections.abc import Sequence
from dataclasses import replace

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitError, warn
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import WorkspaceLike, cache_folder
from sbdkit.datasets import load_dataset
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.job import is_output
from sbdkit.synth.takes import Take
from sbdkit.video import VideoReader

SourceLike = Dataset | str | os.PathLike[str] | None

# In a small source one bad file can change the split. In a large one, jobs replace it when they meet it.
_MAX_OPENED_AHEAD = 200
# Losing some clean footage costs little, and a missed cut inside a window makes its label wrong.
_SCREENING_THRESHOLD = 0.3


def load_source(
    source: SourceLike = None,
    *,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """A dataset, a UCF101 tree or a folder of videos, or else the built-in footage.

    Videos without labels, or of unknown length, are screened with the default detector. Those that cannot
    be read are left out with a warning.
    """
    if source is None:
        from sbdkit.synth.builtin import builtin_footage

        return builtin_footage(progress)
    dataset = source if isinstance(source, Dataset) else load_dataset(source, workspace=workspace)
    filmed = [video for video in dataset.videos if video.path]
    if not filmed:
        raise SbdkitError(f"{dataset.name} has no video files; add them with `sbdkit ingest --videos DIR`")
    if absent := len(dataset.videos) - len(filmed):
        warn(f"{dataset.name}: left out {absent} of its videos, for which it has no file")
    # With the output inside the source folder, a second run would otherwise take it for footage.
    filmed = [video for video in filmed if video.labelled or not (video.path and is_output(video.path))]
    opens = len(filmed) <= _MAX_OPENED_AHEAD
    videos = [video for video in filmed if is_readable(video, opens=opens)]
    if unknown := [video for video in videos if not _is_known(video)]:
        screened = _screened(unknown, workspace, workers, progress)
        videos = [
            screened.get(video.id, video) for video in videos if _is_known(video) or video.id in screened
        ]
    return Dataset(dataset.name, tuple(videos))


def is_readable(video: Video, *, opens: bool = True) -> bool:
    """Whether the file is there and, with `opens`, gives a first frame. If not, a warning says why."""
    try:
        if not video.path or not video.path.exists():
            raise InputError(video.path or video.id, "no such file")
        if opens:
            with VideoReader(video.path, threads=1):
                pass
    except InputError as error:
        warn_unreadable(error)
        return False
    return True


def warn_unreadable(error: SbdkitError) -> None:
    warn(f"left out {error}")


def without_unreadable(takes: Sequence[Take], footage: FootageCache, error: InputError) -> list[Take]:
    """The takes of all videos but the one that `error` names, for another try at an edit."""
    rest = [take for take in takes if os.fspath(footage.paths[take.clip]) != error.path]
    if len(rest) == len(takes):
        raise error
    warn_unreadable(error)
    if len(rest) < 2:
        raise SbdkitError("too little footage is left without the videos that cannot be read")
    return rest


def _is_known(video: Video) -> bool:
    return video.labelled and video.frames is not None


def _screened(
    videos: Sequence[Video], workspace: WorkspaceLike, workers: int | None, progress: Progress
) -> dict[str, Video]:
    from sbdkit.jobs.detecting import detect_videos

    run, failures = detect_videos(
        Dataset("source", tuple(videos)),
        threshold=_SCREENING_THRESHOLD,
        workspace=workspace,
        journal=cache_folder() / "screened",
        keep_frame_scores=False,
        workers=workers,
        progress=lambda _, done, total: progress("Screening footage", done, total),
    )
    for failure in failures:
        warn_unreadable(failure.error)
    given = {video.id: video for video in videos}
    return {
        found.id: replace(
            given[found.id],
            rows=(*given[found.id].rows, *found.transitions),
            frames=found.frames,
            labelled=True,
            labelled_by=given[found.id].labelled_by or found.detector,
        )
        for found in run.videos
    }

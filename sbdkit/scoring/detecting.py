"""A detector's run on a dataset, decoding only the videos for which no stored result still holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sbdkit.core.dataset import Run, Video
from sbdkit.core.errors import InputError, SbdkitError
from sbdkit.core.progress import Progress
from sbdkit.core.version import __version__
from sbdkit.core.workspace import Workspace
from sbdkit.detection.batch import detect_videos
from sbdkit.detection.batch_inputs import list_videos
from sbdkit.detectors import load_detector

STAMP = "stamp"


class Detected(NamedTuple):
    run: Run
    failures: list[InputError]


def has_file(video: Video) -> bool:
    return video.path is not None and video.path.exists()


def bring_up_to_date(
    stored: Run | None,
    name: str,
    detector: str,
    videos: Sequence[Video],
    *,
    device: str,
    workspace: Workspace,
    progress: Progress,
) -> Detected:
    """`stored` itself if it is still right. A video that has since been removed keeps its result."""
    wanted = _empty_run(name, detector, device, workspace)
    reusable = stored if stored and replace(stored, videos=()) == wanted else wanted
    kept = {video.id: video for video in reusable.videos}
    stamps = _stamps(videos)
    changed = _changed(reusable, stamps)
    stale = [video for video in videos if video.id not in kept or video.id in changed]
    failures = [
        InputError(video.path, "no such file") for video in stale if video.path and video.id not in stamps
    ]
    if not (present := [video for video in stale if video.id in stamps]):
        return Detected(reusable, failures)
    batch = detect_videos(present, detector, device=device, workspace=workspace, progress=progress)
    for video in present:
        kept.pop(video.id, None)
    kept |= {video.id: replace(video, extra={STAMP: stamps[video.id]}) for video in batch.run.videos}
    run = replace(wanted, videos=tuple(kept[key] for key in sorted(kept)))
    return Detected(run, failures + [failure.error for failure in batch.failures])


def is_out_of_date(run: Run, detector: str, videos: Sequence[Video], workspace: Workspace) -> bool:
    """Whether its videos or its detector have changed since. A model that has gone cannot be compared."""
    if _changed(run, _stamps(videos)):
        return True
    try:
        return replace(run, videos=()) != _empty_run(run.name, detector, "cpu", workspace)
    except SbdkitError:
        return False


def _empty_run(name: str, detector: str, device: str, workspace: Workspace) -> Run:
    """All that a run made today would say about how it was made."""
    loaded = load_detector(detector, device=device, workspace=workspace)
    return Run(
        name,
        (),
        detector=loaded.name,
        weights_hash=loaded.weights_hash,
        threshold=loaded.threshold,
        settings={"sbdkit": __version__},
    )


def _stamps(videos: Sequence[Video]) -> dict[str, str]:
    return {file.id: file.stamp for file in list_videos(video for video in videos if has_file(video))}


def _changed(run: Run, stamps: dict[str, str]) -> set[str]:
    return {
        video.id for video in run.videos if video.id in stamps and video.extra.get(STAMP) != stamps[video.id]
    }

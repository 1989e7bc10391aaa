"""From a recipe's sources to videos that may be trained on."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Kind
from sbdkit.core.workspace import Workspace
from sbdkit.datasets import load_dataset
from sbdkit.datasets.timelines import meant_for
from sbdkit.mining.bootstrapped import bootstrapped_dataset, relocate
from sbdkit.training.recipe import Recipe, Source
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size


def training_videos(recipe: Recipe, source: Source, workspace: Workspace) -> list[Video]:
    """The source's labelled videos, with files and lengths. Those of any split but training are left out."""
    dataset = load_dataset(source.dataset, workspace=workspace)
    if source.labels:
        file, files = recipe.path.resolve().parent / source.labels, [video.path for video in dataset.videos]
        with meant_for(file, lambda: files):
            labels = load_dataset(file)
        dataset = replace(labels, videos=tuple(relocate(list(labels.videos), dataset)))
    if source.answers:
        dataset = bootstrapped_dataset(recipe.path.parent / source.answers, videos=dataset)
    videos = [video for video in dataset.videos if not video.is_held_out]
    if not videos:
        raise InputError(source.dataset, "has no training split, and test videos are never trained on")
    videos = [video for video in videos if video.labelled]
    if not videos:
        raise InputError(
            source.dataset, "has no labels: add a transitions.csv, or use sbdkit mine and review"
        )
    if source.kind == "real" and any(row.kind is Kind.UNKNOWN for video in videos for row in video.rows):
        raise InputError(source.dataset, "holds master shots, which serve only as a synthetic source")
    videos = [video for video in videos if video.path]
    if not videos:
        raise InputError(source.dataset, "has no video files: run sbdkit ingest with --videos DIR")
    return [video if video.frames else replace(video, frames=_count_frames(video)) for video in videos]


def related_videos(recipe: Recipe, ids: Collection[str], videos: Sequence[Video]) -> list[Video]:
    """The videos with these ids and the others of their groups, which look alike. Each is listed once."""
    if unknown := set(ids) - {video.id for video in videos}:
        raise InputError(recipe.path, f"no training video '{min(unknown)}' to hold out")
    groups = {video.group for video in videos if video.id in ids and video.group}
    return list({video.path: video for video in videos if video.id in ids or video.group in groups}.values())


def _count_frames(video: Video) -> int:
    assert video.path
    with VideoReader(video.path) as reader:
        return sum(len(batch) for batch in reader.batches(Size(16, 16)))

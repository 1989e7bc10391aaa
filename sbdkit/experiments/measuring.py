"""Measuring a dataset's frames once, and scoring many ways of deciding on them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import SbdkitError
from sbdkit.core.progress import Progress
from sbdkit.core.results import Run
from sbdkit.core.workspace import Workspace
from sbdkit.datasets import load_dataset
from sbdkit.detectors import Findings
from sbdkit.detectors.blocks import ACCEPTED, Measures
from sbdkit.scoring import Score, score
from sbdkit.video import FrameBatch, Size, VideoReader

Measured = dict[str, list[Measures]]
"""By video id."""


def labelled_videos(name: str, workspace: Workspace) -> Dataset:
    dataset = load_dataset(name, workspace=workspace)
    videos = tuple(video for video in dataset.videos if video.labelled and video.path)
    if not videos:
        raise SbdkitError(f"{name} has no labelled video with a file; see `sbdkit ingest --videos DIR`")
    return replace(dataset, videos=videos)


def measure_videos(
    dataset: Dataset,
    size: Size,
    measure: Callable[[Iterable[FrameBatch]], Iterable[Measures]],
    progress: Progress,
) -> Measured:
    measured = {}
    for done, video in enumerate(dataset.videos, 1):
        assert video.path
        with VideoReader(video.path) as reader:
            measured[video.id] = list(measure(reader.batches(size)))
        progress(f"Measuring {dataset.name}", done, len(dataset.videos))
    return measured


def score_findings(
    dataset: Dataset, findings: Mapping[str, Iterable[Findings]], protocol: str, threshold: float = ACCEPTED
) -> Score:
    videos = tuple(
        replace(video, rows=tuple(row for found in findings[video.id] for row in found.candidates))
        for video in dataset.videos
    )
    return score(dataset, Run("experiment", videos, threshold=threshold), protocol)


def long_gradual_recall(result: Score) -> float | None:
    return result.measures.shares["long_gradual_recall"].value

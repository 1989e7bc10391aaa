"""Scoring in a workspace: every run that is made or given is filed, so that reports can be drawn later."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, SbdkitError, UsageError, warn
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.loading import PathLike, check_threshold
from sbdkit.scoring.filing import Filer, refuse_repeated_names
from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, make_protocols
from sbdkit.scoring.reference import Reference
from sbdkit.scoring.result import Score
from sbdkit.scoring.store import Labels, Request, stored_runs


class Benchmark(NamedTuple):
    scores: list[Score]  # by protocol, then in the order of the runs
    failures: list[InputError]  # videos that a detector could not read, which count as misses


def score_runs(
    reference: PathLike,
    runs: Sequence[PathLike] = (),
    detectors: Sequence[PathLike] = (),
    protocols: Sequence[str] = (DEFAULT_PROTOCOL,),
    *,
    threshold: float | None = None,
    videos: Collection[str] | None = None,
    split: str | None = None,
    format: str | None = None,
    run_format: str | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
    **settings: int | None,
) -> Benchmark:
    """Score detectors and runs (files, or names of stored runs) under each protocol, and file them.

    Given neither, it scores the workspace's runs for the dataset, or the default detector if there is none.
    """
    workspace = Workspace.find(workspace)
    check_threshold(threshold)
    rules = make_protocols(list(protocols), **settings)
    labels = Labels.of(reference, format, workspace)
    dataset = labels.load(workspace)
    selection = Reference.of(dataset, _named(dataset, videos, split), workspace)
    is_all = len(selection.videos) == sum(video.labelled for video in dataset.videos)
    ids = None if is_all else sorted(video.id for video in selection.videos)
    requests = [Request(rule.name, rule.settings, ids, threshold) for rule in rules]
    filer = Filer(labels, dataset, selection.videos, workspace, device, progress)

    # Files are read before any detector runs, so that a bad one costs no time and leaves nothing behind.
    given = [entry for run in dict.fromkeys(runs) for entry in filer.given(run, run_format, threshold)]
    entries = [*map(filer.of_detector, dict.fromkeys(detectors)), *given] or filer.stored_or_default()
    refuse_repeated_names(entries)
    filed = [filer.file(entry, requests) for entry in entries]
    return Benchmark([request.score(selection, run) for request in requests for run in filed], filer.failures)


def _named(dataset: Dataset, videos: Collection[str] | None, split: str | None) -> Collection[str] | None:
    if split is None:
        return videos
    if videos:
        raise UsageError("name videos or a split, not both")
    if not (members := [video.id for video in dataset.videos if video.split == split and video.labelled]):
        splits = a_few(sorted({video.split for video in dataset.videos if video.split})) or "none"
        raise UsageError(f"{dataset.name} has no labelled videos in a split '{split}'; its splits: {splits}")
    return members


def stored_scores(workspace: WorkspaceLike = None, datasets: Collection[str] = ()) -> Iterator[Score]:
    """Score again, with today's labels, all that has been scored in the workspace or on these datasets."""
    workspace = Workspace.find(workspace)
    folders = stored_runs(workspace)
    known = sorted({folder.dataset for folder in folders})
    if unknown := [name for name in datasets if name not in known]:
        raise UsageError(f"nothing has been scored on {a_few(unknown)}, only on: {a_few(known) or 'none'}")

    dataset_of = cache(lambda labels: labels.load(workspace))
    reference_of = cache(lambda labels, videos: Reference.of(dataset_of(labels), videos, workspace))
    for folder in folders:
        if (datasets and folder.dataset not in datasets) or not (record := folder.read_record()):
            continue
        run, scored = folder.read_run(), []
        for request in record.requests:
            try:
                reference = reference_of(record.labels, tuple(request.videos or ()))
            except SbdkitError as error:
                warn(f"{folder.path} is left out, since its labels cannot be used any more: {error}")
            else:
                scored.append(request.score(reference, run))
        if scored and record.detector:
            _warn_if_out_of_date(scored[0], record.detector, record.labels, workspace)
        yield from scored


def _warn_if_out_of_date(score: Score, detector: str, labels: Labels, workspace: Workspace) -> None:
    from sbdkit.scoring.detecting import is_out_of_date  # files are scored without a decoder

    if is_out_of_date(score.run, detector, score.reference.dataset.videos, workspace):
        warn(
            f"{score.run.name} on {score.dataset} is reported as it was stored, but its videos or detector "
            f"have changed since: `sbdkit score --gt {labels.location}` makes it again"
        )

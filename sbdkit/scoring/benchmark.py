"""Scoring in a workspace: every run that is made or given is filed, so that reports can be drawn later."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, SbdkitError, warn
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.scoring.filing import Filer, refuse_repeated_names
from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, make_protocols
from sbdkit.scoring.result import Score
from sbdkit.scoring.scorer import Location, check_threshold
from sbdkit.scoring.store import Labels, Request, stored_runs
from sbdkit.scoring.videos import select_videos


class Benchmark(NamedTuple):
    scores: list[Score]  # by protocol, then in the order of the runs
    failures: list[InputError]  # videos that a detector could not read, which count as misses


def score_runs(
    reference: Location,
    runs: Sequence[Location] = (),
    detectors: Sequence[Location] = (),
    protocols: Sequence[str] = (DEFAULT_PROTOCOL,),
    *,
    threshold: float | None = None,
    videos: Collection[str] | None = None,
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
    selected = select_videos(dataset, videos)
    ids = sorted(video.id for video in selected) if videos else None
    requests = [Request(rule.name, rule.settings, ids, threshold) for rule in rules]
    filer = Filer(labels, dataset, selected, workspace, device, progress)

    # Files are read before any detector runs, so that a bad one costs no time and leaves nothing behind.
    given = [filer.given(run, run_format, threshold) for run in dict.fromkeys(runs)]
    entries = [*map(filer.of_detector, dict.fromkeys(detectors)), *given] or filer.stored_or_default()
    refuse_repeated_names(entries)
    filed = [filer.file(entry, requests) for entry in entries]
    return Benchmark([request.score(dataset, run) for request in requests for run in filed], filer.failures)


def stored_scores(workspace: WorkspaceLike = None, datasets: Collection[str] = ()) -> Iterator[Score]:
    """Score again, with today's labels, all that has been scored in the workspace or on these datasets."""
    workspace = Workspace.find(workspace)
    references: dict[Labels, Dataset] = {}
    for folder in stored_runs(workspace):
        if (datasets and folder.path.parent.name not in datasets) or not (record := folder.read_record()):
            continue
        run = folder.read_run()
        try:
            if record.labels not in references:
                references[record.labels] = record.labels.load(workspace)
            yield from [request.score(references[record.labels], run) for request in record.requests]
        except SbdkitError as error:
            warn(f"{folder.path} is left out, since its labels cannot be used any more: {error}")

"""Scoring in a workspace: every run that is made or given is filed, so that reports can be drawn later."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from warnings import catch_warnings

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, SbdkitError, SbdkitWarning, UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Run
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import write_dataset
from sbdkit.datasets.cards import Card, load_card
from sbdkit.datasets.loading import PathLike, RunLike, check_threshold, load_dataset, load_runs
from sbdkit.datasets.timelines import meant_for
from sbdkit.scoring.filing import FiledRun, Labels, ScoreRequest
from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, make_protocol, make_protocols
from sbdkit.scoring.reference import Reference, check_columns
from sbdkit.scoring.result import Score
from sbdkit.scoring.scorer import score_against
from sbdkit.scoring.speed import sample_of, stored_speed, time_detectors, write_speeds

if TYPE_CHECKING:  # files are scored without a decoder
    from sbdkit.detectors import DetectorLike
    from sbdkit.detectors.base import DetectorSpec

T = TypeVar("T")
ALL_DETECTORS = "all"


class AbsentDatasetError(SbdkitError):
    """The dataset has a card, but its labels are not here and cannot be downloaded."""

    def __init__(self, name: str, card: Card) -> None:
        super().__init__(
            f"{name} is not in the workspace; add it with `sbdkit ingest {name} PATH`. {card.where}"
        )
        self.name, self.card = name, card


class Benchmark(NamedTuple):
    scores: list[Score]  # by protocol, then in the order of the runs
    failures: list[InputError]  # videos that a detector could not read, which count as misses


def score_runs(
    reference: Dataset | PathLike,
    runs: Sequence[RunLike] = (),
    detectors: "Sequence[DetectorLike]" = (),
    protocols: Sequence[str] = (DEFAULT_PROTOCOL,),
    *,
    threshold: float | None = None,
    tolerance: int | None = None,
    short_gradual: int | None = None,
    videos: Collection[str] | None = None,
    split: str | None = None,
    data: PathLike | None = None,
    format: str | None = None,
    run_format: str | None = None,
    speed: bool | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Benchmark:
    """Score runs and detectors under each protocol, and file them: all that `sbdkit score` does.

    Given neither, it scores the workspace's runs for the dataset, or the default detector if there is none.

    Args:
        runs: Anything that `load_run` takes, or names of stored runs.
        detectors: Each is run on the videos for which no stored result of it still holds. `all` stands for
            ours and the peers that are installed.
        split: Score only the videos of this split.
        data: A folder with the labels and videos as their makers deliver them, to ingest first under the
            name `reference`. Labels that a card knows how to download need none.
        format: The format of the annotations, where it is ambiguous.
        run_format: Likewise, of the runs.
        speed: Time the detectors side by side, on a sample of the videos. By default only with `all`.

    The other arguments are those of `score` and `detect_videos`.
    """
    workspace = Workspace.find(workspace)
    check_threshold(threshold)
    rules = make_protocols(list(protocols), tolerance=tolerance, short_gradual=short_gradual)
    labels, dataset = _open_labels(reference, data, format, workspace, workers, progress)
    selection = Reference.of(dataset, videos, workspace, split)
    is_all = len(selection.videos) == sum(video.labelled for video in dataset.videos)
    ids = None if is_all else sorted(video.id for video in selection.videos)
    requests = [ScoreRequest(rule.name, rule.settings, ids, threshold) for rule in rules]

    # Files are read before any detector runs, so that a bad one costs no time and leaves nothing behind.
    stored = FiledRun.all(workspace, dataset.name)
    entries = [
        entry
        for run in _unique(runs)
        for entry in _given(run, stored, dataset, run_format, threshold, workspace)
    ]
    if not runs and not detectors:
        entries = [
            (filed, None) for filed in stored if filed.labels == labels or _shares_videos(filed.run, dataset)
        ]
        detectors = [] if entries else ["fast"]
    speed = ALL_DETECTORS in detectors if speed is None else speed
    if speed and not detectors:
        raise UsageError("--speed times the detectors that are named with -d, and none is")
    made = [_of_detector(detector, dataset, device, workspace) for detector in _each_of(detectors)]
    uses = Counter(filed.folder.name.casefold() for filed, _ in (*made, *entries))
    if clashing := [name for name, count in uses.items() if count > 1]:
        raise UsageError(f"two runs would be filed under one name, '{clashing[0]}': rename one of them")

    has_files, failures = any(video.path and video.path.exists() for video in selection.videos), []
    for filed, spec in made:
        run, failed = filed.renewed(spec, selection, device, workers, progress)
        if not run.videos:
            raise failed[-1] if has_files else _without_videos(spec.name, dataset.name)
        filed.save(run, labels, requests)
        failures += failed
    for filed, given in entries:
        if not given and has_files and (own := filed.own_detector(device, workspace)):
            given, failed = filed.renewed(own, selection, device, workers, progress)
            failures += failed
        elif not given and has_files and filed.detector:
            warn(f"{filed.detector} is gone, or is code that only -d can name: it is not run again")
        filed.save(given if given and (given.videos or not filed.detector) else filed.run, labels, requests)
    if isinstance(reference, Dataset):
        write_dataset(dataset, labels.location)
    if speed and (sample := sample_of(made[0][0].run.videos)):
        progress("Timing", 0, 1)
        write_speeds(made[0][0].folder.parent, time_detectors([spec for _, spec in made], sample, device))
        progress("Timing", 1, 1)
    notes: list[tuple[FiledRun, list[str]]] = [(filed, []) for filed, _ in made] + [
        (filed, filed.staleness(dataset, workspace)) for filed, _ in entries
    ]
    selection = selection.within(filed.run for filed, _ in notes)
    return Benchmark([_score(request, selection, *each) for request in requests for each in notes], failures)


def score_sets(references: Sequence[str], by: Sequence[str] = (), **options: Any) -> Benchmark:
    """`score_runs` on each set. A set or a column of `by` that is not there is refused before any is run."""
    if len(references) > 1 and (options.get("runs") or options.get("data") or options.get("videos")):
        raise UsageError("a RUN, --data and --video belong to one dataset, so give --gt once")
    if len(references) > 1 or by:
        workspace = Workspace.find(options.get("workspace"))
        data, progress = options.get("data"), options.get("progress", no_progress)
        with catch_warnings(action="ignore", category=SbdkitWarning) if not data else nullcontext():
            datasets = [
                _open_labels(each, data, options.get("format"), workspace, options.get("workers"), progress)[
                    1
                ]
                for each in dict.fromkeys(references)
            ]
        if len({dataset.name.casefold() for dataset in datasets}) < len(datasets):
            raise UsageError("two of the sets have one name, under which both would be filed: rename one")
        check_columns([Reference.of(dataset, None, workspace) for dataset in datasets], by)
    results = [score_runs(reference, **options) for reference in dict.fromkeys(references)]
    scores = [score for result in results for score in result.scores]
    return Benchmark(scores, [failure for result in results for failure in result.failures])


def _open_labels(
    reference: Dataset | PathLike,
    data: PathLike | None,
    format: str | None,
    workspace: Workspace,
    workers: int | None,
    progress: Progress,
) -> tuple[Labels, Dataset]:
    """The reference, which is first ingested if it comes with `data` or has a card and is not here."""
    name = "" if isinstance(reference, Dataset) else os.fspath(reference)
    is_absent = name and not (workspace.manifests / name).exists() and not _has_files(Path(name))
    if data is not None or (is_absent and (card := load_card(name, workspace))):
        from sbdkit.datasets.ingestion import ingest, ingest_delivery

        if data is not None:
            if not name or Path(name).name != name:
                raise UsageError("with --data, --gt is the dataset's name, such as trecvid2007")
            ingest_delivery(name, Path(data), format, workspace, workers, progress)
        elif card and card.downloads:
            ingest(name, format=format, workspace=workspace, progress=progress)
        elif card:
            raise AbsentDatasetError(name, card)
        format = None
    if isinstance(reference, Dataset):  # a copy is filed with its runs
        copy = FiledRun.open(workspace, reference.name, ".labels").folder / reference.name
        return Labels(os.fspath(copy.resolve())), reference
    path = Path(reference)
    is_name = not format and os.fspath(reference) == path.name and (workspace.manifests / path).is_dir()
    labels = Labels(os.fspath(path if is_name or not path.exists() else path.resolve()), format)
    return labels, load_dataset(labels.location, format=format, workspace=workspace)


def _has_files(path: Path) -> bool:
    return path.is_file() or any(path.glob("*"))


def _unique(items: Iterable[T]) -> Iterable[T]:
    return {each if isinstance(each, str | Path) else id(each): each for each in items}.values()


def _each_of(detectors: "Sequence[DetectorLike]") -> "Iterable[DetectorLike]":
    if ALL_DETECTORS in detectors:
        from sbdkit.detectors.registry import all_detectors

        detectors = [*all_detectors(), *(each for each in detectors if each != ALL_DETECTORS)]
    return _unique(detectors)


def _given(
    run: RunLike,
    stored: list[FiledRun],
    dataset: Dataset,
    format: str | None,
    threshold: float | None,
    workspace: Workspace,
) -> list[tuple[FiledRun, Run | None]]:
    """Where each run is to be filed, with the run unless it is there already."""
    if isinstance(run, str | os.PathLike):
        path = Path(run)
        for filed in stored:
            if (
                any(map(path.samefile, (filed.folder, filed.file)))
                if path.exists()
                else run == filed.folder.name
            ):
                return [(filed, None)]
    with meant_for(run, lambda: (video.path for video in dataset.videos)):
        runs = load_runs(run, format=format, threshold=threshold)
    return [
        (replace(FiledRun.open(workspace, dataset.name, each.name), detector=None), each) for each in runs
    ]


def _shares_videos(run: Run, dataset: Dataset) -> bool:
    """Labels given by path may share their file's name, and nothing else, with others scored before."""
    return bool(match_ids((video.id for video in run.videos), (video.id for video in dataset.videos)))


def _of_detector(
    detector: "DetectorLike", dataset: Dataset, device: str, workspace: Workspace
) -> "tuple[FiledRun, DetectorSpec]":
    from sbdkit.detectors.registry import DETECTORS, PEERS
    from sbdkit.detectors.scanning import detector_spec

    spec, name = (
        detector_spec(detector, device, workspace),
        f"{type(detector).__module__}:{type(detector).__name__}",
    )
    if isinstance(detector, str | os.PathLike):
        is_folder = detector not in DETECTORS | PEERS and Path(detector).is_dir()
        name = os.fspath(Path(detector).resolve() if is_folder else detector)
    return replace(FiledRun.open(workspace, dataset.name, spec.name), detector=name), spec


def _without_videos(detector: str, dataset: str) -> SbdkitError:
    return SbdkitError(
        f"{detector} has no current run on {dataset}, whose videos are not here: put them in a folder with "
        f"its labels and run `sbdkit score --gt {dataset} --data FOLDER`, "
        f"or give a run with `sbdkit score --gt {dataset} RUN`"
    )


def _score(request: ScoreRequest, reference: Reference, filed: FiledRun, warnings: Sequence[str]) -> Score:
    protocol = make_protocol(request.protocol, **request.settings)
    score = score_against(reference, filed.run, protocol, request.threshold, warnings)
    return replace(score, speed=stored_speed(filed.folder.parent, filed.run))


def stored_scores(workspace: WorkspaceLike = None, datasets: Collection[str] = ()) -> Iterator[Score]:
    """Score again, with today's labels, all that has been scored in the workspace or on these datasets."""
    workspace = Workspace.find(workspace)
    stored = FiledRun.all(workspace)
    known = sorted({filed.folder.parent.name for filed in stored})
    if unknown := [name for name in datasets if name not in known]:
        raise UsageError(f"nothing has been scored on {a_few(unknown)}, only on: {a_few(known) or 'none'}")
    stored = [filed for filed in stored if not datasets or filed.folder.parent.name in datasets]
    dataset_of = cache(
        lambda labels: load_dataset(labels.location, format=labels.format, workspace=workspace)
    )

    @cache
    def reference_of(labels: Labels, videos: tuple[str, ...]) -> Reference:
        runs = (filed.run for filed in stored if filed.labels == labels)
        return Reference.of(dataset_of(labels), videos, workspace).within(runs)

    for filed in stored:
        warnings = None
        for request in filed.requests:
            try:
                reference = reference_of(filed.labels, tuple(request.videos or ()))
            except SbdkitError as error:
                warn(f"{filed.folder} is left out, since its labels cannot be used any more: {error}")
                continue
            warnings = filed.staleness(reference.dataset, workspace) if warnings is None else warnings
            yield _score(request, reference, filed, warnings)

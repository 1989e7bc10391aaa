"""Scoring one run against one reference."""

from collections.abc import Collection
from dataclasses import replace

from sbdkit.core.dataset import Dataset, Run
from sbdkit.core.errors import UsageError, warn
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.datasets import load_dataset, load_run
from sbdkit.datasets.flags import with_transitions
from sbdkit.datasets.loading import PathLike, check_threshold
from sbdkit.scoring.counts import ALL
from sbdkit.scoring.frame_curves import is_frame_level
from sbdkit.scoring.matching import Matching
from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, Protocol, make_protocol
from sbdkit.scoring.reference import Reference
from sbdkit.scoring.result import Score
from sbdkit.scoring.videos import pair_videos


def score(
    reference: Dataset | PathLike,
    run: Dataset | PathLike,
    protocol: str | Protocol = DEFAULT_PROTOCOL,
    *,
    threshold: float | None = None,
    videos: Collection[str] | None = None,
    workspace: WorkspaceLike = None,
    **settings: int | None,
) -> Score:
    """Score a run, or a file that holds one, against a dataset, its name or its annotations.

    `threshold` decides anew which of the run's candidates count. `videos` restricts scoring to those
    named. `settings` are the protocol's, such as `tolerance`. Nothing is written.
    """
    if isinstance(protocol, str):
        protocol = make_protocol(protocol, **settings)
    elif settings:
        raise UsageError("give settings with a protocol's name, not with a protocol that has its own")
    if not isinstance(reference, Dataset):
        reference = load_dataset(reference, workspace=workspace)
    return score_against(Reference.of(reference, videos, workspace), run, protocol, threshold)


def score_against(
    reference: Reference, run: Dataset | PathLike, protocol: Protocol, threshold: float | None
) -> Score:
    run = _as_run(run, threshold)
    paired = pair_videos(reference, run)
    matchings, dropped = {}, {}
    for video in paired:
        detections = [row for row in video.candidates if row.passes(run.threshold)]
        matchings[video.video.id] = protocol.judge(video.references, detections, video.is_ignored)
        if count := len(video.references) + len(detections) - _rows_in(matchings[video.video.id][ALL]):
            dropped[video.video.id] = count
    if dropped:
        warn(
            f"{protocol.name} leaves out rows that overlap another of the same list, {sum(dropped.values())} "
            f"in all when {run.name} is scored on {reference.dataset.name}: see {a_few(list(dropped))}"
        )
    return Score(reference, run, protocol, paired, matchings)


def _as_run(run: Dataset | PathLike, threshold: float | None) -> Run:
    check_threshold(threshold)
    if not isinstance(run, Dataset):
        run = load_run(run, threshold=threshold)
    if not isinstance(run, Run):
        run = Run(run.name, run.videos)
    if not run.frame_scores and all(row.score is None for video in run.videos for row in video.rows):
        return replace(run, threshold=None)  # it decides nothing, so the signature must not name it
    if threshold is None or threshold == run.threshold:
        return run
    return with_transitions(run, threshold) if is_frame_level(run) else replace(run, threshold=threshold)


def _rows_in(matching: Matching) -> int:
    hits = 2 * len(matching.found) - len(matching.reused)
    return hits + len(matching.misses) + len(matching.false_alarms) + len(matching.excused)

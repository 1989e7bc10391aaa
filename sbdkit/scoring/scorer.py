"""Scoring one run against one reference."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.results import Detection, Run
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.datasets.loading import PathLike, RunLike, load_dataset, load_run
from sbdkit.datasets.timelines import meant_for
from sbdkit.scoring.counts import ALL
from sbdkit.scoring.matching import Matching, PairedVideo
from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, Protocol, make_protocol
from sbdkit.scoring.reference import Reference
from sbdkit.scoring.result import Score

if TYPE_CHECKING:
    from sbdkit.detectors.base import Scanner


def score(
    reference: Dataset | PathLike,
    run: "RunLike | Scanner",
    protocol: str | Protocol = DEFAULT_PROTOCOL,
    *,
    threshold: float | None = None,
    tolerance: int | None = None,
    short_gradual: int | None = None,
    videos: Collection[str] | None = None,
    workspace: WorkspaceLike = None,
) -> Score:
    """Score a run against a reference. Nothing is written.

    Args:
        reference: A dataset, its name in the workspace, or a path to annotations.
        run: Anything that `load_run` takes, or a detector object to run on the reference's videos.
        protocol: `overlap`, `trecvid`, `clipshots`, `transnet`, `pyscenedetect`, or a `Protocol`.
        threshold: Decides anew which of the run's candidates count.
        tolerance: Frames of slack, for `transnet` (2) and `pyscenedetect` (0).
        short_gradual: The longest gradual, in frames, that `trecvid` counts as a cut (5).
        videos: Score only the videos with these ids.
        workspace: Where datasets and cards are looked for by name.
    """
    if isinstance(protocol, str):
        protocol = make_protocol(protocol, tolerance=tolerance, short_gradual=short_gradual)
    elif tolerance is not None or short_gradual is not None:
        raise UsageError("give settings with a protocol's name, not with a protocol that has its own")
    if not isinstance(reference, Dataset):
        reference = load_dataset(reference, workspace=workspace)
    selection = Reference.of(reference, videos, workspace)
    if hasattr(run, "scan"):
        from sbdkit.jobs.detecting import detect_videos  # files are scored without a decoder

        run, failures = detect_videos(selection.videos, cast("Scanner", run))
        warn(*map(str, failures))
    with meant_for(run, lambda: (video.path for video in selection.videos)):
        found = load_run(run)
    return score_against(selection.within([found]), found, protocol, threshold)


def score_against(
    reference: Reference, run: Run, protocol: Protocol, threshold: float | None, warnings: Sequence[str] = ()
) -> Score:
    run = load_run(run, threshold=threshold)
    if not any(
        video.cut_at is not None or any(row.score is not None for row in video.rows) for video in run.videos
    ):
        # Its threshold decides nothing, so the signature must not name it.
        run = Run(run.name, (replace(video, threshold=None) for video in run.videos))
    # Ids are matched over the whole reference, so that a selection cannot make an ambiguous one unique.
    in_run = {video.id: video for video in run.videos}
    matched = match_ids([video.id for video in reference.dataset.videos], in_run)
    paired = [PairedVideo.of(video, in_run.get(matched.get(video.id, ""))) for video in reference.videos]
    matchings, dropped = {}, {}
    for pair in paired:
        detections = pair.found.transitions if pair.found else []
        matchings[pair.video.id] = protocol.judge(pair.references, detections, pair.is_ignored)
        if count := len(pair.references) + len(detections) - _rows_in(matchings[pair.video.id][ALL]):
            dropped[pair.video.id] = count
    caveats = [*warnings, *reference.warnings, *_caveats(run.name, paired)]
    if strangers := sorted(in_run.keys() - matched.values()):
        lacking = f"{reference.dataset.name} lacks {len(strangers)} of the videos in {run.name}"
        caveats.append(f"{lacking}, which are not scored: {a_few(strangers)}")
    if dropped:
        caveats.append(
            f"{protocol.name} leaves out rows that overlap another of the same list, {sum(dropped.values())} "
            f"in all when {run.name} is scored on {reference.dataset.name}: see {a_few(list(dropped))}"
        )
    warn(*caveats)
    return Score(reference, run, protocol, paired, matchings, tuple(caveats))


def _caveats(run: str, paired: Sequence[PairedVideo]) -> Iterator[str]:
    found = [(pair.video, pair.found) for pair in paired if pair.found]
    lists = {
        "leaves out {} of {} videos, whose transitions count as misses": [
            pair.video.id for pair in paired if not pair.found
        ],
        "covers only part of {} of {} videos, and transitions in the rest count as misses": [
            f"{video.id} (frames {each.first_frame}-{each.frame_range[-1]})"
            for video, each in found
            if _is_partial(video, each)
        ],
        "met damage in {} of {} videos": [
            # By id, since reports are published and a warning starts with a path.
            f"{video.id} ({'; '.join(text.split(': ', 1)[-1] for text in each.warnings)})"
            for video, each in found
            if each.warnings
        ],
    }
    for text, names in lists.items():
        if names:
            yield f"{run} {text.format(len(names), len(paired))}: {a_few(names)}"


def _is_partial(video: Video, found: Detection) -> bool:
    if not found.has_times or found.first_frame:
        return found.has_times
    if found.reached_end and not found.warnings:  # unless it was made on a shorter copy
        return any(row.post_frame >= len(found.timeline) for row in video.transitions)
    known = max([video.frames or 0, *(row.post_frame + 1 for row in video.transitions)])
    return len(found.timeline) < known or (found.reached_end is False and not video.frames)


def _rows_in(matching: Matching) -> int:
    hits = 2 * len(matching.found) - len(matching.reused)
    return hits + len(matching.misses) + len(matching.false_alarms) + len(matching.excused)

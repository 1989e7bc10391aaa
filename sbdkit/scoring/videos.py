"""Lining a run up with its reference, video by video."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import SbdkitError, UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.transitions import Kind, Transition
from sbdkit.scoring.matching import Rows, in_order, touch_test


@dataclass(frozen=True, slots=True)
class PairedVideo:
    """A reference video and what a run says about it."""

    video: Video
    id_in_run: str | None
    references: Rows
    candidates: Rows
    is_ignored: Callable[[Transition], bool] | None


def select_videos(reference: Dataset, names: Collection[str] | None) -> list[Video]:
    """The labelled videos, or those of them that are named."""
    labelled = [video for video in reference.videos if video.labelled]
    if not labelled:
        raise SbdkitError(f"{reference.name} has no labelled videos, so there is nothing to score against")
    if names:
        matched = match_ids(list(dict.fromkeys(names)), [video.id for video in labelled])
        if unknown := [name for name in names if name not in matched]:
            known = some_names(video.id for video in labelled)
            raise UsageError(f"{reference.name} has no labelled video {some_names(unknown)}; it has {known}")
        wanted = set(matched.values())
        labelled = [video for video in labelled if video.id in wanted]
    if any(row.kind is Kind.UNKNOWN for video in labelled for row in video.rows):
        raise SbdkitError(
            f"{reference.name} holds master shots, whose joins are of unknown kind: "
            "it serves as source footage and cannot be scored against"
        )
    return labelled


def pair_videos(reference: Dataset, selected: Sequence[Video], run: Dataset) -> list[PairedVideo]:
    # Ids are matched over the whole reference, so that a selection cannot make an ambiguous one unique.
    in_run = {video.id: video for video in run.videos}
    matched = match_ids([video.id for video in reference.videos], list(in_run))
    if left_out := [video.id for video in selected if video.id not in matched]:
        warn(
            f"{run.name} leaves out {len(left_out)} of {len(selected)} videos, "
            f"whose transitions count as misses: {some_names(left_out)}"
        )
    if strangers := sorted(in_run.keys() - matched.values()):
        warn(
            f"{reference.name} lacks {len(strangers)} of the videos in {run.name}, "
            f"which are not scored: {some_names(strangers)}"
        )
    return [_pair(video, in_run[matched[video.id]] if video.id in matched else None) for video in selected]


def _pair(video: Video, found: Video | None) -> PairedVideo:
    ignore_ranges = in_order(video.ignore_ranges)
    return PairedVideo(
        video,
        id_in_run=found.id if found else None,
        references=in_order(video.transitions),
        candidates=in_order(found.transitions) if found else (),
        is_ignored=touch_test(ignore_ranges) if ignore_ranges else None,
    )


def some_names(names: Iterable[str], limit: int = 5) -> str:
    listed = list(names)
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit} more" if len(listed) > limit else "")

"""Lining a run up with its reference, video by video."""

from collections.abc import Callable
from dataclasses import dataclass

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import warn
from sbdkit.core.ids import match_ids
from sbdkit.core.transitions import Transition
from sbdkit.core.wording import a_few
from sbdkit.scoring.matching import Rows, in_order, touch_test
from sbdkit.scoring.reference import Reference


@dataclass(frozen=True, slots=True)
class PairedVideo:
    """A reference video and what a run says about it."""

    video: Video
    id_in_run: str | None
    references: Rows
    candidates: Rows
    is_ignored: Callable[[Transition], bool] | None


def pair_videos(reference: Reference, run: Dataset) -> list[PairedVideo]:
    dataset, selected = reference.dataset, reference.videos
    # Ids are matched over the whole reference, so that a selection cannot make an ambiguous one unique.
    in_run = {video.id: video for video in run.videos}
    matched = match_ids([video.id for video in dataset.videos], list(in_run))
    if left_out := [video.id for video in selected if video.id not in matched]:
        warn(
            f"{run.name} leaves out {len(left_out)} of {len(selected)} videos, "
            f"whose transitions count as misses: {a_few(left_out)}"
        )
    if strangers := sorted(in_run.keys() - matched.values()):
        warn(
            f"{dataset.name} lacks {len(strangers)} of the videos in {run.name}, "
            f"which are not scored: {a_few(strangers)}"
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

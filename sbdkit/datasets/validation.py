"""Judging rows after they are read. Nothing is dropped: a row that cannot be right is flagged."""

from dataclasses import replace
from itertools import pairwise
from operator import itemgetter
from typing import TypeVar

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, warn
from sbdkit.core.transitions import GRADUAL_KINDS, Kind, Origin, Transition
from sbdkit.core.wording import a_few, counted

MAX_WARNINGS = 100  # for each kind of problem
PAST_END = "lies past the end of the video"
UNCHECKED = "is a detection that nobody has checked"  # so it counts in a run, but not as a label

AnyDataset = TypeVar("AnyDataset", bound=Dataset)


def validated(dataset: AnyDataset, *, wide_cuts: bool) -> AnyDataset:
    """Rows in order of frame, the impossible ones flagged, and kinds made to agree with spans."""
    videos = []
    for video in dataset.videos:
        rows = tuple(sorted([_judged(row, wide_cuts) for row in video.rows], key=itemgetter(1, 2)))
        videos.append(video if rows == video.rows else replace(video, rows=rows))
    return replace(dataset, videos=tuple(videos))


def _judged(row: Transition, wide_cuts: bool) -> Transition:
    kind, span = row.kind, row.post_frame - row.pre_frame
    if span < 0:
        return flagged(row, "ends before it starts")
    if row.pre_frame < 0:
        return flagged(row, "has a negative frame")
    if span == 0 and kind is not Kind.IGNORE:
        return flagged(row, "ends where it starts")
    if span == 1 and kind in GRADUAL_KINDS:
        return row._replace(kind=Kind.SHARP)
    if span > 1 and kind is Kind.SHARP and not wide_cuts:
        return row._replace(kind=Kind.GRADUAL)
    return row


def flagged(row: Transition, problem: str) -> Transition:
    return row if row.problem else row._replace(origin=(row.origin or Origin())._replace(problem=problem))


def flag_past_end(video: Video) -> Video:
    """Flag transitions whose new shot would begin after the video's last frame."""
    if not (frames := video.frames):
        return video
    rows = tuple(
        flagged(row, PAST_END) if row.post_frame >= frames and row.kind is not Kind.IGNORE else row
        for row in video.rows
    )
    return replace(video, rows=rows)


def with_unchecked(dataset: AnyDataset) -> AnyDataset:
    if not any(row.problem == UNCHECKED for video in dataset.videos for row in video.rows):
        return dataset
    return replace(dataset, videos=tuple(_without_flag(video, UNCHECKED) for video in dataset.videos))


def without_past_end_flags(video: Video) -> Video:
    return _without_flag(video, PAST_END)


def _without_flag(video: Video, problem: str) -> Video:
    rows = tuple(
        row._replace(origin=row.origin._replace(problem=None))
        if row.origin and row.problem == problem
        else row
        for row in video.rows
    )
    return replace(video, rows=rows)


def problems(dataset: Dataset) -> list[InputError]:
    """Each flagged row, as the error that strict reading raises for it."""
    return [error for errors in _problems_by_cause(dataset).values() for error in errors]


def _problems_by_cause(dataset: Dataset) -> dict[str, list[InputError]]:
    found: dict[str, list[InputError]] = {}
    for video in dataset.videos:
        for row in video.rows:
            if (origin := row.origin) and origin.problem not in (None, UNCHECKED):
                cause = f"the transition ({row.pre_frame}, {row.post_frame}) of {video.id} {origin.problem}"
                error = InputError(origin.file or dataset.name, cause, origin.line)
                found.setdefault(origin.problem or "", []).append(error)
    return found


def report_problems(dataset: Dataset, *, strict: bool) -> None:
    if strict and (found := problems(dataset)):
        more = f" (and {len(found) - 1} more cannot be right)" if len(found) > 1 else ""
        raise InputError(found[0].path, found[0].cause + more, found[0].line)
    for errors in _problems_by_cause(dataset).values():
        named = errors if len(errors) <= MAX_WARNINGS else errors[:3]
        for error in named:
            warn(f"{error}; it is flagged and will not be scored")
        if rest := len(errors) - len(named):
            warn(
                f"{rest} more rows are flagged likewise; once ingested, `sbdkit datasets NAME` lists them all"
            )


def report_overlaps(dataset: Dataset) -> None:
    """Either of two overlapping rows may be the right one, so both stay sound."""
    overlaps = [
        f"{video.id} ({old.pre_frame}, {old.post_frame}) and ({new.pre_frame}, {new.post_frame})"
        for video in dataset.videos
        for old, new in pairwise(video.transitions)
        if new.pre_frame < old.post_frame
    ]
    if overlaps:
        warn(f"transitions overlap in {counted(len(overlaps), 'place')}, and are kept: {a_few(overlaps, 3)}")

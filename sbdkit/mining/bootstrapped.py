"""From answered candidates to training data."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import write_text
from sbdkit.core.ids import match_ids
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import load_dataset, write_dataset
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import Answer, Candidate, Span, Verdict

_MARKER = ".bootstrapped"
_DOUBT_FRAMES = 2  # a transition that nobody judged may reach this far past its suspected ends


def bootstrapped_dataset(
    folder: str | os.PathLike[str],
    *,
    videos: Dataset | str | os.PathLike[str] | None = None,
    workspace: WorkspaceLike = None,
) -> Dataset:
    """A labelled dataset of the videos with answers, in which all that nobody judged is an ignore range.

    What is left beside the transitions, above all around the candidates judged `none`, is hard negatives.
    `videos` is the dataset or folder that holds the files, if they are not where they were mined.
    """
    review = Review(folder)
    candidates = review.candidates
    answered: dict[str, dict[Candidate, Answer]] = defaultdict(dict)
    for position, answer in review.answers().items():
        if _is_decided(answer):
            answered[candidates.items[position].video][candidates.items[position]] = answer
    labelled = [
        _label(video, answered[video.id]) for video in candidates.videos.values() if video.id in answered
    ]
    if videos is not None:
        source = videos if isinstance(videos, Dataset) else load_dataset(videos, workspace=workspace)
        labelled = list(relocate(labelled, source))
    return Dataset(candidates.name, tuple(labelled))


def save_bootstrapped(
    folder: str | os.PathLike[str],
    name: str,
    *,
    videos: Dataset | str | os.PathLike[str] | None = None,
    workspace: WorkspaceLike = None,
) -> Dataset:
    """Put `bootstrapped_dataset` in the workspace, where recipes find it by `name`.

    It replaces only a dataset that was saved in this way.
    """
    if Path(name).name != name or name.startswith(".") or name in ("", "cards"):
        raise UsageError(f"'{name}' cannot name a dataset")
    manifest = Workspace.find(workspace).manifests / name
    if manifest.exists() and not (manifest / _MARKER).exists():
        raise InputError(manifest, "is a dataset that did not come from a review: choose another name")
    dataset = replace(bootstrapped_dataset(folder, videos=videos, workspace=workspace), name=name)
    if not dataset.videos:
        raise InputError(folder, "no candidate has been judged none, sharp or gradual yet")
    if lost := [video.id for video in dataset.videos if not (video.path and video.path.exists())]:
        raise InputError(
            folder, f"the video '{lost[0]}' is not where it was mined: give its folder as --videos"
        )
    write_text(manifest / _MARKER, "")
    write_dataset(dataset, manifest)
    return dataset


def _is_decided(answer: Answer) -> bool:
    has_no_extent = answer.verdict is Verdict.GRADUAL and answer.post_frame == answer.pre_frame + 1
    return answer.verdict is not Verdict.UNSURE and not has_no_extent


def _label(video: Video, answers: Mapping[Candidate, Answer]) -> Video:
    frames = video.frames or 0
    found = {
        (each.pre_frame, each.post_frame) for each in answers.values() if each.verdict is not Verdict.NONE
    }
    judged = found | {(item.pre_frame, item.post_frame) for item in answers if not item.from_labels}
    doubtful = {span for item in answers for span in item.neighbours} - judged

    known = {frame for item in answers for frame in item.context(frames)}
    known -= _frames_in((pre - _DOUBT_FRAMES, post + _DOUBT_FRAMES) for pre, post in doubtful)
    known |= _frames_in(found)
    rows = [*_merged(found), *_ignore_all_but(known, frames)]
    return replace(
        video,
        rows=tuple(sorted(rows, key=lambda row: (row.pre_frame, row.post_frame))),
        labelled_by=", ".join(sorted({answer.by for answer in answers.values()})),
    )


def _frames_in(spans: Iterable[Span]) -> set[int]:
    return {frame for pre, post in spans for frame in range(pre, post + 1)}


def _merged(spans: Iterable[Span]) -> list[Transition]:
    """Several candidates may have found one transition."""
    merged: list[Span] = []
    for pre, post in sorted(spans):
        if merged and pre < merged[-1][1]:
            merged[-1] = merged[-1][0], max(post, merged[-1][1])
        else:
            merged.append((pre, post))
    return [Transition(Kind.SHARP if post == pre + 1 else Kind.GRADUAL, pre, post) for pre, post in merged]


def _ignore_all_but(known: set[int], frames: int) -> Iterator[Transition]:
    start = 0
    for frame in [*sorted(frame for frame in known if frame < frames), frames]:
        if frame > start:
            yield Transition(Kind.IGNORE, start, frame - 1)
        start = frame + 1


def relocate(videos: list[Video], source: Dataset) -> Iterator[Video]:
    present = {video.id: video for video in source.videos if video.path}
    matches = match_ids([video.id for video in videos], list(present))
    for video in videos:
        if video.id not in matches:
            raise InputError(source.name, f"has no file for the video '{video.id}'")
        match = present[matches[video.id]]
        if match.frames not in (None, video.frames):
            cause = f"'{video.id}' has {match.frames} frames, but its labels are for {video.frames}"
            raise InputError(source.name, cause)
        yield replace(video, path=match.path)

"""From what people answered and checked to ground truth."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.ids import match_ids
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.datasets import load_dataset
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import CONTEXT_FRAMES, Span, Verdict
from sbdkit.mining.marks import MarkedVideo, merged, stretches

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
    labelled = [truth for marked in review.all_marked() if (truth := ground_truth(marked))]
    if videos is not None:
        source = videos if isinstance(videos, Dataset) else load_dataset(videos, workspace=workspace)
        labelled = list(relocate(labelled, source))
    return Dataset(review.candidates.name, tuple(labelled))


def ground_truth(marked: MarkedVideo) -> Video | None:
    """The video's labels, with ignore ranges over what is unchecked, unsure or disputed. None if all is."""
    decided, doubtful, ignored = [], [], []
    for mark in marked.marks.values():
        if (decision := mark.decision) is None:
            doubtful += [mark.row[1:3]] if mark.standing(marked.threshold) else []
        elif mark.is_disputed:
            doubtful += [each.span for each in mark.opinions.values()]
        elif decision.verdict is not Verdict.UNSURE:
            decided.append((mark, decision))
        elif decision.kind is Kind.IGNORE:
            ignored.append(decision.span)
        else:
            doubtful.append(decision.span)
    checked = marked.checked_by_anyone()
    if not decided and not checked.any():
        return None
    known = checked.copy()

    def note(spans: Iterable[Span], is_known: bool, margin: int = 0) -> None:
        for first, last in spans:
            known[max(0, first - margin) : last + margin + 1] = is_known

    # The answer to a mined candidate also covers the frames that were shown with it.
    mined = [mark.mined for mark, decision in decided if mark.mined and not decision.is_implied]
    said = [decision for mark, decision in decided if mark.opinions and not decision.is_implied]
    found = [decision for _, decision in decided if decision.is_transition]
    judged = {each.span for each in found} | {mark.row[1:3] for mark, _ in decided if mark.opinions}
    note((item.key[1:] for item in mined), True, CONTEXT_FRAMES)
    note((each.span for each in said), True)
    note({span for item in mined for span in item.neighbours} - judged, False, _DOUBT_FRAMES)
    known |= checked
    note(doubtful, False, _DOUBT_FRAMES)
    note((each.span for each in found), True)
    note(ignored, False)

    def counts(span: Span) -> bool:
        return bool(known[span[0] : span[1] + 1].any())

    labels = [each.row for mark, each in decided if each.is_transition and not (mark.opinions or mark.mined)]
    given = (each.row for mark, each in decided if each.is_transition and (mark.opinions or mark.mined))
    rows = [*labels, *merged(row for row in given if counts(row[1:3]))]
    rows += [Transition(Kind.IGNORE, *span) for span in stretches(~known)]
    names = {each.by for mark, decision in decided for each in (decision, *mark.opinions.values())}
    names |= {by for by, mask in marked.checked.items() if mask.any()}
    names |= {marked.labels.labelled_by or "labels"} if marked.labels else set()
    return replace(
        marked.labels or marked.video,
        path=marked.video.path,
        rows=tuple(sorted(rows, key=lambda row: row[1:3])),
        labelled_by=", ".join(sorted(names)),
    )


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

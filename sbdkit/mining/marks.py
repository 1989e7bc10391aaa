"""One video under review: its candidates and labels, with what each person has said about them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Video
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind, Origin, Transition, kind_of_span
from sbdkit.mining.candidates import Answer, Candidate, Span, Verdict
from sbdkit.mining.edits import Edit

Key = tuple[int, int, int]  # the ends that a mark began with, and its `twin`
Mask = NDArray[np.bool_]  # a flag for each frame
DEFAULT_THRESHOLD = 0.5


class Opinion(NamedTuple):
    verdict: Verdict
    kind: Kind
    pre_frame: int
    post_frame: int
    by: str
    is_implied: bool = False  # by checking a range

    @property
    def is_transition(self) -> bool:
        return self.verdict in (Verdict.SHARP, Verdict.GRADUAL)

    @property
    def span(self) -> Span:
        return self.pre_frame, self.post_frame

    @property
    def row(self) -> Transition:
        return Transition(self.kind, *self.span, origin=Origin(label=f"by {self.by}"))


@dataclass(slots=True)
class Mark:
    """A candidate, a label, or something that a person added."""

    row: Transition  # as it began
    is_detection: bool = False  # it stands, untouched, if it reaches the threshold
    is_added: bool = False
    mined: Candidate | None = None
    label: Opinion | None = None  # what the dataset says, until a person says otherwise
    opinions: dict[str, Opinion] = field(default_factory=dict)  # by person, the latest last
    overruled: list[Opinion] = field(default_factory=list)
    is_covered: bool = False  # untouched, but within what was decided on another mark

    @property
    def decision(self) -> Opinion | None:
        return next(reversed(self.opinions.values()), self.label)

    @property
    def is_disputed(self) -> bool:
        said = {each[:4] if each.is_transition else each.verdict for each in self.opinions.values()}
        return len(said - {Verdict.UNSURE}) > 1

    @property
    def is_open(self) -> bool:
        return self.decision is None and not self.is_covered

    def standing(self, threshold: float | None) -> Transition | None:
        """For an editor: the latest decision or, failing one, what the detector says."""
        decided = [each for each in self.opinions.values() if each.verdict is not Verdict.UNSURE]
        if decision := decided[-1] if decided else self.label:
            return decision.row if decision.is_transition else None
        stands = self.is_detection and not self.is_covered and self.row.passes(threshold)
        return self.row if stands else None

    def hear(self, opinion: Opinion, settles: bool) -> None:
        self.opinions.pop(opinion.by, None)
        if settles:
            self.overruled += [each for each in self.opinions.values() if each[:4] != opinion[:4]]
            self.opinions.clear()
        self.opinions[opinion.by] = opinion


class MarkedVideo:
    """The result of playing a video's edits over what was proposed for it."""

    def __init__(
        self,
        video: Video,
        detection: Detection | None,
        mined: Sequence[Candidate],
        labels: Video | None,
        edits: Iterable[Edit],
        threshold: float | None,
    ) -> None:
        self.video, self.detection, self.labels = video, detection, labels
        self.frames = video.frames or 0
        own = detection.threshold if detection else DEFAULT_THRESHOLD
        self.threshold = own if threshold is None else threshold
        self.marks = self._proposed(mined)
        self.checked: dict[str, Mask] = {}  # by person
        self._by_end = sorted(self.marks, key=lambda key: key[1])
        for edit in edits:
            self._check(edit) if edit.is_range else self._answer(edit)
        self._cover()

    def _proposed(self, mined: Sequence[Candidate]) -> dict[Key, Mark]:
        marks, found = {}, self.detection
        if found:
            kept = {row[1:3] for row in found.boundaries} if self.labels is None else ()
            for row in found.candidates:
                marks[*row[1:3], 0] = Mark(Transition(*row[:4]), row[1:3] in kept)
        for item in mined:
            mark = marks.setdefault((*item.key[1:], 0), Mark(Transition(*item[1:5]), found is None))
            mark.mined, mark.label = item, item.from_labels and _opinion(item.from_labels, None)
        for row in self.labels.rows if self.labels else ():
            assert self.labels
            verdict = Verdict.UNSURE if row.kind is Kind.IGNORE else _verdict_of(row)
            label = Opinion(verdict, *row[:3], self.labels.labelled_by or "labels")
            twin = 0
            while (mark := marks.setdefault((*row[1:3], twin), Mark(row))).label:
                twin += 1
            mark.label = label
        return marks

    def _answer(self, edit: Edit) -> None:
        assert edit.candidate and isinstance(edit.verdict, Verdict)
        _, pre, post = edit.candidate
        opinion = _opinion(Answer(edit.verdict, edit.pre_frame, edit.post_frame, edit.by), edit.kind)
        mark = self.marks.setdefault((pre, post, edit.twin), Mark(Transition(opinion.kind, pre, post)))
        mark.is_added |= edit.added
        # In format 1 the latest answer counted, and stored labels must stay what they were.
        mark.hear(opinion, edit.settles or edit.format_version == 1)

    def _check(self, edit: Edit) -> None:
        first, last, is_checked = edit.pre_frame, edit.post_frame, edit.verdict == "checked"
        self.checked.setdefault(edit.by, np.zeros(self.frames, bool))[first : last + 1] = is_checked
        if not is_checked:
            for mark in self.marks.values():
                own = mark.opinions.get(edit.by)
                if own and own.is_implied and first <= own.post_frame <= last:
                    del mark.opinions[edit.by]
            return
        for kind, pre, post in edit.standing:
            mark = self.marks.setdefault((pre, post, 0), Mark(Transition(kind, pre, post)))
            if mark.decision is None:
                mark.hear(Opinion(_verdict_of(mark.row), kind, pre, post, edit.by, True), False)
        start = bisect_left(self._by_end, first, key=lambda key: key[1])
        for key in self._by_end[start : bisect_right(self._by_end, last, key=lambda key: key[1])]:
            if (mark := self.marks[key]).decision is None:
                mark.hear(Opinion(Verdict.NONE, *mark.row[:3], edit.by, True), False)

    def _cover(self) -> None:
        """A transition that a person placed replaces the detections within it.

        So does a decision on a candidate that has since been detected anew, with other ends.
        """
        detected = {row[1:3] for row in self.detection.candidates} if self.detection else set()
        joins = np.zeros(self.frames, bool)  # between each frame and the next
        for key, mark in self.marks.items():
            if (decision := mark.decision) and decision.is_transition:
                joins[decision.pre_frame : decision.post_frame] = True
            is_gone = self.detection and not (key[:2] in detected or mark.is_added or mark.label)
            if is_gone and decision and decision.verdict is not Verdict.UNSURE:
                joins[key[0] : key[1]] = True
        before = [0, *np.cumsum(joins).tolist()]
        for (pre, post, _), mark in self.marks.items():
            is_undecided = mark.decision is None or mark.decision.verdict is Verdict.UNSURE
            mark.is_covered = is_undecided and 0 <= pre < post <= self.frames and before[post] > before[pre]

    def standing(self) -> list[Transition]:
        """The editor's transitions: what people decided, and the detections that nobody touched."""
        rows = [row for mark in self.marks.values() if (row := mark.standing(self.threshold))]
        decided = merged(row for row in rows if row.origin)
        return sorted([*decided, *(row for row in rows if not row.origin)], key=lambda row: row[1:3])

    def checked_by_anyone(self) -> Mask:
        """A video that came with labels was checked by whoever made them."""
        return np.logical_or.reduce([np.full(self.frames, self.labels is not None), *self.checked.values()])


def _verdict_of(row: Transition) -> Verdict:
    return Verdict.GRADUAL if row.length else Verdict.SHARP


def _opinion(answer: Answer, kind: Kind | None) -> Opinion:
    verdict, pre, post, by = answer
    if verdict is Verdict.GRADUAL and post == pre + 1:  # it does not say how far the transition reaches
        verdict = Verdict.UNSURE
    usual = kind_of_span(pre, post)
    return Opinion(verdict, usual if verdict is Verdict.SHARP else kind or usual, pre, post, by)


def merged(rows: Iterable[Transition]) -> list[Transition]:
    """Several marks may stand for one transition."""
    kept: list[Transition] = []
    for row in sorted(rows, key=lambda row: row[1:3]):
        if kept and row.pre_frame < (last := kept[-1]).post_frame:
            longer = max(last, row, key=lambda each: each.length)
            kept[-1] = longer._replace(pre_frame=last.pre_frame, post_frame=max(last[2], row[2]))
        else:
            kept.append(row)
    return kept


def stretches(mask: Mask) -> list[Span]:
    """The first and last frame of each run of flags."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [(start, stop - 1) for start, stop in edges]

"""Which of a detector's candidates to keep, in what order, and what labels already say about them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from sbdkit.core.dataset import Video
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind, Transition
from sbdkit.mining.candidates import CONTEXT_FRAMES, Answer, Candidate, Verdict

_SLACK_FRAMES = 2  # by which a candidate may miss a labelled transition and still mean it
_GRADUAL_BONUS = 0.5  # graduals are where detectors err, and what the paper mines
_HALVING_RANK = 50  # a video's 51st candidate counts half, so that one strobing video cannot fill the list


class _Rows:
    """Finds the rows that touch a span, without a pass over all of them."""

    def __init__(self, rows: Iterable[Transition]) -> None:
        self._rows = sorted(rows, key=lambda row: row.pre_frame)
        self._furthest = list(accumulate((row.post_frame for row in self._rows), max))

    def near(self, span: Transition, margin: int) -> list[Transition]:
        first, last = span.pre_frame - margin, span.post_frame + margin
        start = bisect_left(self._furthest, first)
        stop = bisect_right(self._rows, last, key=lambda row: row.pre_frame)
        return [row for row in self._rows[start:stop] if row.post_frame >= first]


def candidates_of(found: Detection, reference: Video, min_score: float) -> Iterator[Candidate]:
    """The detector's rows in `found` from `min_score` up, sorted by `reference` if that is labelled."""
    proposed = {(row.pre_frame, row.post_frame): row for row in found.candidates if row.passes(min_score)}
    others = _Rows(reference.rows if reference.labelled else proposed.values())
    for span, row in proposed.items():
        if not 0 <= row.pre_frame < row.post_frame < (found.frames or 0):
            continue
        neighbours = {(other.pre_frame, other.post_frame) for other in others.near(row, CONTEXT_FRAMES)}
        if reference.labelled:
            answer = _sort_by_labels(row, others.near(row, _SLACK_FRAMES), reference.labelled_by or "labels")
            neighbours.discard((answer.pre_frame, answer.post_frame))
        else:
            answer = None
            neighbours.discard(span)
        yield Candidate(found.id, row.kind, *span, row.score, tuple(sorted(neighbours)), answer)


def _sort_by_labels(row: Transition, nearby: list[Transition], by: str) -> Answer:
    if not nearby:
        return Answer(Verdict.NONE, row.pre_frame, row.post_frame, by)
    sound = [label for label in nearby if label.kind not in (Kind.IGNORE, Kind.UNKNOWN) and not label.problem]
    if not sound:
        return Answer(Verdict.UNSURE, row.pre_frame, row.post_frame, by)
    label = max(
        sound, key=lambda label: min(label.post_frame, row.post_frame) - max(label.pre_frame, row.pre_frame)
    )
    return Answer(Verdict.GRADUAL if label.length else Verdict.SHARP, label.pre_frame, label.post_frame, by)


def most_useful_first(candidates: Iterable[Candidate], threshold: float) -> list[Candidate]:
    taken: Counter[str] = Counter()
    worth = {}
    for candidate in sorted(candidates, key=lambda each: -_usefulness(each, threshold)):
        worth[candidate] = _usefulness(candidate, threshold) / (1 + taken[candidate.video] / _HALVING_RANK)
        taken[candidate.video] += 1
    return sorted(worth, key=lambda candidate: -worth[candidate])


def _usefulness(candidate: Candidate, threshold: float) -> float:
    """With labels, how wrong the detector was. Without, how unsure."""
    score = threshold if candidate.score is None else candidate.score
    if answer := candidate.from_labels:
        return {Verdict.NONE: score, Verdict.UNSURE: 0.0}.get(answer.verdict, 1 - score)
    room = threshold if score < threshold else 1 - threshold
    doubt = 1 - abs(score - threshold) / room if room else 1.0
    return doubt + (0 if candidate.kind is Kind.SHARP else _GRADUAL_BONUS)

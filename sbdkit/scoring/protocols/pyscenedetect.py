"""The rule of PySceneDetect's benchmark."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from sbdkit.core.transitions import Transition
from sbdkit.scoring.counts import GRADUAL, SHARP
from sbdkit.scoring.matching import Matching, Rows, sharp_and_gradual
from sbdkit.scoring.protocols.base import Protocol


@dataclass(frozen=True)
class PySceneDetect(Protocol):
    name = "pyscenedetect"
    summary = (
        "PySceneDetect's rule: a detection is one frame without a kind. Any that lies outside the reference "
        "graduals is judged as a cut. “All” is the sum of the two classes."
    )

    tolerance: int = 0

    @property
    def reach(self) -> int:
        return self.tolerance

    def match(self, references: Rows, detections: Rows) -> dict[str, Matching]:
        cuts, graduals = sharp_and_gradual(references)
        gradual, outside = _match_graduals(graduals, sorted(detections, key=lambda row: row.post_frame))
        return {SHARP: _match_nearest_first(cuts, outside, self.tolerance), GRADUAL: gradual}


def _match_graduals(graduals: Rows, detections: Rows) -> tuple[Matching, Rows]:
    """The first detection inside a gradual is its hit and the others are false. Also returns the rest."""
    matching = Matching()
    frames = [row.post_frame for row in detections]
    outside: list[Transition] = []
    position = 0
    for gradual in graduals:
        start = bisect_left(frames, gradual.pre_frame, position)
        outside += detections[position:start]
        position = bisect_right(frames, gradual.post_frame, start)
        if position > start:
            matching.add_hit(gradual, detections[start])
            matching.false_alarms += detections[start + 1 : position]
        else:
            matching.misses.append(gradual)
    return matching, [*outside, *detections[position:]]


def _match_nearest_first(cuts: Rows, detections: Rows, tolerance: int) -> Matching:
    frames = [row.post_frame for row in detections]
    near_pairs = sorted(
        (abs(frames[index] - cut.post_frame), index, cut_index)
        for cut_index, cut in enumerate(cuts)
        for index in range(
            bisect_left(frames, cut.post_frame - tolerance), bisect_right(frames, cut.post_frame + tolerance)
        )
    )
    matching = Matching()
    free_cuts, free_detections = dict(enumerate(cuts)), dict(enumerate(detections))
    for _, index, cut_index in near_pairs:
        if cut_index in free_cuts and index in free_detections:
            matching.add_hit(free_cuts.pop(cut_index), free_detections.pop(index))
    matching.misses, matching.false_alarms = list(free_cuts.values()), list(free_detections.values())
    return matching

"""Bootstrapping inside the training loop: the places in real video where the network goes wrong.

Every real excerpt that is trained on is also a test, so mining costs no pass of its own. It also finds the
errors that only show in a faster, darker or mirrored copy.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition

# Doubts count as errors: there are several of them for each outright error, and they are of the same kinds.
_FALSE_ALARM, _MISS = 0.25, 0.6
_SLACK = 3  # gaps; labels do not place the ends of a gradual any better
_PLACE_FRAMES = 16
MAX_PLACES = 2000

Places = NDArray[np.int64]
"""Rows of a source's place in the recipe, a clip and a frame, the latest last."""

NO_PLACES: Places = np.zeros((0, 3), np.int64)


def wrong_gaps(probabilities: NDArray[np.float64], labels: Sequence[Transition]) -> NDArray[np.intp]:
    """The gaps of false alarms, and the middles of missed transitions."""
    is_wrong = probabilities > _FALSE_ALARM
    for row in labels:
        is_wrong[max(row.pre_frame - _SLACK, 0) : row.post_frame + _SLACK] = False
    for row in labels:
        if row.kind is not Kind.IGNORE and probabilities[row.pre_frame : row.post_frame].max() < _MISS:
            is_wrong[(row.pre_frame + row.post_frame - 1) // 2] = True
    return np.flatnonzero(is_wrong)


def with_errors(places: Places, source: int, clip: int, frames: NDArray[np.integer]) -> Places:
    """Each place is listed once, so that a wrong label cannot take over. The oldest make room."""
    frames = np.unique(frames // _PLACE_FRAMES) * _PLACE_FRAMES
    is_repeated = (places[:, 0] == source) & (places[:, 1] == clip) & np.isin(places[:, 2], frames)
    found = np.column_stack(np.broadcast_arrays(source, clip, frames))
    return np.concatenate([places[~is_repeated], found])[-MAX_PLACES:]

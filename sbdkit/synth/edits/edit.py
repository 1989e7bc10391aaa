"""Frame rows together with the transitions that they show."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.synth.plan import Rows


class Edit(NamedTuple):
    rows: Rows
    transitions: list[Transition]  # with an ignore range where a gradual is cut off by either end


def retime(transitions: list[Transition], shown: NDArray[np.integer]) -> list[Transition]:
    """The labels of a sequence that shows the frames `shown`, which never go backwards."""
    last = len(shown) - 1
    retimed: list[Transition] = []
    for row in transitions:
        if row.kind is Kind.IGNORE:
            pre = int(np.searchsorted(shown, row.pre_frame, "left"))
            post = int(np.searchsorted(shown, row.post_frame, "right")) - 1
            if pre <= last and post >= 0:  # one that falls between two frames covers both
                retimed.append(Transition(Kind.IGNORE, min(pre, post), max(pre, post)))
            continue
        pre = int(np.searchsorted(shown, row.pre_frame, "right")) - 1
        post = int(np.searchsorted(shown, row.post_frame, "left"))
        if pre >= 0 and post <= last:
            found = Transition(row.kind if post > pre + 1 else Kind.SHARP, pre, post)
            if retimed and retimed[-1].kind is not Kind.IGNORE and pre < retimed[-1].post_frame:
                earlier = retimed.pop()  # the shot between the two is not shown
                longer = max(earlier, found, key=lambda each: each.length)
                found = Transition(longer.kind, earlier.pre_frame, post)
            retimed.append(found)
        elif post > pre + 1:
            retimed.append(Transition(Kind.IGNORE, max(pre, 0), min(post, last)))
    return retimed


def reverse(edit: Edit) -> Edit:
    last = len(edit.rows) - 1
    mirrored = [Transition(row.kind, last - row.post_frame, last - row.pre_frame) for row in edit.transitions]
    return Edit(edit.rows[::-1].copy(), mirrored[::-1])

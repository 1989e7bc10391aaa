"""What a network should say about each frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sbdkit.core.transitions import Kind, Transition

TARGET_KINDS = ("none", "sharp", "dissolve", "fade", "wipe", "other")
_VISIBLE_LEVELS = 0.35  # a join that changes the mean pixel by less cannot be learnt, only memorised


class FrameTargets(NamedTuple):
    """One value for each frame. Like a detector's score, it is about the step from that frame to the next.

    Attributes:
        transition: float32, 1 from each `pre_frame` up to but not including its `post_frame`.
        centre: float32, 1 at the middle one of those frames.
        kind: int64, a place in `TARGET_KINDS`; 0 outside transitions.
        weight: float32, for the loss: 0 around ignore ranges and at the last frame, and otherwise 1.
    """

    transition: Tensor
    centre: Tensor
    kind: Tensor
    weight: Tensor


def frame_weights(rows: Iterable[Transition], frames: int) -> NDArray[np.float32]:
    weights = np.ones(frames, np.float32)
    weights[-1] = 0
    for row in rows:
        if row.kind is Kind.IGNORE:  # the steps into and out of the range are as uncertain as those within
            weights[max(row.pre_frame - 1, 0) : row.post_frame + 1] = 0
    return weights


def frame_targets(rows: Sequence[Transition], frames: int, device: str = "cpu") -> FrameTargets:
    """A gradual may reach one frame beyond either end, as it does in a segment that it fills."""
    centre, kind = np.zeros(frames, np.float32), np.zeros(frames, np.int64)
    for row in rows:
        if row.kind is not Kind.IGNORE:
            kind[max(row.pre_frame, 0) : row.post_frame] = TARGET_KINDS.index(row.kind)
            centre[max(row.pre_frame + row.length // 2, 0)] = 1
    arrays = (kind > 0).astype(np.float32), centre, kind, frame_weights(rows, frames)
    return FrameTargets(*(torch.from_numpy(array).to(device) for array in arrays))


def ignoring_invisible(rows: Iterable[Transition], pixels: NDArray[np.uint8]) -> list[Transition]:
    def change(row: Transition) -> float:
        return np.abs(pixels[row.pre_frame].astype(np.int16) - pixels[row.post_frame]).mean()

    return [row._replace(kind=Kind.IGNORE) if change(row) < _VISIBLE_LEVELS else row for row in rows]

"""What every detector offers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Transition
from sbdkit.video.frames import FrameBatch, Size


class Findings(NamedTuple):
    """What has become final since the last findings."""

    candidates: Sequence[Transition]  # in order, scored from 0 to 1, those below the threshold too
    frame_scores: NDArray[np.float32]  # for the next frames in order: one per frame over a whole scan


class Detector(Protocol):
    """Keeps no state between scans, so that threads can share one."""

    name: str
    weights_hash: str  # changes with anything that changes the candidates
    threshold: float
    frame_size: Size

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        """Stream over one video. The result does not depend on how its frames are batched."""
        ...

"""One detector in the parent process, fed with frames by the workers, so that a GPU holds one model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from sbdkit.detectors import Detector, Findings
from sbdkit.parallel import hand_to_parent
from sbdkit.video.frames import FrameBatch, Size


@dataclass
class StandIn:
    """Takes the detector's place in a worker, which then needs neither its weights nor torch."""

    name: str
    weights_hash: str
    threshold: float
    frame_size: Size

    @classmethod
    def of(cls, detector: Detector) -> Self:
        return cls(detector.name, detector.weights_hash, detector.threshold, detector.frame_size)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        yield from hand_to_parent(batches)

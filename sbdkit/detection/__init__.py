"""Running a detector over videos."""

from sbdkit.detection.result import Detection
from sbdkit.detection.single import detect, iter_transitions

__all__ = ["Detection", "detect", "iter_transitions"]

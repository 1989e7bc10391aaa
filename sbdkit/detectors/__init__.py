"""The detectors, behind one streaming interface, and running one over a video."""

from sbdkit.detectors.base import Detector, Findings
from sbdkit.detectors.registry import DEFAULT_DETECTOR, DETECTORS, DetectorLike, load_detector

__all__ = ["DEFAULT_DETECTOR", "DETECTORS", "Detector", "DetectorLike", "Findings", "load_detector"]

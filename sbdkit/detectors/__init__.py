"""The detectors, behind one streaming interface."""

from sbdkit.detectors.base import Detector, Findings
from sbdkit.detectors.registry import DEFAULT_DETECTOR, DETECTORS, load_detector

__all__ = ["DEFAULT_DETECTOR", "DETECTORS", "Detector", "Findings", "load_detector"]

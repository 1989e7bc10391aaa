"""The `histogram` detector."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from sbdkit.core.transitions import Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import ACCEPTED, Block, Measures, decide_blocks, settle_overlaps
from sbdkit.detectors.histogram.patterns import find_patterns
from sbdkit.detectors.histogram.pieces import PieceFilter
from sbdkit.detectors.histogram.settings import HistogramSettings
from sbdkit.detectors.model_folder import read_settings, settings_hash
from sbdkit.video.frames import FrameBatch, Size

SHIPPED_MODEL = Path(__file__).parent / "model"
FRAME_SIZE = Size(64, 36)
HSV_BINS = (18, 12, 8)
RECORD = np.dtype([("histogram", np.float32, int(np.prod(HSV_BINS))), ("luma", np.uint8, FRAME_SIZE[::-1])])


class HistogramDetector:
    frame_size = FRAME_SIZE
    gives_candidates = True

    def __init__(
        self, settings: HistogramSettings, threshold: float = ACCEPTED, name: str = "histogram"
    ) -> None:
        self.settings = settings
        self.threshold = threshold
        self.name = name
        self.weights_hash = settings_hash(settings)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        return self.decide(self.measure(batches))

    @staticmethod
    def measure(batches: Iterable[FrameBatch]) -> Iterator[Measures]:
        """What no setting changes, so that tuning needs it only once."""
        for batch in batches:
            measures = np.empty(len(batch), RECORD)
            for index, pixels in enumerate(batch.pixels):
                hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
                counts = cv2.calcHist([hsv], [0, 1, 2], None, HSV_BINS, [0, 180, 0, 256, 0, 256])
                # Roots, or the one bin of a letterbox or a plain background would decide every cosine.
                measures["histogram"][index] = np.sqrt(counts.ravel())
                measures["luma"][index] = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
            yield measures

    def decide(self, measures: Iterable[Measures]) -> Iterator[Findings]:
        pieces = PieceFilter(self.settings)

        def decide_block(block: Block) -> list[Transition]:
            found = []
            for first, last in pieces.candidates(block):
                found += find_patterns(block.measures["histogram"], first, last, self.settings)
            return settle_overlaps(found, self.settings.join_gap)

        return decide_blocks(measures, decide_block)


def load(folder: Path | None, device: str) -> HistogramDetector:
    """Runs on the CPU, whatever the device."""
    settings, threshold = read_settings(folder or SHIPPED_MODEL, "histogram", HistogramSettings)
    return HistogramDetector(settings, threshold, folder.resolve().name if folder else "histogram")

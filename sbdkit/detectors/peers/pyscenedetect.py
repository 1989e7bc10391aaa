"""PySceneDetect's detectors with their default settings, from the package `scenedetect`."""

from collections.abc import Iterable, Iterator
from functools import partial

import cv2
import numpy as np
import scenedetect
from numpy.typing import NDArray
from scenedetect.scene_manager import compute_downscale_factor

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.peers import peer_identity
from sbdkit.video.frames import FrameBatch

_ANY_RATE = 25.0  # its library counts the shortest scene in frames
_NO_SCORES = np.zeros(0, np.float32)


class PySceneDetect:
    """It decides by several measures and a shortest scene, so its cuts have no scores."""

    gives_candidates = True

    def __init__(self, name: str, method: type) -> None:
        self.name, self._method = name, method
        self.weights_hash = peer_identity(__file__, name, scenedetect.__version__, cv2.__version__)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        method, position = self._method(), None
        for batch in batches:
            cuts = []
            for index, pixels in zip(batch.indices.tolist(), batch.pixels, strict=True):
                position = scenedetect.FrameTimecode(index, _ANY_RATE)
                cuts += method.process_frame(position, _as_it_sees(pixels))
            yield _findings(cuts)
        if position is not None:
            yield _findings(method.post_process(position))


def _as_it_sees(pixels: NDArray[np.uint8]) -> cv2.typing.MatLike:
    """Scaled as its `SceneManager` does, and in OpenCV's order of colours."""
    height, width = pixels.shape[:2]
    factor = compute_downscale_factor(max(width, height))
    size = max(1, round(width / factor)), max(1, round(height / factor))
    return cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), cv2.COLOR_RGB2BGR)


def _findings(cuts: Iterable[scenedetect.FrameTimecode]) -> Findings:
    starts = (cut.frame_num for cut in cuts)
    return Findings([Transition(Kind.SHARP, start - 1, start) for start in starts if start], _NO_SCORES)


adaptive = partial(PySceneDetect, "pyscenedetect", scenedetect.AdaptiveDetector)
content = partial(PySceneDetect, "pyscenedetect-content", scenedetect.ContentDetector)
hashed = partial(PySceneDetect, "pyscenedetect-hash", scenedetect.HashDetector)
histogram = partial(PySceneDetect, "pyscenedetect-histogram", scenedetect.HistogramDetector)
threshold = partial(PySceneDetect, "pyscenedetect-threshold", scenedetect.ThresholdDetector)

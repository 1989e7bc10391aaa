"""FFmpeg's filter `scdet`, from the FFmpeg inside PyAV."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av.filter
import cv2
import numpy as np

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.peers import peer_identity
from sbdkit.video.frames import FrameBatch

# Red, green and blue in luma, by FFmpeg's number for the colour space. It takes any other for BT.601.
_BT601, _WEIGHTS = (0.299, 0.587, 0.114), {1: (0.2126, 0.7152, 0.0722), 9: (0.2627, 0.678, 0.0593)}
_FULL_RANGE = 2
_LOWEST_SCORE = 0.01
_MIN_WIDTH = 64  # its vector code reads past a narrower row, so such a picture is repeated side by side


class Scdet:
    """The score is the filter's, divided by 100. Each frame that reaches the threshold starts a shot."""

    name, threshold, gives_candidates = "scdet", 0.1, True

    def __init__(self) -> None:
        self.weights_hash = peer_identity(__file__)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        graph: Any = None
        for batch in batches:
            height, width = batch.pixels.shape[1:3]
            copies = -(-_MIN_WIDTH // width)
            graph = graph or _graph(height, width * copies)
            # The filter measures the luma that the file stores, which is won back from the colours.
            space, levels = batch.colours
            weights = np.array([_WEIGHTS.get(space, _BT601)]) * (1 if levels == _FULL_RANGE else 219 / 255)
            steps = {}  # by the frame before each
            for index, pixels in zip(batch.indices.tolist(), batch.pixels, strict=True):
                luma: Any = cv2.transform(pixels, weights)
                graph.push(av.VideoFrame.from_numpy_buffer(np.tile(luma, copies), "gray"))
                steps[index - 1] = float(graph.pull().metadata["lavfi.scd.score"]) / 100
            steps.pop(-1, None)
            cuts = [Transition(Kind.SHARP, at, at + 1, s) for at, s in steps.items() if s >= _LOWEST_SCORE]
            yield Findings(cuts, np.array(list(steps.values()), np.float32))
        if graph:
            yield Findings((), np.zeros(1, np.float32))


def _graph(height: int, width: int) -> av.filter.Graph:
    graph: Any = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=width, height=height, format="gray", time_base=Fraction(1))
    # At its highest threshold it logs no cuts, and scores all the same.
    graph.link_nodes(source, graph.add("scdet", threshold="100"), graph.add("buffersink")).configure()
    return graph

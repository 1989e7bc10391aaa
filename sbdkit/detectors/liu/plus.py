"""The paper's "Liu+": Liu's wipe detector, looking only where DeepSBD found no cut or soft gradual."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path

import cv2
import numpy as np

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import (
    BLOCK_FRAMES,
    MARGIN_FRAMES,
    Block,
    decide_blocks,
    frames_apart,
    split_into_blocks,
)
from sbdkit.detectors.deepsbd import detector as deepsbd
from sbdkit.detectors.deepsbd.stages import find_transitions
from sbdkit.detectors.liu import detector as liu
from sbdkit.detectors.liu.motion import measure_frames
from sbdkit.detectors.model_folder import settings_hash
from sbdkit.video.frames import FrameBatch, Size


class LiuPlusDetector:
    """Cuts and soft graduals are the network's. Wipes are the Liu-style detector's, not the network's."""

    name = "liu+"
    gives_candidates = True

    def __init__(self, network: deepsbd.DeepSbdDetector, wipes: liu.LiuDetector) -> None:
        self.network = network
        self.wipes = wipes
        self.threshold = wipes.threshold
        self.frame_size = Size(*map(max, network.frame_size, wipes.frame_size))
        self.weights_hash = settings_hash(network.weights_hash, wipes.weights_hash)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        for_network, for_wipes = tee(batches)
        opinions = self.network.measure(_resized(for_network, self.network.frame_size))
        network_blocks = split_into_blocks(opinions, BLOCK_FRAMES, MARGIN_FRAMES)

        def decide(block: Block) -> list[Transition]:
            found = [
                each
                for each in find_transitions(next(network_blocks), self.network.stages)
                if each.kind is not Kind.WIPE and each.passes(self.network.threshold)
            ]
            wipes = self.wipes.find(block.measures, [Kind.WIPE])
            found += [wipe for wipe in wipes if all(frames_apart(wipe, each) >= 0 for each in found)]
            return sorted(found, key=lambda each: each.pre_frame)

        return decide_blocks(measure_frames(_resized(for_wipes, self.wipes.frame_size)), decide)


def _resized(batches: Iterable[FrameBatch], size: Size) -> Iterator[FrameBatch]:
    for batch in filter(len, batches):
        pixels = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in batch.pixels]
        yield replace(batch, pixels=np.stack(pixels))


def load(folder: Path | None, device: str) -> LiuPlusDetector:
    """Pairs the two shipped models. For others, make a `LiuPlusDetector` of them."""
    return LiuPlusDetector(deepsbd.load(None, device), liu.load(None, device))

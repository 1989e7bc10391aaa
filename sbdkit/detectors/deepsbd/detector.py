"""The `deepsbd` detector."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import torch

from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import Block, Measures, decide_blocks, split_into_blocks
from sbdkit.detectors.deepsbd.model import WindowClassifier, read_model
from sbdkit.detectors.deepsbd.settings import WINDOW_FRAMES, WINDOW_STRIDE, Stages
from sbdkit.detectors.deepsbd.stages import RECORD, THUMBNAIL_SIDE, find_transitions, window_starts
from sbdkit.detectors.model_folder import model_hash, settings_hash
from sbdkit.detectors.torch_models import find_device, inference_on
from sbdkit.video.frames import FrameBatch, Size

SHIPPED_MODEL = Path(__file__).parent / "model"


@dataclass
class DeepSbdDetector:
    name: str
    classifier: WindowClassifier = field(repr=False)
    classifier_hash: str
    stages: Stages
    threshold: float
    batch_windows: int = 16
    gives_candidates = True

    def __post_init__(self) -> None:
        side = self.classifier.network.settings.side
        self.frame_size = Size(side, side)
        self.weights_hash = settings_hash(self.classifier_hash, self.stages)

    def with_stages(self, **changes: Any) -> Self:
        """The same weights, with some fields of `Stages` changed."""
        return replace(self, stages=replace(self.stages, **changes))

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        return self.decide(self.measure(batches))

    def measure(self, batches: Iterable[FrameBatch]) -> Iterator[Measures]:
        """What no stage changes, so that an ablation runs the network only once."""
        pixels = (batch.pixels for batch in batches)
        return map(
            self._measure_block, split_into_blocks(pixels, self.batch_windows * WINDOW_STRIDE, WINDOW_STRIDE)
        )

    def decide(self, measures: Iterable[Measures]) -> Iterator[Findings]:
        return decide_blocks(measures, partial(find_transitions, stages=self.stages))

    def _measure_block(self, block: Block) -> Measures:
        pixels = block.measures[block.own.start :]
        measures = np.zeros(len(block.own), RECORD)
        for thumbnail, frame in zip(measures["thumbnail"], pixels, strict=False):
            thumbnail[:] = cv2.resize(frame, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
        if starts := window_starts(len(pixels)):
            frames = np.minimum(np.add.outer(starts, range(WINDOW_FRAMES)), len(pixels) - 1)
            with inference_on(self.classifier.device):
                for name, leads in self.classifier(torch.from_numpy(pixels[frames])).items():
                    measures[name] = -np.inf  # a network of three classes never says "wipe"
                    measures[name][starts, : leads.shape[1] - 1] = leads[:, 1:].numpy()
        return measures


def load(folder: Path | None, device: str) -> DeepSbdDetector:
    name = folder.resolve().name if folder else "deepsbd"
    folder = folder or SHIPPED_MODEL
    classifier, stages, threshold = read_model(folder)
    return DeepSbdDetector(name, classifier.to(find_device(device)), model_hash(folder), stages, threshold)

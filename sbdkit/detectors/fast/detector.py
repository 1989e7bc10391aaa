"""Streams frames through the network's two stages, in overlapping blocks that give the result of one pass."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import Block, split_into_blocks
from sbdkit.detectors.fast.borders import without_borders
from sbdkit.detectors.fast.decisions import LONGEST_GRADUAL, find_candidates, gap_probabilities
from sbdkit.detectors.fast.layout import FRAME_SIZE
from sbdkit.detectors.fast.onnx_stage import onnx_stages
from sbdkit.detectors.fast.pacing import Pacer
from sbdkit.detectors.fast.settings import ModelSettings, read_settings
from sbdkit.detectors.model_folder import model_hash
from sbdkit.video.frames import FrameBatch, Size

SHIPPED_MODEL = Path(__file__).parent / "model"

GPU_BLOCK = 2048  # frames


class Stage(Protocol):
    def prepare(self) -> None:
        """Do now what the first call would otherwise wait for."""

    def __call__(self, inputs: NDArray[Any]) -> NDArray[Any]: ...


@dataclass
class FastDetector:
    name: str
    weights_hash: str
    threshold: float
    settings: ModelSettings
    encoder: Stage
    head: Stage
    encoder_block: int = 128
    head_block: int = 384
    frame_size: Size = FRAME_SIZE
    gives_candidates = True

    def logits(self, frames: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        architecture = self.settings.architecture
        with ThreadPoolExecutor(2, "sbdkit-network") as pool:
            for stage in self.encoder, self.head:  # while the first frames are decoded
                pool.submit(stage.prepare)
            blocks = split_into_blocks(frames, self.encoder_block, architecture.encoder_reach)
            codes = _two_at_a_time(pool, self.encoder, blocks)
            yield from (
                _run(self.head, block)
                for block in split_into_blocks(codes, self.head_block, architecture.head_reach)
            )

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        pacer = Pacer()
        reached = 0
        blocks = split_into_blocks(
            self.logits(without_borders(pacer.pace(batches))), LONGEST_GRADUAL, LONGEST_GRADUAL
        )
        for logits, first, own in blocks:
            candidates = []
            for found in find_candidates(logits):
                pre, post = first + found.pre_frame, first + found.post_frame
                if found.pre_frame in own and pre >= reached:
                    if placed := pacer.place(found._replace(pre_frame=pre, post_frame=post)):
                        candidates.append(self.settings.calibration(placed))
                    reached = post
            yield Findings(
                candidates, pacer.spread(gap_probabilities(logits)[own.start : own.stop], first + own.start)
            )

    def scan_live(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        from sbdkit.detectors.fast.live import LiveScan

        for stage in self.encoder, self.head:
            stage.prepare()
        return LiveScan(self.encoder, self.head, self.settings, self.threshold)(batches)


def _run(stage: Stage, block: Block) -> NDArray[Any]:
    return stage(block.measures)[block.own.start : block.own.stop]


def _two_at_a_time(pool: ThreadPoolExecutor, stage: Stage, blocks: Iterable[Block]) -> Iterator[NDArray[Any]]:
    """In order. A single thread would fall behind the decoders, and end alone with the other cores idle."""
    running: deque[Future[NDArray[Any]]] = deque()
    for block in blocks:
        running.append(pool.submit(_run, stage, block))
        while running and (len(running) > 2 or running[0].done()):
            yield running.popleft().result()
    yield from (future.result() for future in running)


def load(folder: Path | None, device: str) -> FastDetector:
    model = folder or SHIPPED_MODEL
    name = folder.resolve().name if folder else "fast"
    settings, threshold = read_settings(model)
    weights_hash = model_hash(model)
    if device == "cpu":
        stages = onnx_stages(model)
        if folder:  # a user's damaged model should fail now, not once for every video
            for stage in stages:
                stage.prepare()
        return FastDetector(name, weights_hash, threshold, settings, *stages)
    from sbdkit.detectors.fast.torch_stage import torch_stages

    return FastDetector(
        name, weights_hash, threshold, settings, *torch_stages(model, device), GPU_BLOCK, GPU_BLOCK
    )

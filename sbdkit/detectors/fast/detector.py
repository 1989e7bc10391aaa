"""Streams frames through the network's two stages, in overlapping blocks that give the result of one pass."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.core.files import content_hash
from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import split_into_blocks
from sbdkit.detectors.fast.decisions import find_candidates, gap_chances
from sbdkit.detectors.fast.layout import ENCODER_FILE, ENCODER_REACH, FRAME_SIZE, HEAD_FILE, HEAD_REACH
from sbdkit.detectors.fast.pacing import Pacer
from sbdkit.detectors.model_folder import WEIGHTS_FILE, read_model_info
from sbdkit.video.frames import FrameBatch, Size

SHIPPED_MODEL = Path(__file__).parent / "model"

_LONGEST_GRADUAL = 200

Stage = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass
class FastDetector:
    name: str
    weights_hash: str
    threshold: float
    encoder: Stage
    head: Stage
    encoder_block: int = 128
    head_block: int = 384
    frame_size: Size = FRAME_SIZE

    def logits(self, frames: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        codes = _stream(self.encoder, frames, self.encoder_block, ENCODER_REACH)
        return _stream(self.head, codes, self.head_block, HEAD_REACH)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        pacer = Pacer()
        reached = 0
        blocks = split_into_blocks(self.logits(pacer.thin(batches)), _LONGEST_GRADUAL, _LONGEST_GRADUAL)
        for logits, first, own in blocks:
            candidates = []
            for found in find_candidates(logits):
                pre, post = first + found.pre_frame, first + found.post_frame
                if found.pre_frame in own and pre >= reached:
                    candidates.append(pacer.place(found._replace(pre_frame=pre, post_frame=post)))
                    reached = post
            yield Findings(
                candidates, pacer.spread(gap_chances(logits)[own.start : own.stop], first + own.start)
            )


def _stream(stage: Stage, parts: Iterable[NDArray[Any]], frames: int, reach: int) -> Iterator[NDArray[Any]]:
    for inputs, _, own in split_into_blocks(parts, frames, reach):
        yield stage(inputs)[own.start : own.stop]


class _OnnxStage:
    def __init__(self, path: Path) -> None:
        # Otherwise importing onnxruntime starts a thread that reports its use over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are decoding
        options.enable_mem_pattern = False  # it holds 25 MB more and gains no time
        options.log_severity_level = 4
        if path.name == HEAD_FILE:  # optimising it takes longer than it saves in minutes of video
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._path = path.absolute()
        model = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(path, "not a usable ONNX model") from error

    def __call__(self, inputs: NDArray[Any]) -> NDArray[Any]:
        return self._session.run(None, {"inputs": inputs[None]})[0][0]

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _OnnxStage, (self._path,)  # a session cannot travel to a worker process


def load(folder: Path | None, device: str) -> FastDetector:
    model = folder or SHIPPED_MODEL
    name = folder.resolve().name if folder else "fast"
    threshold = read_model_info(model, known_networks=["fast"]).threshold
    weights_hash = content_hash(model / WEIGHTS_FILE)
    if device == "cpu":
        stages = _OnnxStage(model / ENCODER_FILE), _OnnxStage(model / HEAD_FILE)
        return FastDetector(name, weights_hash, threshold, *stages)
    from sbdkit.detectors.fast.stored import torch_stages

    return FastDetector(name, weights_hash, threshold, *torch_stages(model, device), 2048, 2048)

"""The ONNX form of the network, which runs on a CPU without torch. Most convolutions are in 8 bits."""

import copy
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch
from torch import Tensor, nn

from sbdkit.core.files import atomic_file
from sbdkit.detectors.fast.layout import ENCODER_FILE, HEAD_FILE
from sbdkit.detectors.fast.network import FastNetwork
from sbdkit.detectors.fast.onnx_stage import import_onnxruntime

# The other layers see values that range too widely: 8 bits there would move scores four times as far.
_IN_8_BITS = ("/fine/", "/reduce/", "/coarse")


def export_onnx(network: FastNetwork, folder: Path, examples: Sequence[Tensor]) -> None:
    """`examples` are sequences of frames, which set the range of values that each layer's 8 bits cover."""
    network = copy.deepcopy(network).cpu().eval()
    encoder, inputs = network.encoder, [frames.cpu()[None] for frames in examples]
    with torch.no_grad(), tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft.onnx")
        _export(encoder, inputs[0], draft)
        _optimise(draft, draft, "ORT_ENABLE_BASIC")
        _quantise(draft, inputs)
        _optimise(draft, folder / ENCODER_FILE, "ORT_ENABLE_EXTENDED")
        _export(network.head, encoder(inputs[0]), draft)
        _optimise(draft, folder / HEAD_FILE, "ORT_ENABLE_EXTENDED")


def _export(stage: nn.Module, example: Tensor, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            stage,
            (example,),
            str(path),
            input_names=["inputs"],
            output_names=["outputs"],
            dynamic_axes={"inputs": {1: "frames"}, "outputs": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )


def _optimise(source: Path, target: Path, level: str) -> None:
    """Now, rather than at each start. The level above "extended" would suit only this kind of CPU."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    with atomic_file(target) as scratch:
        options.optimized_model_filepath = str(scratch)
        onnxruntime.InferenceSession(source.read_bytes(), options, providers=["CPUExecutionProvider"])


def _quantise(path: Path, inputs: Sequence[Tensor]) -> None:
    from onnxruntime import quantization

    feeds = iter([{"inputs": frames.numpy()} for frames in inputs])
    nodes = [
        node.name
        for node in onnx.load(path).graph.node
        if node.op_type in ("Conv", "Relu", "Add") and node.name.startswith(_IN_8_BITS)
    ]
    quantization.quant_pre_process(path, path, skip_optimization=True, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        nodes_to_quantize=nodes,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # weights of 7 bits, whose products cannot overflow on a CPU without VNNI
    )

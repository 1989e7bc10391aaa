"""The torch network on disk: its weights, and the ONNX form that runs on a CPU without torch."""

import copy
import warnings
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

from sbdkit.core.files import atomic_file
from sbdkit.detectors.fast.detector import Stage
from sbdkit.detectors.fast.layout import ENCODER_FILE, FRAME_SIZE, HEAD_FILE
from sbdkit.detectors.fast.network import FastNetwork
from sbdkit.detectors.torch_models import find_device, load_weights, save_weights


def save_network(network: FastNetwork, folder: Path) -> None:
    save_weights(network, folder)
    network = copy.deepcopy(network).cpu().eval()
    frames = torch.zeros(1, 100, FRAME_SIZE.height, FRAME_SIZE.width, 3, dtype=torch.uint8)
    with torch.no_grad():
        _export(network.encoder, frames, folder / ENCODER_FILE)
        _export(network.head, network.encoder(frames), folder / HEAD_FILE)


def _export(stage: nn.Module, example: torch.Tensor, path: Path) -> None:
    with atomic_file(path) as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            stage,
            (example,),
            str(scratch),
            input_names=["inputs"],
            output_names=["outputs"],
            dynamic_axes={"inputs": {1: "frames"}, "outputs": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )


def torch_stages(folder: Path, device: str) -> tuple[Stage, Stage]:
    """The encoder and the head, run by torch on any of its devices."""
    target = find_device(device)
    with torch.random.fork_rng(devices=[]):  # building a network draws its first weights
        network = FastNetwork()
    load_weights(network, folder)
    network.to(target).eval()

    def as_stage(module: nn.Module) -> Stage:
        def run(inputs: NDArray[Any]) -> NDArray[Any]:
            with torch.inference_mode():
                return module(torch.tensor(inputs, device=target)[None])[0].cpu().numpy()

        return run

    return as_stage(network.encoder), as_stage(network.head)

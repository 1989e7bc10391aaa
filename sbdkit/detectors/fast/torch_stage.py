"""The network's two halves, run by torch on any of its devices."""

from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

from sbdkit.detectors.fast.network import FastNetwork
from sbdkit.detectors.fast.settings import read_settings
from sbdkit.detectors.torch_models import find_device, inference_on, load_weights


class TorchStage:
    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._module = module.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._device = device

    def prepare(self) -> None:
        """Its weights are on the device already."""

    def __call__(self, inputs: NDArray[Any]) -> NDArray[Any]:
        with inference_on(self._device):
            return self._module(torch.tensor(inputs, device=self._device)[None])[0].cpu().numpy()


def load_network(folder: Path) -> FastNetwork:
    architecture = read_settings(folder)[0].architecture
    with torch.random.fork_rng(devices=[]):  # building a network draws its first weights
        network = FastNetwork(architecture)
    load_weights(network, folder)
    return network


def torch_stages(folder: Path, device: str) -> tuple[TorchStage, TorchStage]:
    target, network = find_device(device), load_network(folder)
    return TorchStage(network.encoder, target), TorchStage(network.head, target)

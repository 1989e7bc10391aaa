"""What all torch networks share: a checked device, and weights as safetensors."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import atomic_file
from sbdkit.detectors.model_folder import WEIGHTS_FILE

_GPU_TURN = threading.Lock()


def find_device(name: str) -> torch.device:
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if (f"{name}:0" if name == "cuda" else name) not in available:
        raise UsageError(f"no device '{name}' here: torch finds {', '.join(available)}")
    return torch.device(name)


@contextmanager
def inference_on(device: torch.device) -> Iterator[None]:
    """Threads take turns on a GPU, so that its memory holds the maps of one batch, however many decode."""
    with nullcontext() if device.type == "cpu" else _GPU_TURN, torch.inference_mode():
        yield


def save_weights(network: nn.Module, folder: Path) -> None:
    with atomic_file(folder / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(save({name: each.contiguous() for name, each in network.state_dict().items()}))


def load_weights(network: nn.Module, folder: Path, *, assign: bool = False) -> None:
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE), assign=assign)
    except (SafetensorError, RuntimeError) as error:
        raise InputError(folder / WEIGHTS_FILE, "damaged, or not the weights of this model") from error

"""What the training loop needs from a network."""

from collections.abc import Generator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import torch

from sbdkit.core.errors import InputError
from sbdkit.core.workspace import Workspace
from sbdkit.detectors.registry import TRAINER_GROUP, registered
from sbdkit.training.recipe import Recipe

TRAINERS = {"fast": "sbdkit.training.fast_task:make", "deepsbd": "sbdkit.training.deepsbd_task:make"}


class Task(Protocol):
    network: torch.nn.Module
    state: dict[str, torch.Tensor]  # whatever else decides later batches; checkpoints keep it

    def losses(self, steps: range) -> Generator[torch.Tensor]:
        """Each on a batch that its step's number and the last checkpoint decide, so resuming is exact."""
        ...

    def validate(self) -> float | None:
        """F1 on fixed samples that no training step draws."""
        ...

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        """Write the model's folder, with `model.json` last."""
        ...


def make_task(recipe: Recipe, workspace: Workspace, device: torch.device) -> Task:
    """A network's trainer is called like this, and loads the weights that the recipe starts from."""
    if recipe.network not in (known := registered(recipe.network, TRAINER_GROUP, TRAINERS)):
        raise InputError(recipe.path, f"network: '{recipe.network}' is none of {', '.join(known)}")
    return resolve_name(known[recipe.network])(recipe, workspace, device)

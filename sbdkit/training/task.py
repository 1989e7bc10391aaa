"""What the training loop needs from a network."""

from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import torch

from sbdkit.core.workspace import Workspace
from sbdkit.training.recipe import Recipe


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
    """Each network's module has `make`, which also loads the weights that the recipe starts from."""
    return import_module(f"sbdkit.training.{recipe.network}_task").make(recipe, workspace, device)

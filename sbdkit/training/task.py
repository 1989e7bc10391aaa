"""What the training loop needs from a network."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from sbdkit.core.workspace import Workspace
from sbdkit.training.recipe import Recipe


class Task(Protocol):
    network: torch.nn.Module

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        """On one batch that the step and its `rng` alone decide, which is what makes resuming exact."""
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

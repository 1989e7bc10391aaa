"""What a training leaves as it goes: its log and plot, and all its state in one safetensors file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.figure import Figure
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file, write_text
from sbdkit.training.recipe import Recipe
from sbdkit.training.task import Task

CHECKPOINT_FILE = "checkpoint.safetensors"


class LogEntry(NamedTuple):
    step: int
    loss: float  # the mean since the entry before
    validation_f1: float | None
    cpu_seconds: float
    seconds: float


def write_history(folder: Path, history: Sequence[LogEntry]) -> None:
    rows = [
        LogEntry._fields,
        *(["" if value is None else f"{value:.8g}" for value in entry] for entry in history),
    ]
    write_text(folder / "training.csv", "".join(",".join(row) + "\n" for row in rows))

    steps, losses, scores, *_ = zip(*history, strict=True)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, values, label in zip(
        figure.subplots(1, 2), (losses, scores), ("loss", "validation F1"), strict=True
    ):
        axes.plot(steps, values, marker=".")
        axes.set(xlabel="step", ylabel=label)
        axes.locator_params("x", nbins=5)
        axes.grid(alpha=0.3)
    with atomic_file(folder / "training.png") as scratch:
        figure.savefig(scratch, dpi=90)


class Checkpoint:
    def __init__(
        self,
        path: Path,
        recipe: Recipe,
        task: Task,
        optimisers: Sequence[torch.optim.Optimizer],
    ) -> None:
        self.path = path
        self._recipe = json.dumps(recipe.record())
        self._task = task
        self._optimisers = optimisers

    def save(self, history: Sequence[LogEntry]) -> None:
        tensors = {f"network/{name}": each for name, each in self._task.network.state_dict().items()}
        tensors |= {f"state/{name}": each for name, each in self._task.state.items()}
        for place, optimiser in enumerate(self._optimisers):
            for parameter, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{place}/{parameter}/{name}": each for name, each in state.items()}
        with atomic_file(self.path) as scratch:
            notes = {"recipe": self._recipe, "history": json.dumps(history)}
            save_file({name: each.contiguous() for name, each in tensors.items()}, scratch, notes)

    def restore(self) -> list[LogEntry]:
        """Load the last checkpoint, if there is one, and give the history up to it."""
        if not self.path.exists():
            return []
        parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata() or {}
                for key in file.keys():  # noqa: SIM118
                    owner, name = key.split("/", 1)
                    parts[owner][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(self.path, "damaged: delete it to train from the start") from error
        if notes.get("recipe") != self._recipe:
            raise InputError(
                self.path, "belongs to another recipe: delete it, or choose another folder with -o"
            )
        self._task.network.load_state_dict(parts["network"])
        self._task.state.update(parts["state"])
        for place, optimiser in enumerate(self._optimisers):
            state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
            for key, tensor in parts[str(place)].items():
                parameter, name = key.split("/")
                state[int(parameter)][name] = tensor
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return [LogEntry(*fields) for fields in json.loads(notes["history"])]

"""The training loop. Each step is seeded by its own number, so resuming is exact."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from sbdkit.core.errors import SbdkitError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.model_folder import require_no_model
from sbdkit.detectors.torch_models import find_device
from sbdkit.training.checkpoint import CHECKPOINT_FILE, Checkpoint, LogEntry, write_history
from sbdkit.training.optimisers import make_optimisers, set_rate
from sbdkit.training.recipe import Recipe, Schedule, load_recipe
from sbdkit.training.task import Task, make_task


def train(
    recipe: Recipe | str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    device: str = "cpu",
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Path:
    """Train a network, or go on from the checkpoint in `output`. Gives that folder, now a detector.

    Args:
        recipe: A TOML file, or the name of a recipe under `baselines/`.
        output: The model's folder. By default `baselines/RECIPE-trained` in the workspace.
        device: `cpu`, `cuda` or `cuda:N`.
        overwrite: Replace a finished model that is in the folder.
        workspace: Where recipes and datasets are looked for by name.
        progress: Called with a step's name, the steps done and their total.
    """
    workspace = Workspace.find(workspace)
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe, workspace)
    folder = Path(output or workspace.baselines / f"{recipe.name}-trained")
    if not overwrite:
        require_no_model(folder)
    target = find_device(device)
    with (
        torch.random.fork_rng(devices=[target] if target.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, benchmark=True),  # every step has the same shapes
    ):
        torch.manual_seed(recipe.seed)
        task = make_task(recipe, workspace, target)
        history = _fit(task, recipe, folder, target, progress)
        task.export(folder, {"recipe": recipe.record(), "device": target.type, **history[-1]._asdict()})
    (folder / CHECKPOINT_FILE).unlink()
    return folder


def _fit(
    task: Task, recipe: Recipe, folder: Path, device: torch.device, progress: Progress
) -> list[LogEntry]:
    schedule = recipe.schedule
    optimisers = make_optimisers(task.network, schedule, _precision(schedule, device))
    checkpoint = Checkpoint(folder / CHECKPOINT_FILE, recipe, task, optimisers)
    history = checkpoint.restore()
    folder.mkdir(parents=True, exist_ok=True)
    last = history[-1] if history else LogEntry(0, 0, None, 0, 0)
    cpu_began, began = time.process_time() - last.cpu_seconds, time.monotonic() - last.seconds
    budget = 60 * (schedule.minutes or math.inf)
    step, done, recent = last.step, max(last.step / schedule.steps, last.seconds / budget), []
    with closing(task.losses(range(step, schedule.steps))) as losses:
        while done < 1:
            progress("Training", step, schedule.steps)
            set_rate(optimisers, schedule, step, done)
            task.network.train()
            if done >= 1 - schedule.frozen_share:
                _freeze_statistics(task.network)
            recent.append(_take_step(task.network, losses, recipe, optimisers, step, device))
            step += 1
            done = max(step / schedule.steps, (time.monotonic() - began) / budget)
            if step % schedule.checkpoint_steps == 0 or done >= 1:
                task.network.eval()
                with torch.no_grad():
                    f1 = task.validate()
                spent = round(time.process_time() - cpu_began, 1), math.ceil(time.monotonic() - began)
                history.append(LogEntry(step, float(np.mean(recent)), f1, *spent))
                recent.clear()
                checkpoint.save(history)
                write_history(folder, history)
    progress("Training", schedule.steps, schedule.steps)
    task.network.eval()
    return history


def _take_step(
    network: torch.nn.Module,
    losses: Iterator[torch.Tensor],
    recipe: Recipe,
    optimisers: Sequence[torch.optim.Optimizer],
    step: int,
    device: torch.device,
) -> float:
    schedule = recipe.schedule
    rng = np.random.default_rng([recipe.seed, step])
    torch.manual_seed(int(rng.integers(1 << 62)))
    network.zero_grad()
    with torch.autocast(device.type, torch.bfloat16, _precision(schedule, device) is torch.bfloat16):
        loss = next(losses)
    loss.backward()
    if schedule.largest_gradient:
        torch.nn.utils.clip_grad_norm_(network.parameters(), schedule.largest_gradient, foreach=True)
    for optimiser in optimisers:
        optimiser.step()
    # Only now, as reading it makes a GPU finish all that is queued.
    if not math.isfinite(value := loss.item()):
        raise SbdkitError(f"the loss is {value} at step {step + 1}: lower the recipe's learning_rate")
    return value


def _precision(schedule: Schedule, device: torch.device) -> torch.dtype:
    """Of matrix products. A CPU without instructions for bfloat16 emulates it, at several times the cost."""
    # Older releases of torch do not tell.
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    is_native = device.type == "cuda" or any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if schedule.mixed_precision and is_native else torch.float32


def _freeze_statistics(network: torch.nn.Module) -> None:
    """Small batches have noisy statistics. This lets the weights settle on those that detection will use."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.BatchNorm3d):
            module.eval()

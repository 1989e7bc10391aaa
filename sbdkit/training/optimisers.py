"""Optimisers and learning-rate schedules."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from sbdkit.training.recipe import Schedule

_THINNEST_MATRIX = 16  # output layers are thinner, and learn better under AdamW


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al., 2024), scaled to share AdamW's rate.

    torch's own takes no convolution kernels and works in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, weights: Iterable[Tensor], rate: float, momentum: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - group["momentum"])
                update = _orthogonal(weight.grad.lerp(velocity, group["momentum"]).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring all singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix


def make_optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    rate, decay = schedule.learning_rate, schedule.weight_decay
    weights = [each for each in network.parameters() if each.ndim > 1]
    biases = [each for each in network.parameters() if each.ndim <= 1]
    optimisers: list[torch.optim.Optimizer] = []
    if schedule.optimiser == "muon":
        matrices = [each for each in weights if len(each) >= _THINNEST_MATRIX]
        weights = [each for each in weights if len(each) < _THINNEST_MATRIX]
        optimisers.append(Muon(matrices, rate, schedule.momentum, decay))
    groups: list[dict[str, Any]] = [
        {"params": weights, "weight_decay": decay, "lr": rate},
        {"params": biases, "weight_decay": 0, "lr": rate * schedule.bias_rate},
    ]
    if schedule.optimiser == "sgd":
        optimisers.append(torch.optim.SGD(groups, rate, schedule.momentum))
    else:
        optimisers.append(torch.optim.AdamW(groups, rate, (schedule.momentum, 0.99), foreach=True))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["full_lr"] = group["lr"]
    return optimisers


def set_rate(optimisers: Iterable[torch.optim.Optimizer], schedule: Schedule, step: int) -> None:
    done = step / schedule.steps
    decays = {
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "thirds": 0.1 ** int(3 * done),
    }
    share = decays[schedule.decay] * min(1, (step + 1) / (schedule.warm_up_steps + 1))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = share * group["full_lr"]

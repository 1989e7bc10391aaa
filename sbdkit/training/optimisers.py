"""Optimisers and learning-rate schedules."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from sbdkit.training.recipe import Schedule

_THINNEST_MATRIX = 16  # output layers are thinner, and learn better under AdamW


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al., 2024), scaled to share AdamW's rate.

    torch's own takes no convolution kernels and always works in bfloat16, which most CPUs only emulate.
    """

    def __init__(
        self, weights: Iterable[Tensor], rate: float, momentum: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(weights, {"lr": rate, "momentum": momentum, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            # Weights of one shape go together, since a GPU would spend its time starting small products.
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._update(weights, group["lr"], group["momentum"], group["weight_decay"])

    def _update(self, weights: list[Tensor], rate: float, momentum: float, weight_decay: float) -> None:
        gradients = torch.stack([each.grad for each in weights if each.grad is not None]).flatten(2)
        velocities = self.state[weights[0]].setdefault("velocities", torch.zeros_like(gradients))
        velocities.lerp_(gradients, 1 - momentum)
        updates = _orthogonal(gradients.lerp(velocities, momentum).to(self._dtype))
        updates *= rate * 0.2 * max(updates.shape[1:]) ** 0.5
        for weight, update in zip(weights, updates, strict=True):
            weight.mul_(1 - rate * weight_decay).sub_(update.reshape(weight.shape))


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring all singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices


def make_optimisers(
    network: nn.Module, schedule: Schedule, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    rate, decay = schedule.learning_rate, schedule.weight_decay
    weights = [each for each in network.parameters() if each.ndim > 1]
    biases = [each for each in network.parameters() if each.ndim <= 1]
    optimisers: list[torch.optim.Optimizer] = []
    if schedule.optimiser == "muon":
        matrices = [each for each in weights if len(each) >= _THINNEST_MATRIX]
        weights = [each for each in weights if len(each) < _THINNEST_MATRIX]
        optimisers.append(Muon(matrices, rate, schedule.momentum, decay, dtype))
    groups: list[dict[str, Any]] = [
        {"params": weights, "weight_decay": decay, "lr": rate},
        {"params": biases, "weight_decay": 0, "lr": rate * schedule.bias_rate},
    ]
    if schedule.optimiser == "sgd":
        optimisers.append(torch.optim.SGD(groups, rate, schedule.momentum, fused=biases[0].is_cuda))
    else:
        optimisers.append(torch.optim.AdamW(groups, rate, (schedule.momentum, 0.99), foreach=True))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["full_lr"] = group["lr"]
    return optimisers


def set_rate(optimisers: Iterable[torch.optim.Optimizer], schedule: Schedule, step: int, done: float) -> None:
    """`done` is the share of the training that lies behind."""
    decays = {
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "thirds": 0.1 ** int(3 * done),
    }
    share = decays[schedule.decay] * min(1, (step + 1) / (schedule.warm_up_steps + 1))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = share * group["full_lr"]

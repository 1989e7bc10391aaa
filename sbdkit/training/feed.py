"""Feeds a network. Samples are rendered on CPU cores, and a GPU, which outruns them, sees each several times.

A step either takes a fresh batch or draws one from the latest batches, varied anew.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from sbdkit.core.progress import usable_cores
from sbdkit.training.recipe import Schedule

_KEPT_BATCHES = 64
_MAX_PRIORITY = 5  # times the mean, so that a wrong label cannot take over
_MIN_PRIORITY = 0.1


class Batch(NamedTuple):
    inputs: Tensor
    targets: Tensor
    origins: Any = None  # of a fresh batch: whatever else its task wants to know

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.inputs.to(device), self.targets.to(device), self.origins)


class _Steps(Dataset[Batch]):
    def __init__(self, make: Callable[[int], Batch]) -> None:
        self._make = make

    def __getitem__(self, step: int) -> Batch:
        return self._make(step)


def fresh_batches(
    make: Callable[[int], Batch], steps: Sequence[int], device: torch.device
) -> Generator[Batch]:
    """`make(step)` for each step, in order. A network on the CPU needs the cores itself."""
    workers = 0 if device.type == "cpu" else min(usable_cores() - 1, len(steps))
    batches = DataLoader(
        _Steps(make),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        collate_fn=_unchanged,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or starting would draw from the step's random numbers
    )
    yield from (batch.to(device) for batch in batches)


def _unchanged(batch: Any) -> Any:
    return batch


class Replay:
    """The latest samples, which are drawn in proportion to their last loss to the power `focus`."""

    def __init__(self, like: Batch, focus: float) -> None:
        room = _KEPT_BATCHES * len(like.inputs)
        self._inputs, self._targets = (each.new_empty(room, *each.shape[1:]) for each in like[:2])
        self.losses = torch.zeros(room, device=like.inputs.device)
        self._focus = focus
        self._added = 0

    def add(self, batch: Batch, losses: Tensor) -> None:
        start = self._added % len(self.losses)
        places = slice(start, start + len(losses))
        self._inputs[places], self._targets[places], self.losses[places] = *batch[:2], losses
        self._added += len(losses)

    def draw(self, count: int) -> tuple[Tensor, Batch]:
        priorities = self.losses[: self._added].clamp(min=1e-9) ** self._focus
        places = (priorities / priorities.mean()).clamp(_MIN_PRIORITY, _MAX_PRIORITY).multinomial(count)
        return places, Batch(self._inputs[places], self._targets[places])


def rounds(steps: range, schedule: Schedule) -> list[range]:
    """The steps between checkpoints. Nothing is carried from one to the next, so resuming is exact."""
    length = schedule.checkpoint_steps
    return [steps[start : start + length] for start in range(0, len(steps), length)]


def round_losses(
    steps: range,
    schedule: Schedule,
    device: torch.device,
    make: Callable[[int], Batch],
    sample_losses: Callable[[Batch], Tensor],
) -> Generator[Tensor]:
    """The mean loss of each step of a round."""
    replay = None
    with closing(fresh_batches(make, steps[:: schedule.reuse], device)) as batches:
        for place in range(len(steps)):
            if replay and place % schedule.reuse:
                places, batch = replay.draw(schedule.batch)
                losses = sample_losses(batch)
                replay.losses[places] = losses.detach()
            else:
                losses = sample_losses(batch := next(batches))
                if schedule.reuse > 1:
                    replay = replay or Replay(batch, schedule.focus)
                    replay.add(batch, losses.detach())
            yield losses.mean()


def some_changed(samples: Tensor, chosen: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    if samples.device.type == "cpu":
        places = chosen.nonzero().ravel()
        return samples.index_copy(0, places, change(samples.index_select(0, places)))
    # Picking out the chosen would make a GPU wait.
    return torch.where(chosen.reshape(-1, *[1] * (samples.ndim - 1)), change(samples), samples)


def chosen_by_chance(samples: Tensor, probability: float) -> Tensor:
    return torch.rand(len(samples), device=samples.device) < probability

"""The few kinds of random draw that the planners make."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float64]


class Sampler:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Each doubling is as likely as any other."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        """From `low` to `high`, both included, with small numbers the likelier."""
        return int(self.scale(low, high + 1))

    def index(self, length: int) -> int:
        return int(self.rng.random() * length)

    def sign(self) -> int:
        return self.one_of((-1, 1))

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.index(len(choices))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        totals = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(totals, self.between(0, totals[-1]), "right"))]

    def colour(self) -> Floats:
        """Black, white or any colour, as graphics use them."""
        return self.one_of((np.zeros(3), np.ones(3), self.rng.random(3), self.rng.random(3) ** 2))

    def direction(self) -> Floats:
        """A unit step, mostly along an axis."""
        angle = self.between(0, 2 * np.pi) if self.chance(0.3) else self.index(4) * np.pi / 2
        return np.array([np.cos(angle), np.sin(angle)])

    def ramp(self, frames: int) -> Floats:
        """Values rising strictly between 0 and 1, linear or eased."""
        linear = np.arange(1, frames + 1) / (frames + 1)
        if self.chance(0.6):
            return linear
        if self.chance(0.5):
            return 0.25 * linear + 0.75 * linear * linear * (3 - 2 * linear)
        return linear ** self.scale(0.6, 1.7)

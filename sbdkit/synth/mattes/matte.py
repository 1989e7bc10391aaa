"""A matte: when, in a wipe, each pixel passes from the old shot to the new.

With it, the coordinates on which mattes are drawn, and the symmetries that make one pattern into several.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sbdkit.video.frames import Size

# This share of the picture arrives at 0, and as much at 1. Without it a star would spend its last frames
# on a few corner pixels, and those frames would be labelled as blended while looking clean.
_END_SHARE = 0.005
Field = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Plane:
    """Pixel centres, measured rightwards and downwards from the middle of the picture.

    `x` and `y` share one unit, so circles stay round. `u` and `v` run from −1 to 1, so they stretch.
    """

    x: Field
    y: Field
    half_width: float
    half_height: float

    @classmethod
    def of(cls, size: Size) -> Self:
        unit = min(size)
        x, y = np.meshgrid(*((2 * np.arange(side) + 1 - side) / unit for side in size))
        return cls(x, y, size.width / unit, size.height / unit)

    @property
    def u(self) -> Field:
        return self.x / self.half_width

    @property
    def v(self) -> Field:
        return self.y / self.half_height

    def radius(self, u: float = 0, v: float = 0) -> Field:
        """The distance from the point (u, v)."""
        return np.hypot(self.x - u * self.half_width, self.y - v * self.half_height)

    def angle(self, u: float = 0, v: float = 0) -> Field:
        """Turns, clockwise from twelve o'clock, about the point (u, v)."""
        return np.arctan2(self.x - u * self.half_width, v * self.half_height - self.y) / (2 * np.pi) % 1

    def cells(self, table: NDArray[Any]) -> Field:
        """A table of values, stretched over the picture in blocks."""
        rows, columns = table.shape
        return table[step(self.v, rows), step(self.u, columns)].astype(np.float64)


Pattern = Callable[[Plane], Field]
"""When each point changes from the old shot to the new, on any scale."""


def step(coordinate: Field, count: int) -> NDArray[np.intp]:
    """Which of `count` equal strips between −1 and 1 each point is in."""
    return np.clip(np.floor((coordinate + 1) / 2 * count), 0, count - 1).astype(np.intp)


def ramp(coordinate: Field, count: float) -> Field:
    """How far each point is across its strip, from 0 to 1."""
    return (coordinate + 1) / 2 * count % 1


def triangle(coordinate: Field, count: float) -> Field:
    """How far each point is from the middle of its strip, from 0 to 1."""
    return np.abs(2 * ramp(coordinate, count) - 1)


def turned(pattern: Pattern, quarters: int = 1) -> Pattern:
    """The pattern turned clockwise."""
    if quarters == 0:
        return pattern
    return turned(lambda p: pattern(Plane(p.y, -p.x, p.half_height, p.half_width)), quarters - 1)


def mirrored(pattern: Pattern) -> Pattern:
    """Left and right exchanged."""
    return lambda p: pattern(replace(p, x=-p.x))


def flipped(pattern: Pattern) -> Pattern:
    """Top and bottom exchanged."""
    return lambda p: pattern(replace(p, y=-p.y))


def transposed(pattern: Pattern) -> Pattern:
    """Top and left exchanged."""
    return mirrored(turned(pattern))


def earlier_of(first: Pattern, second: Pattern) -> Pattern:
    return lambda p: np.minimum(first(p), second(p))


@dataclass(frozen=True, slots=True)
class Matte:
    name: str
    family: str
    smpte_code: int | None
    pattern: Pattern = field(repr=False, compare=False)

    def draw(self, size: Size) -> NDArray[np.float32]:
        """Arrival times from 0 to 1, of shape (height, width)."""
        times = self.pattern(Plane.of(Size(*size)))
        first, last = np.quantile(times, [_END_SHARE, 1 - _END_SHARE])
        return np.clip((times - first) / max(last - first, 1e-9), 0, 1).astype(np.float32)


def family(name: str, **members: Pattern | tuple[int, Pattern]) -> list[Matte]:
    """The mattes of a family, each given as a pattern or as its SMPTE code and pattern."""
    coded = {key: value if isinstance(value, tuple) else (None, value) for key, value in members.items()}
    return [Matte(f"{name}-{key.replace('_', '-')}", name, *value) for key, value in coded.items()]


def turns(pattern: Pattern, first_code: int, names: str) -> dict[str, tuple[int, Pattern]]:
    """Family members that are one pattern turned by successive quarters, with successive codes."""
    return {name: (first_code + index, turned(pattern, index)) for index, name in enumerate(names.split())}

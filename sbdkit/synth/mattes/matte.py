"""A matte: when, in a wipe, each pixel passes from the old shot to the new."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sbdkit.synth.mattes.plane import Pattern, Plane, turned
from sbdkit.video.frames import Size

# This share of the picture arrives at 0, and as much at 1. Without it a star would spend its last frames
# on a few corner pixels, and those frames would be labelled as blended while looking clean.
_END_SHARE = 0.005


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

"""Small decoded frames, which travel with their indices and times."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.media import Size as Size


class Crop(NamedTuple):
    """A rectangle of the upright picture, in pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int


CropLike = Crop | tuple[int, int, int, int]


class Picture(NamedTuple):
    """One frame on its way from a source, with its stamps in ticks of that source's time base."""

    timestamp: int | None
    duration: int | None
    pixels: NDArray[np.uint8] | None  # None for a frame that is only counted
    is_key: bool = False
    ends_damage: bool = False  # the first keyframe after an error


@dataclass(frozen=True, slots=True)
class FrameBatch:
    """Frames in display order."""

    pixels: NDArray[np.uint8]  # (frames, height, width, RGB)
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]  # for pacing only: the decoder keeps the exact times

    def __len__(self) -> int:
        return len(self.indices)

"""Small decoded frames, which travel with their indices and times."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.media import Size as Size

if TYPE_CHECKING:
    from av import VideoFrame

Pixels = NDArray[np.uint8]
"""One frame, of shape (height, width, RGB)."""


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
    pixels: Pixels | None  # None for a frame that is only counted
    is_key: bool = False
    is_corrupt: bool = False  # the decoder has concealed errors in it
    ends_damage: bool = False  # the first keyframe after an error

    @classmethod
    def of(cls, frame: "VideoFrame", pixels: Pixels | None) -> Self:
        return cls(frame.pts, frame.duration, pixels, frame.key_frame, frame.is_corrupt)


@dataclass(frozen=True, slots=True)
class FrameBatch:
    """Frames in display order."""

    pixels: NDArray[np.uint8]  # (frames, height, width, RGB)
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]  # for pacing only: the decoder keeps the exact times
    colours: tuple[int, int] = (2, 0)  # the source's colour space and range, by FFmpeg's numbers

    def __len__(self) -> int:
        return len(self.indices)

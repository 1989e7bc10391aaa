"""What the reader needs from a file, a folder of images or an array."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Self

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from sbdkit.video.frames import Picture
from sbdkit.video.timeline import Timeline

Convert = Callable[[VideoFrame], NDArray[np.uint8] | None]


class FrameSource(ABC):
    time_base: Fraction
    rate: Fraction | None = None
    expected_frames: int | None = None
    container_start: Fraction | None = None
    pixel_aspect = Fraction(1)
    stream_index: int | None = None
    timecode: str | None = None

    @abstractmethod
    def first_frame(self) -> VideoFrame:
        """Called once, before `pictures`, which still starts with this frame."""

    @abstractmethod
    def pictures(self, convert: Convert) -> Iterator[Picture]:
        """Every frame in display order."""

    def warnings(self, timeline: Timeline, read_to_end: bool) -> list[str]:
        return []

    def close(self) -> None:
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""The one streaming decoder."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.video.frames import FrameBatch, Size


class VideoReader:
    """An open video. Use it as a context manager, and read its batches once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._container = av.open(f"file:{path}", metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(path, str(error.strerror)) from error
        if not self._container.streams.video:
            self._container.close()
            raise InputError(path, "no video stream")
        self._stream = self._container.streams.video[0]
        self.rate = Fraction(self._stream.guessed_rate or 25)
        self.size = Size(self._stream.width, self._stream.height)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def batches(self, size: Size, batch_frames: int = 128) -> Iterator[FrameBatch]:
        """Every frame, stretched to `size`."""
        scaler = VideoReformatter()
        small = (
            (frame.time, scaler.reformat(frame, *size, "rgb24", interpolation="AREA").to_ndarray())
            for frame in self._container.decode(self._stream)
        )
        done = 0
        while batch := list(islice(small, batch_frames)):
            seconds, pixels = zip(*batch, strict=True)
            yield FrameBatch(np.stack(pixels), np.arange(done, done + len(batch)), np.array(seconds))
            done += len(batch)


def read_frames(path: Path, size: Size, first_frame: int = 0, count: int | None = None) -> NDArray[np.uint8]:
    """`count` frames from `first_frame` on (fewer if the video ends), stretched to `size`."""
    stop = np.inf if count is None else first_frame + count
    parts = []
    with VideoReader(path) as reader:
        for batch in reader.batches(size):
            parts.append(batch.pixels[(batch.indices >= first_frame) & (batch.indices < stop)])
            if batch.indices[-1] + 1 >= stop:
                break
    return np.concatenate(parts)

"""Frames of a video as one array."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.video.decoder import Source, VideoReader
from sbdkit.video.frames import Size


def read_frames(
    source: Source, size: Size, first_frame: int = 0, count: int | None = None
) -> NDArray[np.uint8]:
    """`count` frames from `first_frame` on (fewer if the video ends), upright and stretched to `size`."""
    parts = [np.empty((0, size.height, size.width, 3), np.uint8)]
    with VideoReader(source) as reader:
        if count is None:
            parts += [batch.pixels for batch in reader.batches(size, start=f"{first_frame}f")]
        else:
            picked = reader.pick(range(first_frame, first_frame + count), size)
            parts += [pixels[None] for _, pixels in picked]
    return np.concatenate(parts)


def frames_at(source: Source, indices: Iterable[int], size: Size) -> NDArray[np.uint8]:
    """These frames in the order given, upright and stretched to `size`, from one pass over the video."""
    indices = [int(index) for index in indices]
    with VideoReader(source) as reader:
        found = dict(reader.pick(indices, size))
    if missing := [index for index in indices if index not in found]:
        raise InputError(reader.name, f"it has no frame {missing[0]}")
    return np.array([found[index] for index in indices], np.uint8).reshape(-1, size.height, size.width, 3)

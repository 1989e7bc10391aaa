"""Enlarging small pictures without OpenCV, which would take the light install past its size."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_ONE = 2048  # OpenCV's fixed point, whose rounding is kept so that results do not depend on the install


def enlarge(picture: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Bilinear, for a picture of shape (height, width, channels)."""
    columns, across = _taps(picture.shape[1], width, is_clamped=True)
    rows, down = _taps(picture.shape[0], height, is_clamped=False)
    wide = (picture[:, columns] * across[..., None]).sum(1, np.int32) >> 4
    return (((wide[rows] * down[..., None, None] >> 16).sum(0, np.int32) + 2) >> 2).astype(np.uint8)


@lru_cache(16)
def _taps(source: int, target: int, is_clamped: bool) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """The two neighbours of each new pixel, and their weights."""
    places = ((np.arange(target) + 0.5) * (source / target) - 0.5).astype(np.float32)
    places = places.clip(0, source - 1) if is_clamped else places
    before = np.floor(places)
    weights = np.rint(np.stack([1 - (places - before), places - before]) * _ONE)
    return np.stack([before, before + 1]).clip(0, source - 1).astype(np.intp), weights.astype(np.int32)

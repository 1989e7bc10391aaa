"""Tells title cards, logos and slides from footage, with a network small enough to run in NumPy.

`baselines/filters/` has its training and its check.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_suffix(".npz")
PATCH = 4
# On this scale, the step from perfectly flat to a faint texture counts as much as one to a hard edge.
_STEEPNESS = (np.log1p(np.arange(256)) / 3).astype(np.float32)


def patches(luma: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Levels, and their steps across and down, as (frames, rows of patches, columns of patches, values)."""
    count, height, width = luma.shape
    planes = np.zeros((3, count, height, width), np.uint8)
    planes[0] = luma
    for steps, one, other in (
        (planes[1, :, :, 1:], luma[:, :, 1:], luma[:, :, :-1]),
        (planes[2, :, 1:], luma[:, 1:], luma[:, :-1]),
    ):
        np.subtract(np.maximum(one, other), np.minimum(one, other), out=steps)
    # A patch's row moves as one number.
    rows = planes.view(f"u{PATCH}").reshape(3, count, height // PATCH, PATCH, width // PATCH)
    grouped = np.ascontiguousarray(rows.transpose(1, 2, 4, 0, 3)).view(np.uint8)
    return _STEEPNESS.take(grouped.reshape(*grouped.shape[:3], -1))


def graphic_probabilities(luma: NDArray[np.uint8]) -> NDArray[np.floating]:
    """For frames of 48×32. Each is multiplied by itself, which keeps BLAS on one thread."""
    count, inputs = len(luma), patches(luma)
    maps = _layer(inputs.reshape(count, -1, inputs.shape[3]), 0).clip(0).reshape(*inputs.shape[:3], -1)
    windows = sliding_window_view(maps, (3, 3), (1, 2)).transpose(0, 1, 2, 4, 5, 3)
    maps = _layer(windows.reshape(count, -1, 9 * maps.shape[3]), 1).clip(0)
    pooled = np.concatenate([maps.mean(1), maps.max(1)], 1)
    return 0.5 + 0.5 * np.tanh(_layer(_layer(pooled[:, None], 2).clip(0), 3).ravel() / 2)


def _layer(inputs: NDArray[np.float32], number: int) -> NDArray[np.float32]:
    return inputs @ _weights()[f"weight{number}"] + _weights()[f"bias{number}"]


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)

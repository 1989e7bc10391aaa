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


def patches(frames: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Colours, and their largest steps across and down, as (frames, rows of patches, columns, values)."""
    count, height, width, _ = frames.shape
    planes = np.zeros((5, count, height, width), np.uint8)
    colours = planes[:3]
    colours[:] = frames.transpose(3, 0, 1, 2)
    for steps, one, other in (
        (planes[3, :, :, 1:], colours[..., 1:], colours[..., :-1]),
        (planes[4, :, 1:], colours[:, :, 1:], colours[:, :, :-1]),
    ):
        (np.maximum(one, other) - np.minimum(one, other)).max(0, out=steps)
    # A patch's row moves as one number.
    rows = planes.view(f"u{PATCH}").reshape(5, count, height // PATCH, PATCH, width // PATCH)
    grouped = np.ascontiguousarray(rows.transpose(1, 2, 4, 0, 3)).view(np.uint8)
    return _STEEPNESS.take(grouped.reshape(*grouped.shape[:3], -1))


def graphic_probabilities(frames: NDArray[np.uint8]) -> NDArray[np.floating]:
    """For RGB frames of 48×32. Each is multiplied by itself, which keeps BLAS on one thread."""
    fine = _convolved(patches(frames), 0, (1, 1))
    coarse = _convolved(fine, 1, (3, 3), stride=2)
    whole = _convolved(coarse, 2, (3, 2)).reshape(len(frames), -1)
    pooled = np.concatenate([fine.mean((1, 2)), fine.max((1, 2)), coarse.max((1, 2)), whole], 1)
    return 0.5 + 0.5 * np.tanh(_layer(_layer(pooled[:, None], 3).clip(0), 4).ravel() / 2)


def _convolved(
    maps: NDArray[np.float32], number: int, kernel: tuple[int, int], stride: int = 1
) -> NDArray[np.float32]:
    windows = sliding_window_view(maps, kernel, (1, 2))[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)
    count, rows, columns = windows.shape[:3]
    return (
        _layer(windows.reshape(count, rows * columns, -1), number).clip(0).reshape(count, rows, columns, -1)
    )


def _layer(inputs: NDArray[np.float32], number: int) -> NDArray[np.float32]:
    return inputs @ _weights()[f"weight{number}"] + _weights()[f"bias{number}"]


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS) as stored:
        return dict(stored)

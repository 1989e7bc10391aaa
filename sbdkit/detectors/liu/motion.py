"""Block matching, and what else is measured on every frame."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.detectors.blocks import Measures
from sbdkit.video.frames import FrameBatch, Size

FRAME_SIZE = Size(64, 48)
BLOCK_SIDE = 8
REACH_X, REACH_Y = 5, 3
COLOUR_BINS = (6, 6, 6)
UNMATCHED_ERROR = 12  # in grey levels a pixel
PAIRS_AT_ONCE = 64  # few enough to stay in the processor's cache

# Shortest first, so that a flat block, which matches anywhere, counts as still.
_SHIFTS = np.array(
    sorted(product(range(-REACH_Y, REACH_Y + 1), range(-REACH_X, REACH_X + 1)), key=lambda s: np.hypot(*s))
)

RECORD = np.dtype(
    [
        ("luma", np.uint8, FRAME_SIZE[::-1]),
        ("colours", np.float32, int(np.prod(COLOUR_BINS))),  # roots of the histogram's shares
        ("deviation", np.float32),
        # Against the frame before:
        ("error", np.float32),
        ("unmatched", np.float32),
        ("motion", np.float32),
    ]
)


class Match(NamedTuple):
    """One value per pair of frames."""

    error: NDArray[np.float32]  # grey levels a pixel, with each block at its best shift
    unmatched: NDArray[np.float32]  # the share of blocks that match nowhere
    motion: NDArray[np.float32]  # the blocks' mean shift, in pixels


def match_blocks(frames: NDArray[np.uint8], references: NDArray[np.uint8]) -> Match:
    """Look for every block of each frame in its reference, by full search."""
    found = np.empty((3, len(frames)), np.float32)
    for start in range(0, len(frames), PAIRS_AT_ONCE):
        some = slice(start, start + PAIRS_AT_ONCE)
        errors = _errors_by_shift(frames[some], references[some])
        least = errors.min(axis=0)
        shifts = np.hypot(*_SHIFTS.T)[errors.argmin(axis=0)]
        found[:, some] = least.mean(axis=1), (least > UNMATCHED_ERROR).mean(axis=1), shifts.mean(axis=1)
    return Match(*found)


def _errors_by_shift(frames: NDArray[np.uint8], references: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(shifts, pairs, blocks). The frames stand side by side, so each shift is one call on long rows."""
    count, height, width = frames.shape
    margins = ((0, 0), (0, 0), (0, 2 * BLOCK_SIDE))
    strip = np.hstack(list(np.pad(frames, margins)))
    padded = np.pad(references, ((0, 0), (REACH_Y, REACH_Y), (REACH_X, 2 * BLOCK_SIDE - REACH_X)), "edge")
    reference_strip = np.pad(np.hstack(list(padded)), ((0, 0), (0, 2 * REACH_X)))
    errors: list[Measures] = []
    for down, right in _SHIFTS + np.array([REACH_Y, REACH_X]):
        error = cv2.absdiff(strip, reference_strip[down : down + height, right : right + strip.shape[1]])
        for _ in range(BLOCK_SIDE.bit_length() - 1):  # OpenCV halves much faster than it shrinks by 8
            error = cv2.resize(error, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        errors.append(error)
    grid = np.stack(errors).reshape(len(_SHIFTS), height // BLOCK_SIDE, count, -1)[..., : width // BLOCK_SIDE]
    return grid.transpose(0, 2, 1, 3).reshape(len(_SHIFTS), count, -1)


def measure_frames(batches: Iterable[FrameBatch]) -> Iterator[Measures]:
    previous = None
    for batch in filter(len, batches):
        measures = np.empty(len(batch), RECORD)
        luma = np.stack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in batch.pixels])
        for colours, pixels in zip(measures["colours"], batch.pixels, strict=True):
            counts = cv2.calcHist([pixels], [0, 1, 2], None, COLOUR_BINS, [0, 256] * 3)
            colours[:] = np.sqrt(counts.ravel() / luma[0].size)
        measures["luma"] = luma
        measures["deviation"] = luma.reshape(len(luma), -1).std(axis=1)
        before = np.concatenate([luma[:1] if previous is None else previous, luma[:-1]])
        measures["error"], measures["unmatched"], measures["motion"] = match_blocks(luma, before)
        previous = luma[-1:]
        yield measures

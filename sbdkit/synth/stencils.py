"""Shapes through which overlays show: titles, captions, passing objects, insets and glows."""

import string
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.video.frames import Size

TITLES = range(96)
BLOBS = range(96, 128)
BOX = 128
GLOW = 129

_CANVAS = Size(384, 256)


def _title(rng: np.random.Generator) -> NDArray[np.uint8]:
    canvas = np.zeros(_CANVAS[::-1], np.uint8)
    lines = int(rng.choice([1, 1, 1, 2, 2, 3, 5]))
    line_height = min(rng.uniform(22, 64), 220 / lines)
    for line in range(lines):
        letters = int(rng.uniform(0.4, 1) * 560 / line_height)
        text = "".join(rng.choice(list(string.ascii_uppercase + "    "), letters))
        font = (cv2.FONT_HERSHEY_SIMPLEX, line_height / 36)
        weight = 2 + int(line_height / 20)
        (width, height), _ = cv2.getTextSize(text, *font, weight)
        baseline = _CANVAS.height / 2 + (line - (lines - 1) / 2) * line_height + height / 2
        cv2.putText(canvas, text, ((_CANVAS.width - width) // 2, int(baseline)), *font, (255,), weight)
    return canvas


def _blob(rng: np.random.Generator) -> NDArray[np.uint8]:
    canvas = np.zeros(_CANVAS[::-1], np.uint8)
    corners = int(rng.integers(5, 18))
    angles = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    reach = rng.uniform(0.55, 0.98, corners)
    outline = (1 + reach[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)) * np.array(_CANVAS) / 2
    cv2.fillPoly(canvas, [outline.astype(np.int32)], (255,))
    return canvas


def _glow() -> NDArray[np.uint8]:
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in _CANVAS[::-1]), indexing="ij")
    return (255 * np.clip(1 - x * x - y * y, 0, 1) ** 2).astype(np.uint8)


@cache
def _canvases() -> list[NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    drawn = [_title(rng) for _ in TITLES] + [_blob(rng) for _ in BLOBS]
    return [*drawn, np.full(_CANVAS[::-1], 255, np.uint8), _glow()]


@cache
def stencil(number: int, size: Size) -> NDArray[np.uint8]:
    """Opacities as (height, width). Each is scaled when first used, since all take 270 MB at 1080p."""
    return np.asarray(cv2.resize(_canvases()[number], size, interpolation=cv2.INTER_AREA), np.uint8)

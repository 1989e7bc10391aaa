"""Shapes through which overlays show: titles, slides, captions, passing objects, insets and glows."""

import string
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.video.frames import Size

TITLES = range(96)
BLOBS = range(96, 128)
BOX = 128
GLOW = 129
# The slides of a deck share a template, and each stage of a slide shows more of its lines.
DECKS, SLIDES_A_DECK, STAGES = 24, 5, 4
SLIDES = range(130, 130 + DECKS * SLIDES_A_DECK * STAGES)
SURROUND = SLIDES.stop  # all but the middle half of each side
# The screens of a desktop have the same windows, and differ in the text of one.
DESKTOPS, SCREENS_A_DESKTOP = 48, 6
SCREENS = range(SURROUND + 1, SURROUND + 1 + DESKTOPS * SCREENS_A_DESKTOP)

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


def slide(deck: int, page: int, stage: int) -> int:
    return SLIDES.start + (deck * SLIDES_A_DECK + page) * STAGES + stage


@cache
def _slide(number: int) -> NDArray[np.uint8]:
    deck, page, stage = map(int, np.unravel_index(number - SLIDES.start, (DECKS, SLIDES_A_DECK, STAGES)))
    template, words = np.random.default_rng([1, deck]), np.random.default_rng([2, deck, page])
    canvas = np.zeros(_CANVAS[::-1], np.uint8)
    left, heading = int(template.uniform(10, 60)), int(template.uniform(28, 56))
    line_height = template.choice([11, 15, 22, 28, 32])
    if template.random() < 0.6:
        top = heading + 8 if template.random() < 0.6 else _CANVAS.height - 24
        canvas[top : top + template.choice([2, 4, 20])] = template.integers(100, 256)
    room = int((_CANVAS.height - heading - 40) / line_height)
    lines = max(STAGES, int(room * words.uniform(0.5, 1)))
    for line in range(1 + lines * (stage + 1) // STAGES):
        height = line_height if line else min(1.4 * line_height, 34)
        letters = int(words.uniform(0.3, 1) * (650 if line else 450) / height)
        text = "".join(words.choice(list(string.ascii_lowercase + "     "), letters))
        origin = left, heading + (14 + int(line * line_height) if line else 0)
        cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, height / 50, (255,), 1 + (height > 24))
    return canvas


@cache
def _screen(number: int) -> NDArray[np.uint8]:
    desktop, screen = divmod(number - SCREENS.start, SCREENS_A_DESKTOP)
    layout, changes = np.random.default_rng([3, desktop]), np.random.default_rng([4, desktop, screen])
    canvas = np.zeros(_CANVAS[::-1], np.uint8)
    canvas[-layout.integers(6, 16) :] = layout.integers(80, 256)
    # The window in front, which changes, covers less than half of the picture.
    for words, largest in ((layout, (1, 1)), (layout, (0.6, 1)), (changes, (0.55, 0.85))):
        size = (layout.uniform(0.6, 1, 2) * largest * _CANVAS).astype(int)
        left, top = layout.integers(0, _CANVAS - size + 1)
        window = np.full(size[::-1], layout.choice([0, 0, 40, 200, 255]), np.uint8)
        ink, line_height = (
            (int(window[0, 0]) + int(layout.integers(100, 200))) % 256,
            layout.choice([6, 8, 12]),
        )
        window[:7] = window[-1] = window[:, [0, -1]] = layout.integers(256)
        for line in range(int(words.choice([0.05, words.random(), 1]) * len(window) / line_height)):
            text = "".join(words.choice(list(string.ascii_lowercase + "     "), words.integers(5, 60)))
            cv2.putText(
                window, text, (4, 16 + line * line_height), cv2.FONT_HERSHEY_SIMPLEX, line_height / 36, (ink,)
            )
        canvas[top : top + size[1], left : left + size[0]] = window
    return canvas


def _surround() -> NDArray[np.uint8]:
    width, height = _CANVAS.width // 4, _CANVAS.height // 4
    return np.pad(np.zeros((2 * height, 2 * width), np.uint8), ((height,), (width,)), constant_values=255)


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


@lru_cache(128)
def stencil(number: int, size: Size) -> NDArray[np.uint8]:
    """Opacities as (height, width). Only the latest are kept, since each takes 2 MB at 1080p."""
    if number < SLIDES.start:
        canvas = _canvases()[number]
    else:
        canvas = _slide(number) if number in SLIDES else _screen(number) if number in SCREENS else _surround()
    return np.asarray(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), np.uint8)

"""Test clips of any size, for benchmarks: a steady camera, and shapes that give an encoder motion to code."""

import colorsys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sbdkit.core.errors import InputError, SbdkitError
from sbdkit.video import Size

Image = NDArray[np.uint8]
Colour = tuple[int, int, int]

PHOTOGRAPHS = {
    "china": ("sklearn", "datasets/images/china.jpg"),
    "flower": ("sklearn", "datasets/images/flower.jpg"),
    "hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
}
_SUBPIXEL_BITS = 4


def photograph(name: str) -> Image:
    """A sample photograph of scikit-learn or matplotlib, found without the seconds that importing takes."""
    package, relative = PHOTOGRAPHS[name]
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SbdkitError(f"the test clips need the package {package}")
    path = Path(spec.origin).parent / relative
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise InputError(path, "not a readable image")
    return np.ascontiguousarray(image[..., ::-1], np.uint8)


def _colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue)


def film(backdrop: Image, rng: Generator, size: Size, frames: int) -> Iterator[Image]:
    """One take: a steady pan and zoom over `backdrop`, behind a few spinning shapes."""
    first, last = _camera_move(backdrop, rng, size)
    views = np.linspace(first, last, frames)
    shapes = [_shape_path(rng, size, frames) for _ in range(rng.integers(1, 4))]
    backdrop = np.asarray(cv2.GaussianBlur(backdrop, (0, 0), 0.6), np.uint8)
    for index, (left, top, scale) in enumerate(views):
        to_backdrop = np.array([[scale, 0, left], [0, scale, top]])
        frame = cv2.warpAffine(backdrop, to_backdrop, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for colour, outlines in shapes:
            cv2.fillConvexPoly(frame, outlines[index], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield np.asarray(frame, np.uint8)


def _camera_move(backdrop: Image, rng: Generator, size: Size) -> NDArray[np.float64]:
    """The first and last views, each as left, top and backdrop pixels per frame pixel."""
    extent = np.array(backdrop.shape[1::-1]) - 1
    scales = (extent / size).min() * (rng.uniform(0.45, 0.8) + rng.uniform(-0.1, 0.1, (2, 1)))
    places = np.clip(rng.random(2) + rng.uniform(-0.3, 0.3, (2, 2)), 0, 1)
    return np.hstack([places * (extent - scales * size), scales])


def _shape_path(rng: Generator, size: Size, frames: int) -> tuple[Colour, NDArray[np.int32]]:
    time = np.arange(frames)[:, None]
    centres = (0.5 + 0.45 * np.sin(rng.uniform(0.01, 0.04, 2) * time + rng.uniform(0, 7, 2))) * size
    angles = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 5, 24]), endpoint=False) + rng.normal(0, 0.05) * time
    corners = rng.uniform(0.05, 0.12) * size.height * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    outlines = np.rint((centres[:, None] + corners) * 2**_SUBPIXEL_BITS).astype(np.int32)
    return _colour(rng.random(), 0.8, 0.95), outlines

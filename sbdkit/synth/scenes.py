"""Footage made from nothing: a camera that moves over a photograph or a drawing, and things that drift by."""

import colorsys
from collections.abc import Callable, Iterator
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.version import __version__
from sbdkit.core.workspace import cache_folder
from sbdkit.synth.job import QUICK_ENCODING
from sbdkit.video import Size, write_video

Image = NDArray[np.uint8]
Colour = tuple[int, int, int]

PHOTOGRAPHS = {
    "china": ("sklearn", "datasets/images/china.jpg"),
    "flower": ("sklearn", "datasets/images/flower.jpg"),
    "hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
}
_WIDTH, _HEIGHT = 640, 400
_SUBPIXEL_BITS = 4
_SIZE = Size(256, 144)
_FRAMES = 125
_RATE = Fraction(25)
_TAKES_OF_A_PHOTOGRAPH = 3
_DRAWINGS_OF_A_KIND = 6


def photograph(name: str) -> Image:
    """A sample photograph of scikit-learn or matplotlib, found without the seconds that importing takes."""
    package, relative = PHOTOGRAPHS[name]
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SbdkitError(f"the built-in footage needs the package {package}")
    path = Path(spec.origin).parent / relative
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise InputError(path, "not a readable image")
    return np.ascontiguousarray(image[..., ::-1], np.uint8)


def _colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue)


def _sky(rng: Generator) -> Image:
    hue = rng.random()
    column = np.linspace(_colour(hue, 0.7, rng.uniform(0.3, 0.9)), _colour(hue + 0.15, 0.3, 1), _HEIGHT)
    return np.repeat(column[:, None], _WIDTH, axis=1).astype(np.uint8)


def _hills(rng: Generator) -> Image:
    image, hue, x = _sky(rng), rng.random(), np.arange(0, _WIDTH + 1, 8)
    cv2.circle(image, (int(rng.integers(150, 490)), 90), 28, (255, 244, 200), -1, cv2.LINE_AA)
    for layer in range(5):
        ridge = 120 + 50 * layer + rng.normal(0, 5, len(x)).cumsum()
        outline = np.c_[np.r_[x, _WIDTH, 0], np.r_[ridge, _HEIGHT, _HEIGHT]].astype(np.int32)
        cv2.fillPoly(image, [outline], _colour(hue + 0.03 * layer, 0.5, 0.8 - 0.14 * layer), cv2.LINE_AA)
    return image


def _city(rng: Generator) -> Image:
    image, hue = _sky(rng), rng.random()
    for top in sorted(rng.integers(50, 330, 26).tolist()):
        left, width = int(rng.integers(-30, _WIDTH)), int(rng.integers(40, 90))
        wall = _colour(hue + rng.normal(0, 0.05), 0.35, rng.uniform(0.15, 0.7))
        cv2.rectangle(image, (left, top), (left + width, _HEIGHT), wall, -1)
        for x in range(left + 6, left + width - 10, 14):
            for y in range(top + 8, _HEIGHT, 18):
                cv2.rectangle(image, (x, y), (x + 7, y + 9), _colour(0.13, 0.5, rng.uniform(0.1, 1)), -1)
    return image


def _pebbles(rng: Generator) -> Image:
    hue = rng.random()
    image = np.full((_HEIGHT, _WIDTH, 3), _colour(hue, 0.5, rng.uniform(0.2, 0.8)), np.uint8)
    for radius in sorted((8 + rng.exponential(14, 160)).tolist(), reverse=True):
        centre = rng.uniform(0, _WIDTH), rng.uniform(0, _HEIGHT)
        colour = _colour(hue + rng.normal(0, 0.08), rng.uniform(0.2, 0.8), rng.uniform(0.3, 1))
        cv2.ellipse(image, (centre, (2 * radius, 1.4 * radius), rng.uniform(0, 180)), colour, -1, cv2.LINE_AA)
    return image


DRAWINGS: dict[str, Callable[[Generator], Image]] = {"hills": _hills, "city": _city, "pebbles": _pebbles}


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


def builtin_footage(progress: Progress = no_progress) -> Dataset:
    """Short takes, drawn once and kept in the cache folder. Those of one photograph form a group."""
    folder = cache_folder() / f"builtin-{__version__}"
    scenes = [(name, take) for name in PHOTOGRAPHS for take in range(_TAKES_OF_A_PHOTOGRAPH)]
    scenes += [(name, take) for name in DRAWINGS for take in range(_DRAWINGS_OF_A_KIND)]
    videos = []
    for seed, (scene, take) in enumerate(scenes):
        name = f"{scene}-{take}"
        path = folder / f"{name}.mp4"
        if not path.exists():
            rng = np.random.default_rng(seed)
            backdrop = photograph(scene) if scene in PHOTOGRAPHS else DRAWINGS[scene](rng)
            write_video(path, film(backdrop, rng, _SIZE, _FRAMES), _RATE, options=QUICK_ENCODING)
        group = scene if scene in PHOTOGRAPHS else name
        videos.append(Video(name, (), path, _FRAMES, _RATE, *_SIZE, group=group))
        progress("Drawing footage", len(videos), len(scenes))
    return Dataset("built-in footage", tuple(videos))

"""The built-in footage: photographs under the moves of a tripod and of a hand-held camera."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.files import write_text
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import cache_folder
from sbdkit.synth.job import QUICK_ENCODING, RATE, is_written
from sbdkit.video import Size, write_video

CREDITS = "CREDITS.md"
_PHOTOGRAPHS = Path(__file__).with_name("photographs")
# Stored plans name these clips, so other pictures or moves need another folder.
_FOLDER = "builtin-2"
_SIZE = Size(256, 144)
_FRAMES = 125
# For each take: how much of the widest possible view its two ends show, and its shake in frame heights.
_TAKES = {"wide": ((0.97, 0.78), 0.0), "close": ((0.72, 0.65), 0.012)}


def builtin_footage(progress: Progress = no_progress) -> Dataset:
    """Short takes, filmed once and kept in the cache folder. Those of one photograph form a group."""
    takes, videos = list(product(sorted(_PHOTOGRAPHS.glob("*.webp")), _TAKES)), []
    for seed, (photograph, take) in enumerate(takes):
        path = cache_folder() / _FOLDER / f"{photograph.stem}-{take}.mp4"
        if not is_written(path):
            frames = _film(photograph, *_TAKES[take], np.random.default_rng(seed))
            write_video(path, frames, RATE, options=QUICK_ENCODING)
        videos.append(Video(path.stem, (), path, _FRAMES, Fraction(RATE), *_SIZE, group=photograph.stem))
        progress("Filming photographs", len(videos), len(takes))
    return Dataset("built-in footage", tuple(videos))


def copy_credits(videos: Iterable[Video], folder: Path) -> None:
    """Some photographs may be shared only with their credit, so it goes wherever their frames go."""
    if not (folder / CREDITS).exists() and any(v.path and v.path.parent.name == _FOLDER for v in videos):
        write_text(folder / CREDITS, (_PHOTOGRAPHS / CREDITS).read_text(encoding="utf-8"))


def _film(
    photograph: Path, shares: tuple[float, float], shake: float, rng: Generator
) -> Iterator[NDArray[np.uint8]]:
    picture = np.asarray(cv2.imdecode(np.fromfile(photograph, np.uint8), cv2.IMREAD_COLOR))
    extent = np.array(picture.shape[1::-1]) - 1
    scales = (extent / _SIZE).min() * rng.permutation(shares)  # picture pixels to a frame pixel
    # Warping does not average, so fine detail would shimmer as the camera moves.
    blurred = cv2.GaussianBlur(picture, (0, 0), 0.35 * scales.mean())
    padded = cv2.cvtColor(blurred, cv2.COLOR_BGR2RGBA)  # four channels warp faster than three
    for view in _views(extent, scales, shake, rng):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        frame = cv2.warpAffine(padded, view, _SIZE, flags=flags, borderMode=cv2.BORDER_REFLECT)
        yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB), np.uint8)


def _views(
    extent: NDArray[np.int64], scales: NDArray[np.float64], shake: float, rng: Generator
) -> NDArray[np.float64]:
    """For each frame, the matrix from its pixels to the picture's: a pan and a zoom that ease in and out."""
    time = np.linspace(0, 1, _FRAMES)[:, None]
    eased = (time + time**2 * (3 - 2 * time)) / 2  # half eased, so that no two frames are the same
    scale = scales[0] + eased * (scales[1] - scales[0])
    # The camera crosses the middle, where photographers put their subjects.
    travel = rng.choice([-1, 1], 2) * rng.uniform((0.25, 0), (0.42, 0.25))
    # A hand sways at under two cycles a second, and less at the higher rates.
    hertz = rng.uniform(0.2, 2, (4, 1, 3))
    waves = np.sin(2 * np.pi * (hertz * time * _FRAMES / RATE + rng.random(hertz.shape)))
    sway = shake * (waves * 0.3 / hertz).sum(0)
    centre = extent / 2 + (2 * eased - 1) * travel * (extent - scale * _SIZE)
    centre += sway[:, :2] * scale * _SIZE.height
    cos, sin = np.cos(sway[:, 2]), np.sin(sway[:, 2])
    turn = scale[..., None] * np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
    return np.dstack([turn, centre - turn @ (np.array(_SIZE) - 1) / 2])

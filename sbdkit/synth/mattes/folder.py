"""Mattes as grey images in a folder, black first and white last: the luma wipes of editing programs."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file
from sbdkit.core.optional import optional_imports
from sbdkit.synth.mattes import MATTES, Matte
from sbdkit.synth.mattes.matte import Field, Plane
from sbdkit.synth.sheets import contact_sheet, write_image
from sbdkit.video.frames import Size

with optional_imports():
    import cv2

_SUFFIXES = (".png", ".pgm", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_SHEET = "sheet.png"
_FILE_SIZE = Size(112, 112)


def load_mattes(folder: Path | None = None) -> tuple[Matte, ...]:
    """The images in and under `folder`, or else the built-in mattes.

    The images of a subfolder form a family. One that lies directly in `folder` is a family by itself.
    """
    if folder is None:
        return MATTES
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    names = [name for name in names if name.name != _SHEET and not any(p[0] == "." for p in name.parts)]
    if not names:
        raise InputError(folder, f"no luma wipes here: looked for {', '.join(_SUFFIXES)}")
    return tuple(_luma_wipe(folder, name) for name in names)


def _luma_wipe(folder: Path, name: Path) -> Matte:
    def pattern(plane: Plane) -> Field:
        # Read on demand, since a pack of full-size wipes runs to gigabytes.
        image = _read_grey(folder / name).astype(np.float64)
        height, width = plane.x.shape
        # Averaging across the seam of a clock wipe would draw a line that arrives half-way through.
        shrinks = width <= image.shape[1] and height <= image.shape[0]
        method = cv2.INTER_NEAREST_EXACT if shrinks else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.float64)

    _read_grey(folder / name)
    family = name.parent.as_posix() if name.parent.name else name.stem
    return Matte(name.as_posix(), family, None, pattern)


def _read_grey(path: Path) -> NDArray[np.generic]:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH) if data.size else None
    if image is None:
        raise InputError(path, "not a readable image")
    if image.min() == image.max():
        raise InputError(path, "one flat grey, so it describes no wipe")
    return image


def write_mattes(folder: Path, mattes: Sequence[Matte] = MATTES, size: tuple[int, int] = _FILE_SIZE) -> None:
    """Write a PNG file for each matte, `catalogue.csv` and the contact sheet `sheet.png`."""
    images = [np.rint(255 * matte.draw(Size(*size))).astype(np.uint8) for matte in mattes]
    for matte, image in zip(mattes, images, strict=True):
        write_image(folder / f"{matte.name}.png", image)
    with atomic_file(folder / "catalogue.csv") as path, path.open("w", encoding="utf-8", newline="") as file:
        rows = [(matte.name, matte.family, matte.smpte_code, f"{matte.name}.png") for matte in mattes]
        csv.writer(file, lineterminator="\n").writerows([("name", "family", "smpte_code", "file"), *rows])
    captions = [f"{matte.smpte_code or ''} {matte.family}".strip() for matte in mattes]
    write_image(folder / _SHEET, contact_sheet(images, captions, columns=14))

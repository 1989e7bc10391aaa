"""Contact sheets: captioned pictures in a grid."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.files import atomic_file

_GAP = 4
_CAPTION_HEIGHT = 16


def contact_sheet(
    images: Sequence[NDArray[np.uint8]], captions: Sequence[str], columns: int
) -> NDArray[np.uint8]:
    """Images of one shape, grey or RGB, each under its caption."""
    height, width, *channels = images[0].shape
    cell_height, cell_width = height + _CAPTION_HEIGHT + _GAP, width + _GAP
    rows = -(-len(images) // columns)
    sheet = np.full((rows * cell_height, columns * cell_width + _GAP, *channels), 255, np.uint8)
    for index, (image, caption) in enumerate(zip(images, captions, strict=True)):
        top, left = index // columns * cell_height + _CAPTION_HEIGHT, index % columns * cell_width + _GAP
        sheet[top : top + height, left : left + width] = image
        cv2.putText(
            sheet, caption, (left, top - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.34, (0, 0, 0), 1, cv2.LINE_AA
        )
    return sheet


def write_image(path: Path, image: NDArray[np.uint8]) -> None:
    """Save a grey or RGB image in the format that the suffix names."""
    _, data = cv2.imencode(path.suffix, image if image.ndim == 2 else image[..., ::-1])
    with atomic_file(path) as scratch:
        scratch.write_bytes(data.tobytes())

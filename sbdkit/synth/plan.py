"""Frame rows: everything that the renderer needs to know to draw one frame.

Positions run from -1 to 1 across the picture, and colours from 0 to 1. A frame is drawn as

    old side, new side -> mix -> overlay -> exposure and veil -> borders -> grain
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]

NO_CLIP = -1


class Mix(IntEnum):
    """How `progress` (0: the old side, 1: the new) decides the new side's weight at each pixel."""

    BLEND = 0  # the same everywhere
    MATTE = 1  # by the arrival times of `matte`
    COVER = 2  # inside the rectangle that `cover` places
    ADD = 3  # both sides at once, brighter in the middle
    LUMA_KEY = 4  # the old side's bright parts first


# The output point p shows the source at rotate(p / zoom, angle) + centre. A negative zoom mirrors.
PLACEMENT = np.dtype([("centre", "f4", 2), ("zoom", "f4", 2), ("angle", "f4")])

PICTURE = np.dtype(
    [
        ("clip", "i4"),  # NO_CLIP gives the flat colour `lift`
        ("frame", "i4"),
        ("placement", PLACEMENT),
        ("smear", "f4", 3),  # motion blur: travel in x, in y and in log zoom while the shutter is open
        ("defocus", "f4"),
        ("saturation", "f4"),
        ("gain", "f4", 3),
        ("lift", "f4", 3),
        ("levels", "f4"),  # flat colours as in a cartoon; 0 keeps them all
    ]
)

OVERLAY = np.dtype([("opacity", "f4"), ("stencil", "i4"), ("placement", PLACEMENT), ("fill", PICTURE)])

SIDE = np.dtype([("picture", PICTURE), ("overlay", OVERLAY)])

FRAME = np.dtype(
    [
        ("old", SIDE),
        ("new", SIDE),
        ("progress", "f4"),
        ("mix", "u1"),
        ("cover", PLACEMENT),
        ("matte", "i4"),
        ("softness", "f4"),
        ("reverse", "?"),  # the matte's last pixels come first
        ("edge_width", "f4"),  # a coloured border on the moving edge, in units of arrival time
        ("edge_colour", "f4", 3),
        ("overlay", OVERLAY),
        ("exposure", "f4"),
        ("veil", "f4"),
        ("veil_colour", "f4", 3),
        ("window", "f4", 2),  # the share of the width and height that is left inside the borders
        ("border_colour", "f4", 3),
        ("grain", "f4"),
        ("grain_seed", "i4"),
        ("blotches", "f4"),  # coarse noise, as heavy compression leaves it
        ("blotch_seed", "i4"),
    ]
)


def _neutral_frame() -> Rows:
    row = np.zeros(1, FRAME)
    overlays = [row["old"]["overlay"], row["new"]["overlay"], row["overlay"]]
    pictures = [row["old"]["picture"], row["new"]["picture"], *(overlay["fill"] for overlay in overlays)]
    for picture in pictures:
        picture["clip"] = NO_CLIP
        picture["saturation"] = picture["gain"] = 1
    for placed in (*overlays, *pictures):
        placed["placement"]["zoom"] = 1
    row["exposure"] = row["window"] = 1
    return row


_NEUTRAL = _neutral_frame().tobytes()


def neutral_rows(count: int) -> Rows:
    """Rows that show the old side's picture untouched, once its clip and frame are set."""
    return np.frombuffer(bytearray(_NEUTRAL * count), FRAME)


def _bytes(rows: Rows) -> NDArray[np.uint8]:
    return np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), FRAME.itemsize)


def _effect_bytes() -> NDArray[np.bool_]:
    """Which bytes of a row describe something more than a mix. A new field counts as an effect."""
    mask = np.full(FRAME.itemsize, 255, np.uint8).view(FRAME)
    for side in ("old", "new"):
        mask[side]["picture"]["clip"] = mask[side]["picture"]["frame"] = 0
    for field in ("progress", "mix", "matte", "softness", "reverse", "edge_colour"):
        mask[field] = 0
    return _bytes(mask) != 0


_EFFECT_BYTES, _NEUTRAL_BYTES = _effect_bytes(), _bytes(neutral_rows(1))


def is_plain(rows: Rows) -> NDArray[np.bool_]:
    """Which rows are the paper's equation on untouched footage, with no other effect."""
    has_effect = ((_bytes(rows) != _NEUTRAL_BYTES) & _EFFECT_BYTES).any(axis=1)
    old, new = (rows[side]["picture"]["clip"] != NO_CLIP for side in ("old", "new"))
    by_alpha = (rows["mix"] == Mix.BLEND) | (rows["mix"] == Mix.MATTE)
    return ~has_effect & old & ((rows["progress"] == 0) | (new & by_alpha))

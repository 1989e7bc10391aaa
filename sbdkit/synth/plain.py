"""Plain frame rows: the paper's equation on untouched footage, with no other effect."""

import numpy as np
from numpy.typing import NDArray

from sbdkit.synth.plan import FRAME, NO_CLIP, Mix, Rows, neutral_rows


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
    has_effect = ((_bytes(rows) != _NEUTRAL_BYTES) & _EFFECT_BYTES).any(axis=1)
    old, new = (rows[side]["picture"]["clip"] != NO_CLIP for side in ("old", "new"))
    by_alpha = (rows["mix"] == Mix.BLEND) | (rows["mix"] == Mix.MATTE)
    return ~has_effect & old & ((rows["progress"] == 0) | (new & by_alpha))

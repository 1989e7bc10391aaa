"""What happens to a whole programme after it is edited: logos, grading, borders, noise and compression."""

import numpy as np

from sbdkit.synth.edits.dice import Dice
from sbdkit.synth.edits.distractions import add_caption
from sbdkit.synth.plan import Rows
from sbdkit.synth.stencils import BLOBS, BOX, TITLES


def finish(rows: Rows, dice: Dice) -> None:
    _add_graphics(rows["overlay"], dice)
    if dice.chance(0.15):
        rows["exposure"] *= dice.scale(0.14, 0.7)
    if dice.chance(0.1):
        for side in ("old", "new"):
            rows[side]["picture"]["saturation"] = dice.one_of((0, 0, 0.4))
    if dice.chance(0.3):
        letterbox, pillarbox = (1, dice.between(0.65, 0.9)), (dice.one_of((0.75, 0.75, 0.33)), 1)
        heavy = (dice.between(0.45, 1), dice.between(0.15, 0.7))
        rows["window"] = dice.weighted({letterbox: 4, pillarbox: 2, heavy: 3})
        rows["border_colour"] = dice.chance(0.15) * dice.colour()
    strength = np.median(rows["exposure"])
    if dice.chance(0.3):
        rows["grain"] = strength * dice.scale(0.002, 0.025)
        rows["grain_seed"] = dice.rng.integers(1 << 16, size=len(rows))
    if dice.chance(0.25):  # an encoder's errors stay put, then jump at each keyframe
        rows["blotches"] = strength * dice.scale(0.003, 0.025) * (1 - rows["veil"])
        rows["blotch_seed"] = dice.index(1 << 16) + np.arange(len(rows)) // dice.count(3, 60)


def _add_graphics(overlay: Rows, dice: Dice) -> None:
    """Subtitles, a channel's logo or a fixed panel, which outlast cuts and fades."""
    if dice.chance(0.1):
        add_caption(overlay, dice)
    elif dice.chance(0.18):
        panel = dice.chance(0.25)
        size = np.array(
            (1, dice.between(0.1, 0.35))[:: dice.sign()] if panel else [dice.between(0.1, 0.3)] * 2
        )
        overlay["stencil"] = BOX if panel else dice.one_of((*TITLES, *BLOBS))
        overlay["placement"]["zoom"] = size
        overlay["placement"]["centre"] = (1 - size) / size * (dice.sign(), dice.sign())
        overlay["fill"]["lift"], overlay["opacity"] = dice.colour(), dice.between(0.5, 1)


def cadence(frames: int, dice: Dice) -> np.typing.NDArray[np.int64]:
    """Which frame each of `frames` shows, after a conversion from a lower rate that repeats some."""
    return (np.arange(frames) * dice.weighted({1.0: 82, 0.8: 8, 5 / 6: 3, 0.5: 5, 1 / 3: 2})).astype(np.int64)

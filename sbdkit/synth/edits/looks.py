"""What happens to a whole programme after it is edited: logos, grading, borders, noise and compression."""

import numpy as np

from sbdkit.synth.edits.hard_negatives import add_caption
from sbdkit.synth.edits.sampler import Sampler
from sbdkit.synth.plan import Rows
from sbdkit.synth.stencils import BLOBS, BOX, SURROUND, TITLES


def finish(rows: Rows, draw: Sampler) -> None:
    _add_graphics(rows["overlay"], rows["old"]["picture"][0], draw)
    if draw.chance(0.15):
        rows["exposure"] *= draw.scale(0.14, 0.7)
    if draw.chance(0.05):  # old film, or a strobe: it goes on across cuts
        is_lit = np.arange(len(rows)) // draw.count(1, 3) % draw.count(2, 5) == 0
        flicker = draw.rng.normal(0, draw.scale(0.05, 0.3), len(rows))
        rows["exposure"] *= np.exp(flicker if draw.chance(0.6) else is_lit * draw.between(-1, 1))
    if draw.chance(0.1):
        for side in ("old", "new"):
            rows[side]["picture"]["saturation"] = draw.one_of((0, 0, 0.4))
    if draw.chance(0.3):
        letterbox, pillarbox = (1, draw.between(0.65, 0.9)), (draw.one_of((0.75, 0.75, 0.33)), 1)
        heavy = (draw.between(0.45, 1), draw.between(0.15, 0.7))
        rows["window"] = draw.weighted({letterbox: 4, pillarbox: 2, heavy: 3})
        rows["border_colour"] = draw.chance(0.15) * draw.colour()
    strength = np.median(rows["exposure"])
    if draw.chance(0.3):
        rows["grain"] = strength * draw.scale(0.002, 0.025)
        rows["grain_seed"] = draw.rng.integers(1 << 16, size=len(rows))
    if draw.chance(0.25):  # an encoder's errors stay put, then jump at each keyframe
        rows["blotches"] = strength * draw.scale(0.003, 0.025) * (1 - rows["veil"])
        rows["blotch_seed"] = draw.index(1 << 16) + np.arange(len(rows)) // draw.count(3, 60)


def _add_graphics(overlay: Rows, first: Rows, draw: Sampler) -> None:
    """What outlasts cuts and fades: subtitles, a title, a still surround, a logo or a panel."""
    if draw.chance(0.1):
        add_caption(overlay, draw)
    elif draw.chance(0.03):
        overlay["stencil"], overlay["opacity"] = draw.one_of(TITLES), 1
        overlay["placement"]["zoom"], overlay["fill"]["lift"] = draw.between(0.7, 1.3), draw.colour()
    elif draw.chance(0.05):
        overlay["stencil"], overlay["opacity"] = SURROUND, 1
        overlay["placement"]["zoom"] = draw.rng.uniform(1.45, 1.85, 2)
        overlay["fill"] = first
        overlay["fill"]["placement"]["angle"] += np.pi
    elif draw.chance(0.18):
        panel = draw.chance(0.25)
        size = np.array(
            (1, draw.between(0.1, 0.35))[:: draw.sign()] if panel else [draw.between(0.1, 0.3)] * 2
        )
        overlay["stencil"] = BOX if panel else draw.one_of((*TITLES, *BLOBS))
        overlay["placement"]["zoom"] = size
        overlay["placement"]["centre"] = (1 - size) / size * (draw.sign(), draw.sign())
        overlay["fill"]["lift"], overlay["opacity"] = draw.colour(), draw.between(0.5, 1)


def cadence(frames: int, draw: Sampler, retimed: float = 0) -> np.typing.NDArray[np.int64]:
    """Which frame each of `frames` shows. A conversion from a lower rate repeats some.

    The share `retimed` also leaves frames out: fast motion, or few frames a second, each of them held.
    """
    if not draw.chance(retimed):
        speed = draw.weighted({1.0: 82, 0.8: 8, 5 / 6: 3, 0.5: 5, 1 / 3: 2})
        return (np.arange(frames) * speed).astype(np.int64)
    hold, step = draw.weighted({(1, 2): 12, (1, 3): 5, (2, 4): 1, (3, 6): 1, (6, 12): 1, (6, 24): 1})
    return np.arange(frames) // hold * step

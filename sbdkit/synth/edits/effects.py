"""Gradual transitions. Each fills in the `plan.FRAME` rows that lie between two shots."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sbdkit.core.transitions import Kind
from sbdkit.synth.edits.sampler import Floats, Sampler
from sbdkit.synth.plan import Mix, Rows
from sbdkit.synth.stencils import BLOBS, BOX, GLOW

LONGEST_BLANK_IN_A_FADE = 25
_WAYS = ((2.0, 0), (-2.0, 0), (0, 2.0), (0, -2.0))  # one picture in each direction


class Effect(NamedTuple):
    kind: Kind
    weight: float
    frames: tuple[int, int]  # the shortest and longest
    apply: Callable[[Rows, Sampler, Sequence[int]], None]  # rows, a sampler, and the mattes that it may use


def _dissolve(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["progress"] = draw.ramp(len(rows))


def _blended_cut(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """What deinterlacing or a change of frame rate leaves of a cut."""
    rows["progress"] = np.sort(draw.rng.uniform(0.2, 0.8, len(rows)))


def _additive_dissolve(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["progress"], rows["mix"] = draw.ramp(len(rows)), Mix.ADD


def _blur_dissolve(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["progress"] = progress = draw.ramp(len(rows))
    rows["old"]["picture"]["defocus"] = np.minimum(3 * progress, 1)
    rows["new"]["picture"]["defocus"] = np.minimum(3 - 3 * progress, 1)


def _dip(rows: Rows, draw: Sampler) -> Floats:
    """Out, blank and in, where one side may be a hard cut. Gives how far each frame is from clean."""
    blank = min(
        draw.one_of((0, 1, draw.count(1, 8), draw.count(4, LONGEST_BLANK_IN_A_FADE - 2))), len(rows) - 2
    )
    ramps = len(rows) - blank
    out = draw.weighted({ramps: 2, 0: 2} | {max(1, round(ramps * draw.between(0.25, 0.7))): 6})
    rows["progress"][out + blank // 2 :] = 1
    return np.concatenate([draw.ramp(out), np.ones(blank), draw.ramp(ramps - out)[::-1]])


def _fade_through_black(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["veil"] = _dip(rows, draw)


def _fade_through_light(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    depth = _dip(rows, draw)
    rows["veil"], rows["veil_colour"] = depth, 1 if draw.chance(0.8) else draw.colour()
    if draw.chance(0.5):  # burnt out rather than washed out
        rows["exposure"], rows["veil"] = 1 + 4 * depth, depth**2


def _wipe(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["progress"], rows["mix"] = draw.ramp(len(rows)), Mix.MATTE
    # The catalogue starts with the plain bars, which editors use far more than the rest.
    rows["matte"] = draw.one_of(mattes[:2] if draw.chance(0.45) else mattes)
    rows["reverse"] = draw.chance(0.5)
    rows["softness"] = draw.one_of((0, 0.02, draw.scale(0.03, 1)))
    if draw.chance(0.2):
        rows["edge_width"], rows["edge_colour"] = draw.scale(0.02, 0.5), draw.colour()


def _luma_key(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    rows["progress"], rows["mix"], rows["softness"] = draw.ramp(len(rows)), Mix.LUMA_KEY, 0.5


def _transform(side: Rows, shift: Floats, scale: Floats) -> None:
    """Move and resize a side on the screen, with whatever lies over it."""
    overlay = side["overlay"]
    for placement in (side["picture"]["placement"], overlay["placement"], overlay["fill"]["placement"]):
        placement["zoom"] *= scale
        placement["centre"] -= shift / placement["zoom"]


def _cover(rows: Rows, progress: Floats, shift: Floats, scale: Floats) -> None:
    """Show the new side as a moved and resized sheet over the old one."""
    rows["progress"], rows["mix"] = progress, Mix.COVER
    rows["cover"]["zoom"] = scale
    rows["cover"]["centre"] = -shift / scale
    _transform(rows["new"], shift, scale)


def _slide(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """The new shot slides over the old one, pushes it out, or is uncovered by it."""
    progress, way = draw.ramp(len(rows)), np.array(draw.one_of(_WAYS))
    still = rows["new"].copy()
    _cover(rows, progress, (1 - progress[:, None]) * way, np.ones(2))
    if draw.chance(0.75):
        _transform(rows["old"], -progress[:, None] * way, np.ones(2))
        if draw.chance(0.2):
            rows["new"] = still
    if draw.chance(0.55):
        _blur_along(rows, progress, way, draw)
        if draw.chance(0.6):  # the blur runs over the seam too
            rows["cover"]["zoom"][:, way == 0] = 4  # keeps the sheet's other edges out of sight
            rows["softness"] = draw.scale(0.1, 0.7) * np.sin(np.pi * progress)


def _roll(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """The two shots run past in turns, like the frames of a film that slips."""
    travel, way = draw.ramp(len(rows)) * (3 if len(rows) < 18 else 5), np.array(draw.one_of(_WAYS))
    turn, progress = np.divmod(travel[:, None], 1)
    is_swapped = turn[:, 0] % 2 == 1
    rows["old"][is_swapped], rows["new"][is_swapped] = rows["new"][is_swapped], rows["old"][is_swapped]
    _cover(rows, progress[:, 0], (1 - progress) * way, np.ones(2))
    _transform(rows["old"], -progress * way, np.ones(2))
    if draw.chance(0.7):
        _blur_along(rows, travel / travel[-1], way, draw)


def _blur_along(rows: Rows, progress: Floats, way: Floats, draw: Sampler) -> None:
    streak = draw.one_of((1, draw.scale(1, 5))) * np.gradient(np.r_[0, progress, 1])[1:-1]
    softness = draw.chance(0.5) * np.sin(np.pi * progress).clip(0)
    for side in ("old", "new"):
        rows[side]["picture"]["smear"][:, :2] = streak[:, None] * way
        rows[side]["picture"]["defocus"] = softness


def _grow(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """The new shot grows out of a point, or the old one shrinks into it."""
    progress = draw.ramp(len(rows))
    if draw.chance(0.4):
        rows["old"], rows["new"], progress = rows["new"].copy(), rows["old"].copy(), 1 - progress
    origin = draw.chance(0.5) * draw.rng.uniform(-1.3, 1.3, 2)
    _cover(rows, progress, (1 - progress[:, None]) * origin, progress[:, None] * np.ones(2))


def _squeeze(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    progress, axis = draw.ramp(len(rows))[:, None], np.array(draw.one_of(((1.0, 0), (0, 1))))
    way = axis * draw.sign()
    _cover(rows, progress[:, 0], (1 - progress) * way, 1 - axis * (1 - progress))
    _transform(rows["old"], -progress * way, 1 - axis * progress)


def _stinger(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """A graphic covers the old shot and uncovers the new, as before a replay."""
    progress = draw.ramp(len(rows))
    rows["progress"] = progress > 0.5
    graphic = rows["old"]["overlay"]
    graphic["opacity"], placement = 1, graphic["placement"]
    if draw.chance(0.5):
        width = draw.between(1.5, 3)
        graphic["stencil"], placement["zoom"] = BOX, (width, 4)
        placement["centre"] = (progress[:, None] - 0.5) * draw.sign() * (2 + 2 / width, 0)
        placement["angle"] = draw.chance(0.4) * draw.between(-0.5, 0.5)
    else:
        size = 1 - np.abs(2 * progress - 1)
        if draw.chance(0.5):  # it flies on into the lens, and fades
            size, graphic["opacity"] = 2 * progress, np.minimum(2.5 - 2.5 * progress, 1)
        graphic["stencil"], placement["centre"] = draw.one_of(BLOBS), 0
        placement["zoom"] = 0.05 + draw.between(2, 3.5) * size[:, None] ** draw.between(1, 2)
        placement["angle"] = progress * draw.between(-3, 3)
    # A moving, strongly tinted texture: one of the shots, upside down
    graphic["fill"] = rows[draw.one_of(("old", "new"))]["picture"]
    graphic["fill"]["placement"] = placement
    graphic["fill"]["placement"]["angle"] += np.pi
    graphic["fill"]["saturation"], graphic["fill"]["lift"] = 0, 0.7 * draw.rng.random(3) ** 2
    graphic["fill"]["gain"] = draw.rng.uniform(0, 1.5, 3)
    rows["new"]["overlay"] = graphic


def _double_wipe(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """A wipe to a moving graphic, and another from it."""
    graphic = rows[draw.one_of(("old", "new"))].copy()
    picture, time = graphic["picture"], np.linspace(-1, 1, len(rows))
    picture["placement"]["angle"] += np.pi + time * draw.between(-0.6, 0.6)
    picture["placement"]["zoom"] *= np.exp(0.6 + time * draw.between(-0.6, 0.6))[:, None]
    picture["saturation"], picture["lift"] = draw.one_of((0, 2)), 0.7 * draw.rng.random(3) ** 2
    picture["gain"] = draw.rng.uniform(0, 1.5, 3)
    edge = max(2, round(len(rows) * draw.between(0.25, 0.5)))
    rows["new"][:-edge], rows["old"][-edge:], rows["progress"] = graphic[:-edge], graphic[-edge:], 1
    for part in rows[:edge], rows[-edge:]:
        (_wipe if draw.chance(0.8) else _dissolve)(part, draw, mattes)


def _light_leak(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    """A warm flare passes over a quick dissolve."""
    time = np.linspace(-1, 1, len(rows) + 2)[1:-1]
    rows["progress"] = np.clip(0.5 + time * draw.between(0.5, 3), 0, 1)
    flare = rows["old"]["overlay"]
    flare["stencil"], flare["opacity"] = GLOW, 1 - time**2
    flare["placement"]["zoom"], flare["placement"]["angle"] = draw.between(1.8, 4), 0
    flare["placement"]["centre"] = time[:, None] * draw.direction() * draw.between(0, 0.8)
    flare["fill"]["gain"], flare["fill"]["lift"] = 0, (1, draw.between(0.5, 1), draw.between(0.1, 0.9))
    rows["new"]["overlay"] = flare


def _rush(rows: Rows, draw: Sampler) -> dict[str, Floats]:
    """A quick change of sides, hidden in motion that speeds up before it and slows down after."""
    progress = np.arange(1, len(rows) + 1) / (len(rows) + 1)
    rows["progress"] = np.clip((progress - 0.5) * draw.one_of((2, 4, 50)) + 0.5, 0, 1)
    if draw.chance(0.3):  # with a flash
        rows["exposure"] = 1 + draw.scale(0.5, 4) * (1 - np.abs(2 * progress - 1)) ** draw.between(1, 3)
    return {"old": progress, "new": progress - 1}


def _zoom_through(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    depth, blur = draw.between(0.6, 3), draw.one_of((1, 1, 0.4, 0))
    # Both sides are closest at the change, or the camera goes on in one direction.
    ways = draw.weighted({(1, 1): 3, (1, -0.6): 1, (-0.6, 1): 1})
    for way, (side, travel) in zip(ways, _rush(rows, draw).items(), strict=True):
        _transform(rows[side], np.zeros(2), np.exp(way * depth * np.abs(travel[:, None]) ** 1.5))
        rows[side]["picture"]["smear"][:, 2] = blur * np.abs(travel)


def _whip_through(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    way, is_soft = draw.direction() * draw.between(1, 4), draw.chance(0.4)
    for side, travel in _rush(rows, draw).items():
        rows[side]["picture"]["placement"]["centre"] += (travel * np.abs(travel))[:, None] * way
        rows[side]["picture"]["smear"][:, :2] = np.abs(travel)[:, None] * way / 2
        rows[side]["picture"]["defocus"] = is_soft * np.minimum(2 * np.abs(travel), 1)


def _spin_through(rows: Rows, draw: Sampler, mattes: Sequence[int]) -> None:
    turn = draw.sign() * draw.between(2, 6)
    for side, travel in _rush(rows, draw).items():
        rows[side]["picture"]["placement"]["angle"] += turn * travel * np.abs(travel)


EFFECTS = {
    "dissolve": Effect(Kind.DISSOLVE, 36, (2, 45), _dissolve),
    "slow-dissolve": Effect(Kind.DISSOLVE, 14, (28, 80), _dissolve),
    "blended-cut": Effect(Kind.DISSOLVE, 6, (1, 2), _blended_cut),
    "blur-dissolve": Effect(Kind.DISSOLVE, 2, (5, 25), _blur_dissolve),
    "additive-dissolve": Effect(Kind.DISSOLVE, 2, (5, 30), _additive_dissolve),
    "fade": Effect(Kind.FADE, 10, (4, 25), _fade_through_black),
    "slow-fade": Effect(Kind.FADE, 11, (16, 70), _fade_through_black),
    "light-fade": Effect(Kind.FADE, 7, (3, 32), _fade_through_light),
    "wipe": Effect(Kind.WIPE, 18, (4, 40), _wipe),
    "slide": Effect(Kind.WIPE, 8, (4, 30), _slide),
    "roll": Effect(Kind.WIPE, 1, (10, 30), _roll),
    "grow": Effect(Kind.WIPE, 2, (4, 30), _grow),
    "squeeze": Effect(Kind.WIPE, 1, (4, 25), _squeeze),
    "stinger": Effect(Kind.WIPE, 3, (8, 45), _stinger),
    "double-wipe": Effect(Kind.WIPE, 2.5, (8, 40), _double_wipe),
    "light-leak": Effect(Kind.OTHER, 1.5, (6, 30), _light_leak),
    "zoom": Effect(Kind.OTHER, 4.5, (4, 22), _zoom_through),
    "whip": Effect(Kind.OTHER, 3.5, (4, 20), _whip_through),
    "spin": Effect(Kind.OTHER, 1, (4, 18), _spin_through),
    "luma-key": Effect(Kind.OTHER, 1, (5, 30), _luma_key),
}

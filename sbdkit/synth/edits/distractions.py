"""Things that happen within a shot and look like transitions: the hard negatives.

Each takes a shot's `plan.SIDE` rows, another shot of the same length to borrow pictures from, and dice.
"""

from collections.abc import Callable

import numpy as np

from sbdkit.synth.edits.dice import Dice, Floats
from sbdkit.synth.edits.staging import fill_with
from sbdkit.synth.plan import Rows
from sbdkit.synth.stencils import BLOBS, BOX, GLOW, TITLES

Distraction = Callable[[Rows, Rows, Dice], None]


def _step(frames: int, lasting: int, dice: Dice) -> Floats:
    """From 0 to 1 over `lasting` frames, somewhere in the shot, eased or abrupt."""
    rise = np.clip((np.arange(frames) - dice.index(max(1, frames - lasting))) / lasting, 0, 1)
    return rise if dice.chance(0.4) else rise * rise * (3 - 2 * rise)


def _bursts(frames: int, dice: Dice) -> Floats:
    """One or more short pulses, with clean frames on both sides so that the shot is seen to go on."""
    pulses = np.zeros(frames)
    inner = pulses[2:-2]
    for _ in range(dice.weighted({1: 6, 2: 2, 4: 1, 8: 1})):
        pulse = inner[dice.index(len(inner)) :][: dice.count(1, 4)]
        pulse[:] = dice.between(0.5, 1) * dice.one_of((1.0, 0.5)) ** np.arange(len(pulse))
    return pulses


def _light(picture: Rows, amount: Floats, dice: Dice) -> None:
    tint = np.exp(dice.rng.normal(0, dice.one_of((0.03, 0.4)), 3))
    picture["gain"] *= 1 + amount[:, None] * tint * dice.between(0, 2.5)
    picture["lift"] += amount[:, None] * tint * dice.between(0.05, 0.65)


def flash(shot: Rows, other: Rows, dice: Dice) -> None:
    _light(shot["picture"], _bursts(len(shot), dice), dice)


def strobe(shot: Rows, other: Rows, dice: Dice) -> None:
    lit = (np.arange(len(shot)) // dice.count(1, 3)) % dice.count(2, 4) == 1
    _light(shot["picture"], lit * dice.between(0.2, 0.8), dice)


def flicker(shot: Rows, other: Rows, dice: Dice) -> None:
    channels = dice.one_of((1, 1, 3))
    shot["picture"]["gain"] *= np.exp(dice.rng.normal(0, dice.scale(0.03, 0.35), (len(shot), channels)))


def lighting_change(shot: Rows, other: Rows, dice: Dice) -> None:
    change = dice.between(-0.9, 0.8) + dice.rng.normal(0, dice.one_of((0.03, 0.3)), 3)
    shot["picture"]["gain"] *= np.exp(
        _step(len(shot), dice.count(1, 40), dice)[:: dice.sign(), None] * change
    )


def settling_light(shot: Rows, other: Rows, dice: Dice) -> None:
    """A shot that starts or ends brighter or darker, but never blank: a cut there is still a cut."""
    away = np.exp(-np.arange(len(shot)) / dice.scale(0.7, 6))[:: dice.sign(), None]
    shot["picture"]["gain"] *= np.exp(away * dice.between(-0.6, 0.8))


def focus_pull(shot: Rows, other: Rows, dice: Dice) -> None:
    shot["picture"]["defocus"] = _step(len(shot), dice.count(4, 30), dice)[:: dice.sign()]


def _move(picture: Rows, path: Floats, dice: Dice) -> None:
    """Follow a path of x, y and log zoom, usually with the motion blur of its speed."""
    picture["placement"]["centre"] += path[:, :2]
    picture["placement"]["zoom"] *= np.exp(path[:, 2:])
    if dice.chance(0.55):
        speed = np.gradient(path, axis=0)
        picture["smear"] = speed * (np.abs(speed).max(1, keepdims=True) > 0.06) * dice.between(0.4, 1)


def whip_pan(shot: Rows, other: Rows, dice: Dice) -> None:
    lasting = dice.count(3, 26)
    reach = lasting * dice.between(0.08, 0.35)
    _move(shot["picture"], _step(len(shot), lasting, dice)[:, None] * [*dice.direction() * reach, 0], dice)


def scroll(shot: Rows, other: Rows, dice: Dice) -> None:
    travel = np.arange(len(shot))[:, None] * dice.scale(0.03, 0.25)
    _move(shot["picture"], travel * [*dice.direction(), 0], dice)


def crash_zoom(shot: Rows, other: Rows, dice: Dice) -> None:
    lasting = dice.count(3, 14)
    target = [*dice.rng.uniform(-0.3, 0.3, 2), min(lasting * dice.between(0.08, 0.22), 1.3)]
    _move(shot["picture"], _step(len(shot), lasting, dice)[:: dice.sign(), None] * target, dice)


def rush(shot: Rows, other: Rows, dice: Dice) -> None:
    """Motion that is at its fastest when the shot starts or ends, as in a cut on action."""
    speed = np.exp(-np.arange(len(shot)) / dice.between(2, 8))
    way = (
        [*dice.direction() * dice.between(0.15, 0.5), 0]
        if dice.chance(0.6)
        else [0, 0, dice.between(0.06, 0.2)]
    )
    _move(shot["picture"], np.cumsum(speed[::-1])[:: dice.sign(), None] * way, dice)


def shake(shot: Rows, other: Rows, dice: Dice) -> None:
    jolts = dice.rng.normal(0, dice.scale(0.01, 0.1), (len(shot), 3)) * [1, 1, 0.2]
    if dice.chance(0.5):
        jolts *= _step(len(shot), 2, dice)[:: dice.sign(), None]
    _move(shot["picture"], np.cumsum(jolts, 0) * 0.6 if dice.chance(0.5) else jolts, dice)


def _place(overlay: Rows, stencil: int, size: float | Floats, position: Floats) -> None:
    overlay["stencil"] = stencil
    overlay["placement"]["zoom"] = size
    overlay["placement"]["centre"] = -position / size


def add_caption(overlay: Rows, dice: Dice) -> None:
    """Text or a banner that comes, goes and changes."""
    frames = len(overlay)
    if dice.chance(0.55):
        _place(overlay, 0, dice.between(0.4, 1), np.array([0, dice.one_of((0, 0.7, 0.7, -0.6))]))
        overlay["stencil"] = (dice.one_of(TITLES) + np.arange(frames) // dice.count(12, 90)) % len(TITLES)
    else:
        size = dice.rng.uniform((0.4, 0.1), (1, 0.32))
        _place(overlay, BOX, size, np.array([0, dice.one_of((0.7, 0.7, 0))]))
    overlay["fill"]["lift"] = dice.one_of((np.ones(3), dice.colour()))
    overlay["opacity"] = _step(frames, dice.one_of((1, dice.count(4, 24))), dice)[:: dice.sign()]


def caption(shot: Rows, other: Rows, dice: Dice) -> None:
    add_caption(shot["overlay"], dice)


def _object(shot: Rows, other: Rows, dice: Dice) -> None:
    shot["overlay"]["opacity"] = 1
    if dice.chance(0.6):
        fill_with(shot["overlay"], other)
        shot["overlay"]["fill"]["frame"] = other["picture"]["frame"][0]
        shot["overlay"]["fill"]["placement"] = shot["overlay"]["placement"]
        shot["overlay"]["fill"]["placement"]["zoom"] *= 2
        shot["overlay"]["fill"]["placement"]["centre"] /= 2
        shot["overlay"]["fill"]["gain"] = dice.scale(0.2, 1.2)
    else:
        shot["overlay"]["fill"]["lift"] = dice.colour()


def passing_object(shot: Rows, other: Rows, dice: Dice) -> None:
    size = dice.rng.uniform(0.4, (1.2, 1.8))
    crossing = (np.arange(len(shot)) - len(shot) * dice.between(0.35, 0.65)) / len(shot)
    travel = crossing[:, None] * max(6, len(shot) * dice.scale(0.15, 0.8))
    _place(shot["overlay"], dice.one_of(BLOBS), size, travel * dice.direction())
    _object(shot, other, dice)


def jumping_figure(shot: Rows, other: Rows, dice: Dice) -> None:
    """A drawn figure that snaps from pose to pose before a background that stays."""
    pose = np.cumsum(dice.rng.random(len(shot)) < dice.scale(0.25, 0.7))
    positions = np.clip(np.cumsum(dice.rng.normal(0, 0.2, (len(shot) + 1, 2)), 0), -0.8, 0.8)
    _place(shot["overlay"], 0, dice.rng.uniform(0.3, (0.7, 0.95)), positions[pose])
    shot["overlay"]["stencil"] = dice.rng.choice(BLOBS, len(shot) + 1)[pose]
    _object(shot, other, dice)


def inset(shot: Rows, other: Rows, dice: Dice) -> None:
    """A screen or panel over less than half of the picture, which appears or has cuts of its own."""
    overlay, frames = shot["overlay"], len(shot)
    size = np.array((dice.between(0.2, 0.36), 1)) if dice.chance(0.2) else dice.rng.uniform(0.3, 0.62, 2)
    position = dice.chance(0.6) * dice.rng.uniform(-1, 1, 2) * (1 - size)
    _place(overlay, BOX, size, position)
    fill_with(overlay, other)
    overlay["fill"]["placement"] = overlay["placement"]
    if dice.chance(0.5):
        shot["picture"] = shot["picture"][0]
    if dice.chance(0.4):
        overlay["opacity"] = _step(frames, dice.one_of((1, dice.count(4, 24))), dice)[:: dice.sign()]
        return
    overlay["opacity"] = 1
    swapped = (np.arange(frames) + dice.index(frames)) // dice.count(6, max(7, frames - 2)) % 2 == 1
    for field in ("clip", "frame"):  # its other programme is a reframed, recoloured copy of the main one
        overlay["fill"][field][swapped] = shot["picture"][field][swapped]
    overlay["fill"]["placement"]["zoom"][swapped] *= (-2, -2)
    overlay["fill"]["placement"]["centre"][swapped] /= -2
    overlay["fill"]["gain"][swapped] = np.exp(dice.rng.normal(0, 0.4, 3))


def local_light(shot: Rows, other: Rows, dice: Dice) -> None:
    """Flashes in one part of the picture, or a lamp that comes on there."""
    overlay = shot["overlay"]
    stencil = dice.one_of((GLOW, GLOW, dice.one_of(BLOBS)))
    size = dice.between(0.6, 2.2) if stencil == GLOW else dice.between(0.4, 0.9)
    _place(overlay, stencil, size, dice.rng.uniform(-0.8, 0.8, 2))
    colour = 1 - 0.6 * dice.rng.random(3) ** 2
    if dice.chance(0.5):
        overlay["fill"]["lift"], overlay["opacity"] = colour, _bursts(len(shot), dice)
        return
    fill_with(overlay, shot)
    overlay["fill"]["gain"] *= 1 + colour * dice.between(0.5, 2.5)
    overlay["fill"]["lift"] += colour * dice.between(0, 0.3)
    overlay["opacity"] = _step(len(shot), dice.count(1, 12), dice)[:: dice.sign()]


def animate_title(title: Rows, dice: Dice) -> None:
    """Motion graphics: a title or logo that flies in, or that moves and changes size within its card."""
    frames = len(title)
    if dice.chance(0.5):
        away = np.exp(-np.arange(frames) / dice.between(1, 4))[:, None]
        growth, travel = dice.one_of(((1.6, 0), (-1.2, 0), (0, 1.0)))
    else:
        away = _step(frames, dice.count(3, 20), dice)[:: dice.sign(), None]
        growth, travel = dice.between(-1, 1.3), dice.between(0, 1)
    title["placement"]["zoom"] *= np.exp(growth * away)
    title["placement"]["centre"] += travel * away * dice.direction() / title["placement"]["zoom"]


def hold_drawings(shot: Rows, other: Rows, dice: Dice) -> None:
    """Animation on twos, threes or fours, or a mixture of them."""
    holds = dice.rng.integers(1, 5, len(shot)) if dice.chance(0.4) else dice.count(2, 4)
    starts = np.cumsum(np.broadcast_to(holds, len(shot))) - holds
    shot[:] = shot[starts[np.searchsorted(starts, np.arange(len(shot)), "right") - 1]]


# How often each happens in a shot. A shot has room for only one of the overlays.
DISTRACTIONS: dict[Distraction, float] = {
    whip_pan: 0.07,
    scroll: 0.03,
    rush: 0.07,
    crash_zoom: 0.05,
    shake: 0.08,
    focus_pull: 0.02,
    flash: 0.08,
    strobe: 0.015,
    flicker: 0.04,
    lighting_change: 0.08,
    settling_light: 0.06,
}
OVERLAYS: dict[Distraction, float] = {
    caption: 8,
    passing_object: 7,
    jumping_figure: 5,
    inset: 6,
    local_light: 6,
}


def distract(shot: Rows, other: Rows, dice: Dice, rate: float) -> None:
    """Add some distractions to a shot, `rate` times as often as usual."""
    if len(shot) >= 8:
        for distraction, probability in DISTRACTIONS.items():
            if dice.chance(rate * probability):
                distraction(shot, other, dice)
        if dice.chance(rate * 0.28):
            dice.weighted(OVERLAYS)(shot, other, dice)
    if dice.chance(rate * 0.12):
        hold_drawings(shot, other, dice)

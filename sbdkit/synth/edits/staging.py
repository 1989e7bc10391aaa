"""How one shot is played: its speed, framing and colour. All of it works on `plan.SIDE` rows."""

import numpy as np

from sbdkit.synth.edits.dice import Dice, Floats
from sbdkit.synth.plan import Rows, neutral_rows
from sbdkit.synth.stencils import BLOBS, BOX, TITLES
from sbdkit.synth.takes import Take


def blank_shot(frames: int, colour: Floats) -> Rows:
    shot = neutral_rows(frames)["old"]
    shot["picture"]["lift"] = colour
    return shot


def filmed_shot(take: Take, frames: int, dice: Dice) -> Rows:
    """A take at some speed, turning back at its ends if it is too short."""
    steps = np.full(frames, dice.weighted({1.0: 76, 2.0: 9, 3.0: 4, 0.5: 5, 0.0: 6}))
    if frames > 12 and dice.chance(0.08):  # a speed ramp or a freeze
        steps[dice.index(frames) :][: dice.count(6, 30)] = dice.one_of((0, 0, 3, 4))
    travelled = np.cumsum(steps).astype(int)
    travelled += dice.index(max(1, take.frames - travelled[-1])) + dice.chance(0.25) * (take.frames - 1)
    turn = max(1, take.frames - 1)
    shot = neutral_rows(frames)["old"]
    shot["picture"]["clip"] = take.clip
    shot["picture"]["frame"] = take.first_frame + np.minimum(
        turn - np.abs(travelled % (2 * turn) - turn), take.frames - 1
    )
    return shot


def title_card(frames: int, backdrop: Take, dice: Dice) -> Rows:
    """Text or a logo on black, on a colour, or on footage that barely shows."""
    ground = dice.colour() if dice.chance(0.4) else np.zeros(3)
    shot = blank_shot(frames, ground)
    if dice.chance(0.3):
        shot = filmed_shot(backdrop, frames, dice)
        shot["picture"]["gain"], shot["picture"]["lift"] = dice.scale(0.05, 0.4), ground * 0.7
        shot["picture"]["defocus"] = 1
    title = shot["overlay"]
    title["opacity"] = 1
    title["stencil"] = dice.one_of(TITLES if dice.chance(0.8) else (*BLOBS, BOX))
    size = dice.between(0.5, 1.1) if title["stencil"][0] in TITLES else dice.between(0.25, 0.7)
    growth = dice.chance(0.5) * dice.between(-0.003, 0.006) * np.minimum(np.arange(frames), 80)
    title["placement"]["zoom"] = (size * np.exp(growth))[:, None]
    title["placement"]["centre"] = dice.chance(0.3) * dice.rng.uniform(-0.5, 0.5, 2)
    title["fill"]["lift"] = np.clip((ground.mean() < 0.5) + dice.rng.normal(0, 0.25, 3), 0, 1)
    if dice.chance(0.15):  # a title that changes colour is still the same title
        title["fill"]["lift"] *= 1 - np.linspace(0, 1, frames)[:: dice.sign(), None] * dice.rng.uniform(
            0, 0.8, 3
        )
    elif dice.chance(0.3):
        fill_with(title, filmed_shot(backdrop, frames, dice))
        title["fill"]["lift"] = 0.25 * (ground.mean() < 0.5)
    return shot


def fill_with(overlay: Rows, shot: Rows) -> None:
    overlay["fill"] = shot["picture"]


def frame_shot(picture: Rows, dice: Dice, zoom: float | None = None) -> None:
    """Crop, perhaps mirror, and perhaps drift as a camera does."""
    zoom = zoom or (dice.scale(1.1, 2.2) if dice.chance(0.35) else 1.0)
    time = np.minimum(np.arange(len(picture)), 100)[:, None]
    placement = picture["placement"]
    placement["zoom"] = (zoom * dice.sign(), zoom)
    placement["centre"] = dice.rng.uniform(-1, 1, 2) * (1 - 1 / zoom)
    if dice.chance(0.27):
        placement["centre"] += time * dice.direction() * dice.scale(0.003, 0.04)
    if dice.chance(0.15):
        placement["zoom"] *= np.exp(np.minimum(time * dice.scale(0.001, 0.02), 1))[:: dice.sign()]
    if dice.chance(0.03):
        placement["angle"] = time[:, 0] * dice.sign() * dice.scale(0.003, 0.1)


def grade_shot(picture: Rows, dice: Dice) -> None:
    if dice.chance(0.4):
        picture["gain"] = dice.scale(0.6, 1.3) * np.exp(dice.rng.normal(0, 0.12, 3))
        picture["lift"] = dice.between(-0.08, 0.06)
    if dice.chance(0.12):  # low key, as in many films: crushed shadows and a few lit parts
        brightness = dice.scale(0.25, 0.9)
        picture["gain"], picture["lift"] = brightness, -brightness * dice.between(0.05, 0.25)
    if dice.chance(0.06):
        picture["levels"], picture["saturation"] = dice.one_of((2, 3, 5)), 1.8

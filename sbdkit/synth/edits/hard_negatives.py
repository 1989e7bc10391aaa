"""Things that happen within a shot and look like transitions: the hard negatives.

Each takes a shot's `plan.SIDE` rows, another shot of the same length to borrow pictures from, and a sampler.
"""

from collections.abc import Callable

import numpy as np

from sbdkit.synth.edits.sampler import Floats, Sampler
from sbdkit.synth.edits.staging import fill_with, follow_path
from sbdkit.synth.plan import Rows
from sbdkit.synth.stencils import BLOBS, BOX, GLOW, SLIDES, TITLES

HardNegative = Callable[[Rows, Rows, Sampler], None]


def _step(frames: int, lasting: int, draw: Sampler) -> Floats:
    """From 0 to 1 over `lasting` frames, somewhere in the shot, eased or abrupt."""
    rise = np.clip((np.arange(frames) - draw.index(max(1, frames - lasting))) / lasting, 0, 1)
    return rise if draw.chance(0.4) else rise * rise * (3 - 2 * rise)


def _bursts(frames: int, draw: Sampler) -> Floats:
    """One or more short pulses, with clean frames on both sides so that the shot is seen to go on."""
    pulses = np.zeros(frames)
    inner = pulses[2:-2]
    for _ in range(draw.weighted({1: 6, 2: 2, 4: 1, 8: 1})):
        pulse = inner[draw.index(len(inner)) :][: draw.count(1, 4)]
        pulse[:] = draw.between(0.5, 1) * draw.one_of((1.0, 0.5)) ** np.arange(len(pulse))
    return pulses


def _light(picture: Rows, amount: Floats, draw: Sampler) -> None:
    tint = np.exp(draw.rng.normal(0, draw.one_of((0.03, 0.4)), 3))
    picture["gain"] *= 1 + amount[:, None] * tint * draw.between(0, 2.5)
    picture["lift"] += amount[:, None] * tint * draw.between(0.05, 0.65)


def flash(shot: Rows, other: Rows, draw: Sampler) -> None:
    _light(shot["picture"], _bursts(len(shot), draw), draw)


def glow(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Light that swells and ebbs, but never hides the picture."""
    swell = np.exp(-(((np.arange(len(shot)) - draw.index(len(shot))) / draw.scale(1.5, 8)) ** 2))
    _light(shot["picture"], swell * draw.between(0.15, 0.5), draw)


def strobe(shot: Rows, other: Rows, draw: Sampler) -> None:
    lit = (np.arange(len(shot)) // draw.count(1, 3)) % draw.count(2, 4) == 1
    _light(shot["picture"], lit * draw.between(0.2, 0.8), draw)


def flicker(shot: Rows, other: Rows, draw: Sampler) -> None:
    channels = draw.one_of((1, 1, 3))
    shot["picture"]["gain"] *= np.exp(draw.rng.normal(0, draw.scale(0.03, 0.35), (len(shot), channels)))


def lighting_change(shot: Rows, other: Rows, draw: Sampler) -> None:
    change = draw.between(-0.9, 0.8) + draw.rng.normal(0, draw.one_of((0.03, 0.3)), 3)
    lasting = draw.count(1, 40)
    if draw.chance(0.2):  # dusk in a time lapse, or the house lights going down
        change, lasting = change / 3 - draw.between(0.9, 1.6), draw.count(8, 90)
    elif draw.chance(0.15):  # a lamp in a dark room
        change, lasting = change / 2 - draw.between(1, 1.7), draw.count(1, 4)
    shot["picture"]["gain"] *= np.exp(_step(len(shot), lasting, draw)[:: draw.sign(), None] * change)


def stage_lights(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Lamps that switch between colours, or between bright and dim."""
    cue = np.cumsum(draw.rng.random(len(shot)) < draw.scale(0.03, 0.4))
    if draw.chance(0.7):
        colours = draw.rng.uniform(draw.one_of((0.15, 0.4)), 1.2, (len(shot) + 1, 3))
        colours *= draw.rng.uniform(0.7, 1.3, (len(colours), 1)) / colours.max(1, keepdims=True)
    else:
        colours = np.where(np.arange(len(shot) + 1)[:, None] % 2 == draw.index(2), 1, draw.scale(0.15, 0.6))
    shot["picture"]["gain"] *= colours[cue]


def dropout(shot: Rows, other: Rows, draw: Sampler) -> None:
    """One or two dark frames, too few to be a shot."""
    shot["picture"]["gain"][2:-2][draw.index(len(shot) - 4) :][: draw.count(1, 2)] *= draw.between(0, 0.3)


def settling_light(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A shot that starts or ends brighter or darker, but never blank: a cut there is still a cut."""
    away = np.exp(-np.arange(len(shot)) / draw.scale(0.7, 6))[:: draw.sign(), None]
    shot["picture"]["gain"] *= np.exp(away * draw.between(-0.6, 0.8))


def focus_pull(shot: Rows, other: Rows, draw: Sampler) -> None:
    shot["picture"]["defocus"] = _step(len(shot), draw.count(4, 30), draw)[:: draw.sign()]


def whip_pan(shot: Rows, other: Rows, draw: Sampler) -> None:
    lasting = draw.count(3, 26)
    reach = lasting * draw.between(0.08, 0.35)
    follow_path(
        shot["picture"], _step(len(shot), lasting, draw)[:, None] * [*draw.direction() * reach, 0], draw
    )


def scroll(shot: Rows, other: Rows, draw: Sampler) -> None:
    travel = np.arange(len(shot))[:, None] * draw.scale(0.03, 0.25)
    follow_path(shot["picture"], travel * [*draw.direction(), 0], draw)


def crash_zoom(shot: Rows, other: Rows, draw: Sampler) -> None:
    lasting = draw.count(3, 14)
    target = [*draw.rng.uniform(-0.3, 0.3, 2), min(lasting * draw.between(0.08, 0.22), 1.3)]
    follow_path(shot["picture"], _step(len(shot), lasting, draw)[:: draw.sign(), None] * target, draw)


def rush(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Motion that is at its fastest when the shot starts or ends, as in a cut on action."""
    speed = np.exp(-np.arange(len(shot)) / draw.between(2, 8))
    way = (
        [*draw.direction() * draw.between(0.15, 0.5), 0]
        if draw.chance(0.6)
        else [0, 0, draw.between(0.06, 0.2)]
    )
    follow_path(shot["picture"], np.cumsum(speed[::-1])[:: draw.sign(), None] * way, draw)


def shake(shot: Rows, other: Rows, draw: Sampler) -> None:
    jolts = draw.rng.normal(0, draw.scale(0.01, 0.1), (len(shot), 3)) * [1, 1, 0.2]
    if draw.chance(0.5):
        jolts *= _step(len(shot), 2, draw)[:: draw.sign(), None]
    follow_path(shot["picture"], np.cumsum(jolts, 0) * 0.6 if draw.chance(0.5) else jolts, draw)


def _place(overlay: Rows, stencil: int, size: float | Floats, position: Floats) -> None:
    overlay["stencil"] = stencil
    overlay["placement"]["zoom"] = size
    overlay["placement"]["centre"] = -position / size


def add_caption(overlay: Rows, draw: Sampler) -> None:
    """Text or a banner that comes, goes and changes."""
    frames = len(overlay)
    if draw.chance(0.55):
        _place(overlay, 0, draw.between(0.4, 1), np.array([0, draw.one_of((0, 0.7, 0.7, -0.6))]))
        overlay["stencil"] = (draw.one_of(TITLES) + np.arange(frames) // draw.count(12, 90)) % len(TITLES)
    else:
        size = draw.rng.uniform((0.4, 0.1), (1, 0.32))
        _place(overlay, BOX, size, np.array([0, draw.one_of((0.7, 0.7, 0))]))
    overlay["fill"]["lift"] = draw.one_of((np.ones(3), draw.colour()))
    overlay["opacity"] = _step(frames, draw.one_of((1, draw.count(4, 24))), draw)[:: draw.sign()]


def caption(shot: Rows, other: Rows, draw: Sampler) -> None:
    add_caption(shot["overlay"], draw)


def lyrics(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Large words that come, go and change every few frames before a picture that stays."""
    overlay, frames = shot["overlay"], len(shot)
    word = np.cumsum(draw.rng.random(frames) < draw.scale(0.05, 0.3))
    sizes = draw.rng.uniform(0.7, draw.between(1, 2.2), (frames + 1, 1))
    positions = draw.rng.uniform(-0.5, 0.5, (frames + 1, 2)) * draw.chance(0.5)
    _place(overlay, 0, sizes[word], positions[word])
    overlay["stencil"] = draw.rng.choice(TITLES, frames + 1)[word]
    overlay["fill"]["lift"] = draw.rng.random((frames + 1, 3))[word] if draw.chance(0.4) else draw.colour()
    overlay["opacity"] = (draw.rng.random(frames + 1) < 0.75)[word]
    if draw.chance(0.3):  # each word lands with a jolt
        age = np.arange(frames) - np.searchsorted(word, word)
        overlay["placement"]["zoom"] *= np.exp(draw.between(-0.5, 0.9) * 0.6**age)[:, None]
        shot["picture"]["placement"]["zoom"] *= np.exp(draw.between(0, 0.15) * 0.7**age)[:, None]
    if draw.chance(0.35):  # the colours change on the same beat
        shot["picture"]["gain"] *= np.exp(draw.rng.normal(0, 0.3, (frames + 1, 3)))[word]


def text_block(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A paragraph in part of the picture, which pops or fades on and off."""
    size = draw.rng.uniform((0.35, 0.3), (0.7, 1))
    position = draw.rng.uniform(-1, 1, 2) * (1 - size)
    _place(shot["overlay"], draw.one_of(draw.one_of((SLIDES, TITLES))), size, position)
    period = draw.count(12, 50)
    wave = np.abs((np.arange(len(shot)) + draw.index(2 * period)) % (2 * period) - period) - period / 2
    fading = draw.one_of((draw.count(1, 12), draw.between(2, 6)))
    shot["overlay"]["opacity"] = np.clip(wave / fading + 0.5, 0, 1)
    shot["overlay"]["fill"]["lift"] = draw.one_of((np.ones(3), 1 - draw.rng.random(3) ** 2))


def credits(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Text that rolls or crawls over the picture."""
    travel = (np.arange(len(shot)) - draw.index(len(shot))) * draw.scale(0.01, 0.12)
    way = draw.weighted({(0, -1): 3, (-1, 0): 1})
    _place(shot["overlay"], draw.one_of(SLIDES), draw.between(0.8, 1.6), travel[:, None] * way)
    shot["overlay"]["fill"]["lift"], shot["overlay"]["opacity"] = draw.one_of((1, draw.colour())), 1


def typing(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A screen recording: all is still, but for the text in one small part."""
    shot["picture"] = shot["picture"][0]
    size = draw.rng.uniform(0.3, 0.7, 2)
    _place(shot["overlay"], 0, size, draw.rng.uniform(-1, 1, 2) * (1 - size))
    update = np.cumsum(draw.rng.random(len(shot)) < draw.scale(0.04, 0.3))
    shot["overlay"]["stencil"] = draw.rng.choice(SLIDES, len(shot) + 1)[update]
    shot["overlay"]["fill"]["lift"], shot["overlay"]["opacity"] = draw.colour(), 1


def _object(shot: Rows, other: Rows, draw: Sampler) -> None:
    shot["overlay"]["opacity"] = 1
    if draw.chance(0.6):
        fill_with(shot["overlay"], other)
        shot["overlay"]["fill"]["frame"] = other["picture"]["frame"][0]
        shot["overlay"]["fill"]["placement"] = shot["overlay"]["placement"]
        shot["overlay"]["fill"]["placement"]["zoom"] *= 2
        shot["overlay"]["fill"]["placement"]["centre"] /= 2
        shot["overlay"]["fill"]["gain"] = draw.scale(0.2, 1.2)
    else:
        shot["overlay"]["fill"]["lift"] = draw.colour()


def passing_object(shot: Rows, other: Rows, draw: Sampler) -> None:
    size = draw.rng.uniform(0.4, (1.2, 1.8))
    crossing = (np.arange(len(shot)) - len(shot) * draw.between(0.35, 0.65)) / len(shot)
    travel = crossing[:, None] * max(6, len(shot) * draw.scale(0.15, 0.8))
    _place(shot["overlay"], draw.one_of(BLOBS), size, travel * draw.direction())
    _object(shot, other, draw)


def reaching_object(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A hand or a page that comes in from one side and stays, or goes."""
    away = 1 - _step(len(shot), draw.count(5, 30), draw)[:: draw.sign(), None]
    wobble = np.cumsum(draw.rng.normal(0, 0.015, (len(shot), 2)), 0)
    position = draw.direction() * (draw.between(0.2, 0.8) + 1.6 * away) + wobble
    _place(shot["overlay"], draw.one_of(BLOBS), draw.rng.uniform(0.6, 1.2, 2), position)
    _object(shot, other, draw)


def jumping_figure(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A drawn figure that snaps from pose to pose before a background that stays."""
    pose = np.cumsum(draw.rng.random(len(shot)) < draw.scale(0.25, 0.7))
    positions = np.clip(np.cumsum(draw.rng.normal(0, 0.2, (len(shot) + 1, 2)), 0), -0.8, 0.8)
    _place(shot["overlay"], 0, draw.rng.uniform(0.3, (0.7, 0.95)), positions[pose])
    shot["overlay"]["stencil"] = draw.rng.choice(BLOBS, len(shot) + 1)[pose]
    _object(shot, other, draw)


def inset(shot: Rows, other: Rows, draw: Sampler) -> None:
    """A screen or panel over less than half of the picture, which appears or has cuts of its own."""
    overlay, frames = shot["overlay"], len(shot)
    size = np.array((draw.between(0.2, 0.36), 1)) if draw.chance(0.2) else draw.rng.uniform(0.3, 0.62, 2)
    position = draw.chance(0.6) * draw.rng.uniform(-1, 1, 2) * (1 - size)
    _place(overlay, BOX, size, position)
    fill_with(overlay, other)
    overlay["fill"]["placement"] = overlay["placement"]
    if draw.chance(0.5):
        shot["picture"] = shot["picture"][0]
    if draw.chance(0.4):
        overlay["opacity"] = _step(frames, draw.one_of((1, draw.count(4, 24))), draw)[:: draw.sign()]
        return
    overlay["opacity"] = 1
    swapped = (np.arange(frames) + draw.index(frames)) // draw.count(6, max(7, frames - 2)) % 2 == 1
    for field in ("clip", "frame"):  # its other programme is a reframed, recoloured copy of the main one
        overlay["fill"][field][swapped] = shot["picture"][field][swapped]
    overlay["fill"]["placement"]["zoom"][swapped] *= (-2, -2)
    overlay["fill"]["placement"]["centre"][swapped] /= -2
    overlay["fill"]["gain"][swapped] = np.exp(draw.rng.normal(0, 0.4, 3))


def local_light(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Flashes in one part of the picture, or a lamp that comes on there."""
    overlay = shot["overlay"]
    stencil = draw.one_of((GLOW, GLOW, draw.one_of(BLOBS)))
    size = draw.between(0.6, 2.2) if stencil == GLOW else draw.between(0.4, 0.9)
    _place(overlay, stencil, size, draw.rng.uniform(-0.8, 0.8, 2))
    colour = 1 - 0.6 * draw.rng.random(3) ** 2
    if draw.chance(0.5):
        overlay["fill"]["lift"], overlay["opacity"] = colour, _bursts(len(shot), draw)
        return
    fill_with(overlay, shot)
    overlay["fill"]["gain"] *= 1 + colour * draw.between(0.5, 2.5)
    overlay["fill"]["lift"] += colour * draw.between(0, 0.3)
    overlay["opacity"] = _step(len(shot), draw.count(1, 12), draw)[:: draw.sign()]


def animate_title(title: Rows, draw: Sampler) -> None:
    """Motion graphics: a title or logo that flies in, or that moves and changes size within its card."""
    frames = len(title)
    if draw.chance(0.5):
        away = np.exp(-np.arange(frames) / draw.between(1, 4))[:, None]
        growth, travel = draw.one_of(((1.6, 0), (-1.2, 0), (0, 1.0)))
    else:
        away = _step(frames, draw.count(3, 20), draw)[:: draw.sign(), None]
        growth, travel = draw.between(-1, 1.3), draw.between(0, 1)
    title["placement"]["zoom"] *= np.exp(growth * away)
    title["placement"]["centre"] += travel * away * draw.direction() / title["placement"]["zoom"]


def hold_drawings(shot: Rows, other: Rows, draw: Sampler) -> None:
    """Animation on twos, threes or fours, or a mixture of them."""
    holds = draw.rng.integers(1, 5, len(shot)) if draw.chance(0.4) else draw.count(2, 4)
    starts = np.cumsum(np.broadcast_to(holds, len(shot))) - holds
    shot[:] = shot[starts[np.searchsorted(starts, np.arange(len(shot)), "right") - 1]]


# How often each happens in a shot. A shot has room for only one of the overlays.
HARD_NEGATIVES: dict[HardNegative, float] = {
    whip_pan: 0.05,
    scroll: 0.03,
    rush: 0.07,
    crash_zoom: 0.05,
    shake: 0.08,
    focus_pull: 0.02,
    flash: 0.08,
    glow: 0.025,
    strobe: 0.015,
    flicker: 0.04,
    lighting_change: 0.08,
    stage_lights: 0.06,
    dropout: 0.008,
    settling_light: 0.06,
}
OVERLAYS: dict[HardNegative, float] = {
    caption: 8,
    lyrics: 5,
    credits: 2,
    typing: 3,
    text_block: 2,
    passing_object: 6,
    reaching_object: 6,
    jumping_figure: 5,
    inset: 6,
    local_light: 6,
}
ON_GRAPHICS: dict[HardNegative, float] = {text_block: 8, caption: 2, typing: 1, lyrics: 1, reaching_object: 1}


def add_hard_negatives(shot: Rows, other: Rows, draw: Sampler, rate: float) -> None:
    """Some of them, `rate` times as often as usual."""
    if len(shot) >= 8:
        for negative, probability in HARD_NEGATIVES.items():
            if draw.chance(rate * probability):
                negative(shot, other, draw)
        if draw.chance(rate * 0.33):
            draw.weighted(OVERLAYS)(shot, other, draw)
    if draw.chance(rate * 0.09):
        hold_drawings(shot, other, draw)

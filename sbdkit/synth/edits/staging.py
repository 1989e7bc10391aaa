"""How one shot is played: its speed, framing and colour. All of it works on `plan.SIDE` rows."""

import numpy as np
from numpy.typing import NDArray

from sbdkit.synth.edits.sampler import Floats, Sampler
from sbdkit.synth.plan import Rows, neutral_rows
from sbdkit.synth.stencils import (
    BLOBS,
    BOX,
    DECKS,
    DESKTOPS,
    SCREENS,
    SCREENS_A_DESKTOP,
    SLIDES,
    SLIDES_A_DECK,
    STAGES,
    TITLES,
    slide,
)
from sbdkit.synth.takes import Take


def blank_shot(frames: int, colour: Floats) -> Rows:
    shot = neutral_rows(frames)["old"]
    shot["picture"]["lift"] = colour
    return shot


def filmed_shot(take: Take, frames: int, draw: Sampler) -> Rows:
    """A take at some speed, turning back at its ends if it is too short."""
    steps = np.full(frames, draw.weighted({1.0: 76, 2.0: 9, 3.0: 4, 0.5: 5, 0.0: 6}))
    if frames > 12 and draw.chance(0.08):  # a speed ramp or a freeze
        steps[draw.index(frames) :][: draw.count(6, 30)] = draw.one_of((0, 0, 3, 4))
    travelled = np.cumsum(steps).astype(int)
    travelled += draw.index(max(1, take.frames - travelled[-1])) + draw.chance(0.25) * (take.frames - 1)
    turn = max(1, take.frames - 1)
    shot = neutral_rows(frames)["old"]
    shot["picture"]["clip"] = take.clip
    shot["picture"]["frame"] = take.first_frame + np.minimum(
        turn - np.abs(travelled % (2 * turn) - turn), take.frames - 1
    )
    return shot


def title_card(frames: int, backdrop: Take, draw: Sampler) -> Rows:
    """Text or a logo on black, on a colour, or on footage that barely shows."""
    ground = draw.colour() if draw.chance(0.4) else np.zeros(3)
    shot = blank_shot(frames, ground)
    if draw.chance(0.3):
        shot = filmed_shot(backdrop, frames, draw)
        shot["picture"]["gain"], shot["picture"]["lift"] = draw.scale(0.05, 0.4), ground * 0.7
        shot["picture"]["defocus"] = 1
    title = shot["overlay"]
    title["opacity"] = 1
    title["stencil"] = draw.one_of(TITLES if draw.chance(0.8) else (*BLOBS, BOX))
    size = draw.between(0.5, 1.1) if title["stencil"][0] in TITLES else draw.between(0.25, 0.7)
    growth = draw.chance(0.5) * draw.between(-0.003, 0.006) * np.minimum(np.arange(frames), 80)
    title["placement"]["zoom"] = (size * np.exp(growth))[:, None]
    title["placement"]["centre"] = draw.chance(0.3) * draw.rng.uniform(-0.5, 0.5, 2)
    title["fill"]["lift"] = np.clip((ground.mean() < 0.5) + draw.rng.normal(0, 0.25, 3), 0, 1)
    if draw.chance(0.15):  # a title that changes colour is still the same title
        title["fill"]["lift"] *= 1 - np.linspace(0, 1, frames)[:: draw.sign(), None] * draw.rng.uniform(
            0, 0.8, 3
        )
    elif draw.chance(0.3):
        fill_with(title, filmed_shot(backdrop, frames, draw))
        title["fill"]["lift"] = 0.25 * (ground.mean() < 0.5)
    return shot


def slide_shot(frames: int, before: Rows | None, backdrop: Take, draw: Sampler) -> Rows:
    """A page of text, from the deck of the slide `before`. New lines and scrolling are no transitions."""
    if before is None:
        ground = draw.weighted({1.0: 5, 0.9: 1, 0.1: 2, None: 2})
        shot = blank_shot(frames, draw.colour() if ground is None else np.full(3, ground))
        is_light = shot["picture"]["lift"].mean() > 0.5
        if draw.chance(0.25):
            shot["picture"]["clip"], shot["picture"]["frame"] = backdrop.clip, backdrop.first_frame
            shot["picture"]["gain"] = 0.25
            shot["picture"]["lift"] *= 0.75
        shot["overlay"]["opacity"] = draw.between(0.7, 1)
        shot["overlay"]["fill"]["lift"] = np.abs((not is_light) - 0.4 * draw.rng.random(3) ** 2)
        deck, page = draw.index(DECKS), draw.index(SLIDES_A_DECK)
    else:
        shot = np.repeat(before[-1:], frames)
        deck, page = divmod((int(before["overlay"]["stencil"][-1]) - SLIDES.start) // STAGES, SLIDES_A_DECK)
        page = (page + 1 + draw.index(SLIDES_A_DECK - 1)) % SLIDES_A_DECK
    text = shot["overlay"]
    text["stencil"], text["placement"]["centre"] = slide(deck, page, STAGES - 1), 0
    if frames >= 8 and draw.chance(0.4):
        stages = draw.index(STAGES - 1) + (np.arange(frames) // draw.count(4, 40))
        text["stencil"] = slide(deck, page, 0) + np.minimum(stages, STAGES - 1)
    elif frames >= 12 and draw.chance(0.3):
        is_scrolling = (np.arange(frames) // draw.count(3, 20)) % 2 == 1
        travel = np.cumsum(is_scrolling) * draw.scale(0.01, 0.1) * draw.sign()
        text["placement"]["centre"][:, 1] = np.clip(travel, -0.9, 0.9)
    return shot


def desktop_shot(frames: int, wallpaper: Take, draw: Sampler) -> Rows:
    """A screen recording. The text in one window changes, which is no transition."""
    shot = blank_shot(frames, draw.colour() * draw.between(0.1, 1))
    is_light = shot["picture"]["lift"].mean() > 0.5
    if draw.chance(0.3):
        shot["picture"]["clip"], shot["picture"]["frame"] = wallpaper.clip, wallpaper.first_frame
        shot["picture"]["gain"] = draw.between(0.1, 0.6)
    update = np.cumsum(draw.rng.random(frames) < draw.scale(0.03, 0.25))
    screens = draw.rng.integers(SCREENS_A_DESKTOP, size=frames + 1)[update]
    windows = shot["overlay"]
    windows["stencil"] = SCREENS.start + draw.index(DESKTOPS) * SCREENS_A_DESKTOP + screens
    windows["opacity"], windows["placement"]["zoom"] = 1, (draw.sign(), 1)
    windows["fill"]["lift"] = np.abs((not is_light) - 0.5 * draw.rng.random(3) ** 2)
    return shot


def resumed_shot(frames: int, before: Rows, take: Take, draw: Sampler) -> Rows:
    """The shot `before` goes on, after an interruption."""
    shot = np.repeat(before[-1:], frames)
    is_still = len(set(before["picture"]["frame"][-3:].tolist())) == 1
    later = shot["picture"]["frame"] + (0 if is_still else draw.index(12) + np.arange(frames))
    shot["picture"]["frame"] = np.minimum(later, take.first_frame + take.frames - 1)
    return shot


def fill_with(overlay: Rows, shot: Rows) -> None:
    overlay["fill"] = shot["picture"]


def frame_shot(picture: Rows, draw: Sampler, zoom: float | None = None) -> None:
    """Crop, perhaps mirror, and perhaps drift as a camera does."""
    zoom = zoom or (draw.scale(1.1, 2.2) if draw.chance(0.35) else 1.0)
    time = np.minimum(np.arange(len(picture)), 100)[:, None]
    placement = picture["placement"]
    placement["zoom"] = (zoom * draw.sign(), zoom)
    placement["centre"] = draw.rng.uniform(-1, 1, 2) * (1 - 1 / zoom)
    if draw.chance(0.27):
        placement["centre"] += time * draw.direction() * draw.scale(0.003, 0.04)
    if draw.chance(0.15):
        placement["zoom"] *= np.exp(np.minimum(time * draw.scale(0.001, 0.02), 1))[:: draw.sign()]
    if draw.chance(0.03):
        placement["angle"] = time[:, 0] * draw.sign() * draw.scale(0.003, 0.1)


def follow_path(picture: Rows, path: Floats, draw: Sampler) -> None:
    """Move the camera along a path of x, y and log zoom, usually with the motion blur of its speed."""
    picture["placement"]["centre"] += path[:, :2]
    picture["placement"]["zoom"] *= np.exp(path[:, 2:])
    if draw.chance(0.55):
        speed = np.gradient(path, axis=0)
        picture["smear"] = speed * (np.abs(speed).max(1, keepdims=True) > 0.06) * draw.between(0.4, 1)


def operate_camera(picture: Rows, draw: Sampler) -> None:
    """Pans, tilts and zooms that stay inside the source, so that what comes into view is really new."""
    frames, closest = len(picture), draw.scale(1.9, 4.6)
    zooms, axis = draw.chance(0.35), draw.weighted({(1, 0): 5, (0, 1): 2, (1, 1): 2})
    side, offset = draw.rng.choice((-1, 1), 2), draw.rng.uniform(-1, 1, 2)
    is_close = draw.chance(0.5)
    # The camera rests at one stop, then moves to the next.
    stops: list[Floats] = []
    times = [-draw.between(0, 12)]
    while len(times) < 3 or times[-2] < frames:
        side, is_close = -side, not is_close
        zoom = (closest * draw.between(1, 1.6) if is_close else 1) if zooms else closest
        centre = np.where(axis, side * draw.between(0.6, 1), offset) * (1 - 1 / zoom)
        stops += [np.array([*centre, np.log(zoom)])] * 2
        times.append(times[-1] + draw.count(1, 30))
        times.append(times[-1] + draw.count(7, 50))
    place = np.interp(np.arange(frames), times[:-1], np.arange(len(stops)))
    share = place % 1
    is_rostrum = draw.chance(0.3)  # over a still, and with abrupt starts, it looks most like a push
    if is_rostrum:
        picture["frame"] = picture["frame"][0]
        picture["levels"] = draw.one_of((0, 0, 0, 2, 4))
    elif draw.chance(0.85):
        place += share * share * (3 - 2 * share) - share
    path = np.stack([np.interp(place, np.arange(len(stops)), values) for values in np.transpose(stops)], 1)
    if not is_rostrum and draw.chance(0.7):  # in the hand
        path[:, :2] += np.cumsum(draw.rng.normal(0, draw.scale(0.001, 0.01), (frames, 2)), 0)
    picture["placement"]["zoom"] = (draw.sign(), 1)
    follow_path(picture, path, draw)


def isolate_highlights(picture: Rows, sample: NDArray[np.uint8], draw: Sampler) -> None:
    """Objects on black or on white, as in graphics and product shots. `sample` is one of its frames."""
    is_on_black = draw.chance(0.75)
    cleared = draw.between(55, 95)
    level, extreme = np.percentile(sample, (cleared, 99) if is_on_black else (100 - cleared, 1)) / 255
    picture["gain"] = gain = draw.between(0.6, 1.2) / max(abs(extreme - level), 0.2)
    picture["lift"] = (not is_on_black) - gain * level


def grade_shot(picture: Rows, draw: Sampler) -> None:
    if draw.chance(0.4):
        picture["gain"] = draw.scale(0.6, 1.3) * np.exp(draw.rng.normal(0, 0.12, 3))
        picture["lift"] = draw.between(-0.08, 0.06)
    if draw.chance(0.12):  # low key, as in many films: crushed shadows and a few lit parts
        brightness = draw.scale(0.25, 0.9)
        picture["gain"], picture["lift"] = brightness, -brightness * draw.between(0.05, 0.25)
    if draw.chance(0.06):
        picture["levels"], picture["saturation"] = draw.one_of((2, 3, 5)), 1.8

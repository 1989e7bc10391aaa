"""Stretches of really edited video, varied like the synthetic ones and carrying their own labels."""

import numpy as np

from sbdkit.core.dataset import Video
from sbdkit.core.transitions import Kind, Transition
from sbdkit.synth.edits.edit import Edit, retime, reverse
from sbdkit.synth.edits.looks import cadence, finish
from sbdkit.synth.edits.sampler import Sampler
from sbdkit.synth.plan import neutral_rows


def plan_excerpt(
    video: Video, clip: int, around: int, frames: int, rng: np.random.Generator, retimed: float = 0
) -> Edit:
    """`frames` rows of a labelled video of known length, which show the frame `around`."""
    draw = Sampler(rng)
    length = video.frames or 0
    shown = cadence(frames, draw, retimed)
    if shown[-1] >= 1.5 * length:  # most of it would be the last frame, held
        shown = cadence(frames, draw)
    first = np.clip(around - draw.index(shown[-1] + 1), 0, max(0, length - 1 - shown[-1]))
    shown = np.minimum(first + shown, length - 1)

    rows = neutral_rows(frames)
    picture = rows["old"]["picture"]
    picture["clip"], picture["frame"] = clip, shown
    zoom = draw.scale(1, 1.3) if draw.chance(0.6) else 1  # a tighter crop could hide a labelled change
    picture["placement"]["zoom"] = (zoom * draw.sign(), -zoom if draw.chance(0.15) else zoom)
    picture["placement"]["centre"] = rng.uniform(-1, 1, 2) * (1 - 1 / zoom)
    picture["placement"]["angle"] = draw.chance(0.12) * np.pi / 2  # makes a tilt of a pan
    if draw.chance(0.6):
        picture["gain"] = draw.scale(0.7, 1.4) * np.exp(rng.normal(0, 0.15, 3))
        picture["saturation"] = draw.one_of((1, 1, 0.5, 1.5, -1))
    finish(rows, draw)

    labels = [_ignored(row) if row.problem else row for row in video.rows]
    edit = Edit(rows, retime(labels, shown))
    return reverse(edit) if draw.chance(0.3) else edit


def _ignored(row: Transition) -> Transition:
    return Transition(Kind.IGNORE, min(row.pre_frame, row.post_frame), max(row.pre_frame, row.post_frame))

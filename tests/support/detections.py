"""Detections made by hand, of videos that need not exist."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from sbdkit import Detection
from sbdkit.video import Size, Timeline
from tests.support.labels import row


def detection_of(rows, frames=150, rate=25, *, ticks=None, offset=0, video="a", **fields):
    """`ticks` are the frames' starts and the last one's end, in units of 1 / `rate`."""
    ticks = np.arange(frames + 1) if ticks is None else np.array(ticks)
    timeline = Timeline(ticks, 1 / Fraction(rate), Fraction(offset))
    defaults = {
        "path": Path("a.mp4"),
        "width": 64,
        "height": 36,
        "display_size": Size(64, 36),
        "frame_scores": np.zeros(len(timeline), np.float32),
        "detector": "test",
        "weights_hash": "0",
        "threshold": 0.5,
    }
    rows = tuple(row(*spec) for spec in rows)
    return Detection(video, rows, rate=Fraction(rate), timeline=timeline, **defaults | fields)

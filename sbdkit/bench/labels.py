"""Random labels and detections to time on."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.results import Run
from sbdkit.core.transitions import Kind, Transition

TRANSITIONS_A_VIDEO = 100


def random_labels(videos: int) -> tuple[Dataset, Run]:
    """A dataset, and a run that misplaces a tenth of its transitions."""
    rng = np.random.default_rng(0)
    reference = Dataset("labels", tuple(random_video(str(number), rng) for number in range(videos)))
    return reference, Run("found", tuple(_noisy(video, rng) for video in reference.videos), threshold=0.5)


def random_video(name: str, rng: np.random.Generator, transitions: int = TRANSITIONS_A_VIDEO) -> Video:
    lengths = rng.choice([0, 0, 0, 5, 20], transitions).tolist()
    starts = np.cumsum(rng.integers(40, 200, transitions)).tolist()
    rows = tuple(
        Transition(Kind.DISSOLVE if length else Kind.SHARP, start, start + length + 1)
        for start, length in zip(starts, lengths, strict=True)
    )
    return Video(name, rows, frames=starts[-1] + 100, rate=Fraction(25))


def _noisy(video: Video, rng: np.random.Generator) -> Video:
    shifts = rng.choice([0, 10], len(video.rows), p=[0.9, 0.1]).tolist()
    rows = (
        Transition(row.kind, row.pre_frame + shift, row.post_frame + shift, rng.beta(5, 1))
        for row, shift in zip(video.rows, shifts, strict=True)
    )
    return replace(video, rows=tuple(rows))

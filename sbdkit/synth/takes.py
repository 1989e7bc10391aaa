"""Takes: stretches of source video that hold no transition."""

from collections.abc import Sequence
from typing import NamedTuple

from sbdkit.core.dataset import Video
from sbdkit.core.transitions import Kind


class Take(NamedTuple):
    clip: int  # the video's place in the footage
    first_frame: int
    frames: int
    group: str  # takes of one group are related, and look alike


def clean_takes(videos: Sequence[Video], margin: int, min_frames: int) -> list[Take]:
    """What is left of videos of known length, `margin` frames away from every row, flagged ones too."""
    takes = []
    for clip, video in enumerate(videos):
        blocked = []
        for row in video.rows:
            first, last = sorted((row.pre_frame, row.post_frame))
            # A transition's two end frames are clean, but an ignore range includes its own.
            reach = margin + (row.kind is Kind.IGNORE)
            blocked.append((first + 1 - reach, last + reach))
        start, end = 0, video.frames or 0
        for stop, resume in [*sorted(blocked), (end, end)]:
            if min(stop, end) - start >= min_frames:
                takes.append(Take(clip, start, min(stop, end) - start, video.group or video.id))
            start = max(start, resume)
    return takes

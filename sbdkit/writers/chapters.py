"""Marks for players and encoders: chapters, and keyframes at the start of each shot."""

import math
from collections.abc import Iterator
from fractions import Fraction

from sbdkit.core.results import Detection
from sbdkit.writers.common import clock_time


def chapter_times(detection: Detection, offset: Fraction) -> Iterator[tuple[str, int, int]]:
    """In milliseconds from `offset` before the first frame, rounded up so that none opens too early."""
    for number, shot in enumerate(detection.shots, 1):
        start, end = (math.ceil((offset + time) * 1000) for time in (shot.start_time, shot.end_time))
        yield f"Shot {number}", start, end


def ffmetadata(detection: Detection) -> str:
    return ";FFMETADATA1\n" + "".join(
        f"\n[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={title}\n"
        for title, start, end in chapter_times(detection, detection.timeline.offset)
    )


def webvtt(detection: Detection) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{clock_time(Fraction(start, 1000))} --> {clock_time(Fraction(end, 1000))}\n{title}\n"
        for title, start, end in chapter_times(detection, detection.timeline.offset)
    )


def qp_file(detection: Detection) -> str:
    """For x264 and x265: an IDR frame at each shot, with the quantiser left to the encoder."""
    return "".join(f"{shot.first_frame} I -1\n" for shot in detection.shots)

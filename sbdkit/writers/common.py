"""Wording and small look-ups that several formats share."""

from bisect import bisect_left
from fractions import Fraction
from pathlib import Path

from sbdkit.core.errors import warn
from sbdkit.core.results import Detection
from sbdkit.core.timecode import Timecode
from sbdkit.core.transitions import Transition
from sbdkit.core.wording import counted, one_line


def clock_time(seconds: Fraction | float) -> str:
    """`HH:MM:SS.mmm`, rounded as the same number is with `:.3f`."""
    whole, milliseconds = f"{float(seconds):.3f}".split(".")
    minutes, second = divmod(int(whole), 60)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{second:02d}.{milliseconds}"


def file_name(detection: Detection) -> str:
    return one_line(detection.path.name if isinstance(detection.path, Path) else detection.video)


def source_timecode(detection: Detection) -> Timecode:
    """From zero if the video has none, or one that cannot be right."""
    rate = detection.rate or detection.timeline.usual_rate
    try:
        return Timecode.of(detection.timecode, rate)
    except ValueError:
        label = one_line(detection.timecode or "")
        warn(f"{file_name(detection)}: its timecode '{label}' does not fit its frame rate")
        return Timecode(rate)


def summary(detection: Detection) -> str:
    examined = detection.frame_range
    duration = detection.timeline.time(examined.stop) - detection.timeline.time(examined.start)
    shots, frames = counted(len(detection.shots), "shot"), counted(len(examined), "frame")
    return f"{shots} in {frames} ({clock_time(duration)}){', partial' * detection.partial}"


def openings(detection: Detection) -> list[Transition | None]:
    """The transition that opens each shot. The first has none, nor has a later part of a divided shot."""
    transitions, found, used = detection.transitions, [], 0
    for shot in detection.shots:
        before = bisect_left(transitions, shot.first_frame, key=lambda transition: transition.pre_frame)
        found.append(transitions[before - 1] if before > used else None)
        used = before
    return found

"""What is known of a clip's file, whichever way it was made."""

from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.media import Size
from sbdkit.core.timecode import Timecode


class ClipFile(NamedTuple):
    path: Path
    frames: int
    size: Size
    rate: Fraction
    timecode: str | None
    has_side_data: bool = False  # and so has its index at the end, where that could be added


def timecode_at(first: str | None, rate: Fraction, time: Fraction, clip_rate: Fraction) -> str | None:
    """The source's label at a time, with its frames counted at the clip's rate, if it has a valid one."""
    if not first:
        return None
    try:
        source = Timecode.of(first, rate)
    except ValueError:
        return None
    clip, label = Timecode(clip_rate), source.at(time)
    clip = clip._replace(drop_frame=source.drop_frame and clip.base % 30 == 0)
    clock, _, frames = label.replace(";", ":").rpartition(":")
    return clip.label(clip.count(f"{clock}:{int(frames) * clip.base // source.base:02d}"))

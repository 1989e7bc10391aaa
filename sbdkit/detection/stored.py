"""What decoding showed about a video, as the text that a run keeps so that it need not be decoded again."""

import base64
import json
import zlib
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from sbdkit.video.frames import Size
from sbdkit.video.timeline import Timeline

if TYPE_CHECKING:
    from sbdkit.detection.result import Detection

DECODED = "decoded"  # the name of that text among a video's extra columns
MOST_FRAMES = 100_000_000
_TICK = np.dtype("<i8")
_FRACTIONS = ("time_base", "offset", "first_timestamp")


def pack_decoded(detection: "Detection") -> str:
    timeline = detection.timeline
    durations = zlib.compress(np.diff(timeline.ticks).astype(_TICK).tobytes())
    return json.dumps(
        {
            "durations": base64.b64encode(durations).decode(),
            **{name: str(getattr(timeline, name)) for name in _FRACTIONS},
            "first_frame": detection.frame_range.start,
            "display_size": detection.display_size,
            "timecode": detection.timecode,
            "stream_index": detection.stream_index,
            "warnings": detection.warnings,
        }
    )


def unpack_decoded(text: str) -> dict[str, Any]:
    """Fields of a `Detection`. Text that `pack_decoded` did not write raises `ValueError`."""
    try:
        facts = json.loads(text)
        packed = base64.b64decode(facts["durations"])
        durations = zlib.decompressobj().decompress(packed, MOST_FRAMES * _TICK.itemsize)
        ticks = np.append(0, np.frombuffer(durations, _TICK).cumsum())
        timeline = Timeline(ticks, *(Fraction(facts[name]) for name in _FRACTIONS))
        if facts["first_frame"] not in range(len(timeline)) or timeline.end <= 0:
            raise ValueError("no frames")
        return {
            "timeline": timeline,
            "frame_range": range(facts["first_frame"], len(timeline)),
            "display_size": Size(*facts["display_size"]),
            "timecode": facts["timecode"],
            "stream_index": facts["stream_index"],
            "warnings": tuple(facts["warnings"]),
        }
    except (KeyError, TypeError, ZeroDivisionError, zlib.error) as error:
        raise ValueError(error) from error

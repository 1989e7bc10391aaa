"""The frames that a reviewer sees: one picture a candidate, tiled without gaps, for the page to cut up."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from sbdkit.mining.candidates import CONTEXT_FRAMES, Candidate
from sbdkit.video import Source
from sbdkit.video.strips import draw_strips

_LONG_SIDE = 320
_MAX_MIDDLE_FRAMES = 40


def sheet_name(candidate: Candidate) -> str:
    return f"{hashlib.sha256(json.dumps(candidate.key).encode()).hexdigest()[:20]}.jpg"


def shown_frames(candidate: Candidate, context: range) -> list[int]:
    """Every frame near either end, and a sample of the middle if that is long."""
    middle = range(candidate.pre_frame + CONTEXT_FRAMES + 1, candidate.post_frame - CONTEXT_FRAMES)
    step = len(middle) // (_MAX_MIDDLE_FRAMES + 1) + 1
    return sorted(
        {*range(context.start, middle.start), *middle[::step], *range(middle.stop, context.stop)}
        & set(context)
    )


def draw_sheets(source: Source, strips: Sequence[list[int]]) -> Iterator[tuple[int, bytes]]:
    """The position and JPEG of each list of frames."""
    return draw_strips(source, strips, _LONG_SIDE)

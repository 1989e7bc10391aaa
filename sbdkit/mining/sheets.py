"""The frames that a reviewer sees: one picture a candidate, tiled without gaps, for the page to cut up."""

import hashlib
import json
from collections import deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.mining.candidates import CONTEXT_FRAMES, Candidate
from sbdkit.video import Size, Source, VideoReader

COLUMNS = 8
_LONG_SIDE = 320
_MOST_MIDDLE_FRAMES = 40
_JPEG_QUALITY = 80


def sheet_name(candidate: Candidate) -> str:
    return f"{hashlib.sha256(json.dumps(candidate.key).encode()).hexdigest()[:20]}.jpg"


def shown_frames(candidate: Candidate, context: range) -> list[int]:
    """Every frame near either end, and a sample of the middle if that is long."""
    middle = range(candidate.pre_frame + CONTEXT_FRAMES + 1, candidate.post_frame - CONTEXT_FRAMES)
    step = len(middle) // (_MOST_MIDDLE_FRAMES + 1) + 1
    return sorted(
        {*range(context.start, middle.start), *middle[::step], *range(middle.stop, context.stop)}
        & set(context)
    )


def draw_sheets(source: Source, strips: Sequence[list[int]]) -> Iterator[tuple[int, bytes]]:
    """The position and JPEG of each list of frames, from one pass that holds only the strips under way."""
    waiting = deque(sorted(range(len(strips)), key=lambda position: strips[position][-1]))
    last_use = {frame: position for position in waiting for frame in strips[position]}
    held = {}
    with VideoReader(source, threads=1) as reader:
        for frame, pixels in reader.pick(last_use, _tile_size(reader.display_size)):
            held[frame] = pixels
            while waiting and strips[waiting[0]][-1] == frame:
                position = waiting.popleft()
                yield position, _jpeg([held[each] for each in strips[position]])
                held = {each: tile for each, tile in held.items() if last_use[each] != position}
    if waiting:
        raise InputError(reader.name, f"it has no frame {strips[waiting[0]][-1]}, which it had a moment ago")


def _tile_size(picture: Size) -> Size:
    scale = min(1, _LONG_SIDE / max(picture))
    return Size(*(max(2, 2 * round(side * scale / 2)) for side in picture))


def _jpeg(tiles: list[NDArray[np.uint8]]) -> bytes:
    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    sheet = np.vstack([np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(sheet, cv2.COLOR_RGB2BGR), options)[1].tobytes()

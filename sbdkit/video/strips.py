"""Film strips: chosen frames of a video, tiled without gaps in one JPEG picture."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.video.decoder import Source, VideoReader
from sbdkit.video.frames import Size

COLUMNS = 8
_JPEG_QUALITY = 80


def draw_strips(
    source: Source, strips: Sequence[Sequence[int]], long_side: int
) -> Iterator[tuple[int, bytes]]:
    """The position and JPEG of each list of frames, from one pass that holds only the strips under way."""
    waiting = deque(sorted(range(len(strips)), key=lambda position: strips[position][-1]))
    last_use = {frame: position for position in waiting for frame in strips[position]}
    held = {}
    with VideoReader(source, threads=1) as reader:
        for frame, pixels in reader.pick(last_use, _tile_size(reader.display_size, long_side)):
            held[frame] = pixels
            while waiting and strips[waiting[0]][-1] == frame:
                position = waiting.popleft()
                yield position, _jpeg([held[each] for each in strips[position]])
                held = {each: tile for each, tile in held.items() if last_use[each] != position}
    if waiting:
        raise InputError(reader.name, f"it has no frame {strips[waiting[0]][-1]}")


def _tile_size(picture: Size, long_side: int) -> Size:
    scale = min(1, long_side / max(picture))
    return Size(*(max(2, 2 * round(side * scale / 2)) for side in picture))


def _jpeg(tiles: list[NDArray[np.uint8]]) -> bytes:
    import cv2  # `review` imports this module in the light install, which lacks it

    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    sheet = np.vstack([np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return cv2.imencode(".jpg", cv2.cvtColor(sheet, cv2.COLOR_RGB2BGR), options)[1].tobytes()

"""A picture of the middle of each shot: upright, in square pixels."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import av
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.core.overwriting import Series
from sbdkit.core.results import Detection
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size

SUFFIX = ".jpg"
_QUANTISER = 3


def shot_thumbnails(detection: Detection, longest_side: int) -> list[bytes]:
    """A JPEG file for each shot, never larger than the video."""
    return list(frame_pictures(detection, dict.fromkeys(middle_frames(detection), longest_side)).values())


def middle_frames(detection: Detection) -> list[int]:
    return [(shot.first_frame + shot.last_frame) // 2 for shot in detection.shots]


def frame_pictures(detection: Detection, sides: Mapping[int, int]) -> dict[int, bytes]:
    """A JPEG file for each of these frames, with the longest side given for it, from one pass."""
    with VideoReader(detection.source) as reader:
        picked = reader.pick(sides, fitted(detection.display_size, max(sides.values(), default=1)))
        pictures = {frame: jpeg(pixels, sides[frame]) for frame, pixels in picked}
    if missing := sides.keys() - pictures.keys():
        raise InputError(detection.source, f"it has no frame {min(missing)} now, so it has changed")
    return pictures


def fitted(size: Size, longest_side: int) -> Size:
    scale = min(1, longest_side / max(size))
    return Size(*(max(1, round(side * scale)) for side in size))


def write_thumbnails(pictures: Sequence[bytes], series: Series) -> None:
    count = len(pictures)
    series.write({series.path(number, count).name: each for number, each in enumerate(pictures, 1)})


def jpeg(pixels: NDArray[np.uint8], longest_side: int | None = None) -> bytes:
    size = Size(*pixels.shape[1::-1])
    size = fitted(size, longest_side or max(size))
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuvj420p", Fraction(1), 1
    encoder.qmin = encoder.qmax = _QUANTISER
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    frame = frame.reformat(*size, "yuvj420p", interpolation="AREA", dst_color_range="JPEG", threads=1)
    return bytes(encoder.encode(frame)[0])

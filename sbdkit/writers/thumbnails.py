"""A picture of the middle of each shot: upright, in square pixels."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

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
    scale = min(1, longest_side / max(detection.display_size))
    size = Size(*(max(1, round(side * scale)) for side in detection.display_size))
    middles = [(shot.first_frame + shot.last_frame) // 2 for shot in detection.shots]
    with VideoReader(detection.source) as reader:
        pictures = [_jpeg(pixels) for _, pixels in reader.pick(middles, size)]
    if len(pictures) < len(middles):
        raise InputError(detection.source, f"it has no frame {middles[len(pictures)]} now, so it has changed")
    return pictures


def write_thumbnails(pictures: Sequence[bytes], series: Series) -> None:
    names = [series.path(number, len(pictures)).name for number in range(1, len(pictures) + 1)]
    with series.scratch_folder() as scratch:
        for name, picture in zip(names, pictures, strict=True):
            Path(scratch, name).write_bytes(picture)
        series.replace_with({name: Path(scratch, name) for name in names})


def _jpeg(pixels: NDArray[np.uint8]) -> bytes:
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width = pixels.shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuvj420p", Fraction(1), 1
    encoder.qmin = encoder.qmax = _QUANTISER
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    return bytes(encoder.encode(frame.reformat(format="yuvj420p", dst_color_range="JPEG", threads=1))[0])

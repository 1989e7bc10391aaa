"""Pictures of each shot: upright, in square pixels."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import groupby, islice

import av
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.core.overwriting import Series
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size

SUFFIX = ".jpg"
_QUANTISER = 3
_REACH = 4  # frames on each side of a place, among which the sharpest is taken


def shot_thumbnails(detection: Detection, longest_side: int, per_shot: int | None = None) -> list[bytes]:
    """JPEG files, never larger than the video: of each shot's very middle, or this many of its sharpest."""
    if per_shot:
        size = fitted(detection.display_size, longest_side)
        return list(map(jpeg, sharpest_frames(detection, size, per_shot)))
    return list(frame_pictures(detection, dict.fromkeys(middle_frames(detection), longest_side)).values())


def sharpest_frames(detection: Detection, size: Size, per_shot: int) -> Iterator[NDArray[np.uint8]]:
    """Each shot is divided into equal parts, and the sharpest frame near the middle of each is given."""
    windows = [_window(shot, part, per_shot) for shot in detection.shots for part in range(per_shot)]
    with VideoReader(detection.source) as reader:
        picked = reader.pick((frame for window in windows for frame in window), size)
        for window, repeats in groupby(windows):  # a shot may have fewer frames than parts
            frames = dict(islice(picked, len(window)))
            if missing := set(window) - frames.keys():
                raise InputError(detection.source, f"it has no frame {min(missing)} now, so it has changed")
            # Among equals, the nearest to the middle.
            order = sorted(window, key=lambda frame: abs(2 * frame - window[0] - window[-1]))
            best = max((frames[frame] for frame in order), key=_sharpness)
            yield from (best for _ in repeats)


def _window(shot: Shot, part: int, parts: int) -> range:
    start, stop = (shot.first_frame + shot.frames * each // parts for each in (part, part + 1))
    middle = max(start, (start + stop - 1) // 2)
    return range(max(start, middle - _REACH), max(start + 1, min(stop, middle + _REACH + 1)))


def _sharpness(pixels: NDArray[np.uint8]) -> int:
    """The energy of the Laplacian of green, which blur lowers."""
    green = pixels[..., 1].astype(np.int32)
    edges = 4 * green[1:-1, 1:-1] - green[:-2, 1:-1] - green[2:, 1:-1] - green[1:-1, :-2] - green[1:-1, 2:]
    return int(np.square(edges).sum(dtype=np.int64))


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


def write_thumbnails(pictures: Sequence[bytes], series: Series, per_shot: int) -> None:
    """As `ID-001.jpg` or, with several a shot, `ID-001-01.jpg`."""
    stems = (
        series.path(number + 1, len(pictures) // per_shot).stem for number in range(len(pictures) // per_shot)
    )
    parts = [f"-{number + 1:02d}" for number in range(per_shot)] if per_shot > 1 else [""]
    series.write(
        dict(zip((f"{stem}{part}{SUFFIX}" for stem in stems for part in parts), pictures, strict=True))
    )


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

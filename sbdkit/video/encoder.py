"""Writing RGB frames as a playable H.264 file."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from sbdkit.core.files import atomic_file


def write_video(
    path: Path,
    frames: Iterable[NDArray[np.uint8]],
    rate: Fraction | int = 25,
    *,
    crf: int = 18,
    options: Mapping[str, str] | None = None,
) -> None:
    """Encode frames of shape (height, width, RGB), both sides even, on one thread so that bytes repeat.

    `options` are libx264's, in place of `crf` and the usual preset.
    """
    # With AVX-512, x264's own macroblock tree gives small frames other bytes from one run to the next.
    options = dict(options or {"crf": str(crf), "preset": "veryfast", "x264-params": "cpu-independent=1"})
    converter = VideoReformatter()
    with atomic_file(path) as scratch, av.open(f"file:{scratch}", "w") as container:
        stream = container.add_stream("libx264", rate, options=options)
        stream.codec_context.thread_count = 1
        for index, pixels in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), "rgb24")
            frame = converter.reformat(frame, format="yuv420p", threads=1)
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

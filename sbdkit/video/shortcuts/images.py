"""A quicker way to the frames that `ImageFolder` gives: images side by side, each decoded only once."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
from av import VideoFrame

from sbdkit.core.errors import InputError
from sbdkit.video.demuxer import DecodingError, configure, decode
from sbdkit.video.frames import Picture, Pixels
from sbdkit.video.shortcuts.parallel import MAX_PICTURE_BYTES
from sbdkit.video.sources import ImageFolder, Request, read_image

_MAX_FILE_BYTES = 256_000_000
_AHEAD_PER_THREAD = 8  # small frames; of whole ones, two


class FastImageFolder(ImageFolder):
    def __init__(self, folder: Path, rate: Fraction, threads: int) -> None:
        super().__init__(folder, rate)
        self._threads = threads

    def pictures(self, request: Request) -> Generator[Picture]:
        if request.exact:
            yield from super().pictures(request)
            return
        ahead = _AHEAD_PER_THREAD * self._threads
        is_small = request.frame_bytes * ahead <= MAX_PICTURE_BYTES

        def read(path: Path) -> VideoFrame | Pixels | None:
            frame = self._decode(path)
            return request.convert(frame) if is_small else frame

        pool = ThreadPoolExecutor(self._threads, "sbdkit-image")
        started = (pool.submit(read, path) for _, path in self._images)
        try:
            waiting: deque[Future[VideoFrame | Pixels | None]] = deque(
                islice(started, ahead if is_small else 2 * self._threads)
            )
            for position, (_, path) in enumerate(self._images):
                waiting.extend(islice(started, 1))
                try:
                    found = waiting.popleft().result()
                except InputError as error:
                    self._failures[path] = error
                else:
                    yield Picture(
                        position, 1, request.convert(found) if isinstance(found, VideoFrame) else found
                    )
        finally:
            pool.shutdown(cancel_futures=True)

    def _decode(self, path: Path) -> VideoFrame:
        """FFmpeg decodes an image once more just to open it. So only one that gives trouble is opened."""
        with suppress(OSError, av.FFmpegError, DecodingError, InputError):
            if 0 < (size := path.stat().st_size) <= _MAX_FILE_BYTES:
                packet, codec = av.Packet(size), av.CodecContext.create(self._decoder, "r")
                assert isinstance(codec, av.VideoCodecContext)
                with path.open("rb") as file:
                    file.readinto(packet)
                if frame := next(
                    decode(configure(codec, {"err_detect": "explode"}), [packet], path, None), None
                ):
                    return frame
        return read_image(path)[0]

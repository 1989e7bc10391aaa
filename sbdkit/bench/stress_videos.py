"""Seeded videos that are hard on shortcuts: fine, dark and still pictures, long GOPs, and damage."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from sbdkit.bench.videos import ENCODINGS, Encoding, encode, kept_path
from sbdkit.core.files import atomic_file
from sbdkit.video import Size, VideoReader
from sbdkit.video.demuxer import Demuxer
from sbdkit.video.frames import Pixels

_OPEN_GOP = {"preset": "veryfast", "x264-params": "open-gop=1:scenecut=0"}
CODECS = ENCODINGS | {
    "H.264, open GOP": Encoding("libx264", ".ts", _OPEN_GOP),
    "VP8": Encoding("libvpx", ".webm", {"deadline": "realtime", "cpu-used": "8", "b": "3M"}),
    "MPEG-4": Encoding("mpeg4", ".avi", {"qmin": "4", "qmax": "4", "bf": "2"}),
}
GOP_LENGTHS = (12, 50, 1000)
DAMAGE = ("noise", "zeros", "header", "hole", "truncation")
_WORDS = "the of a shot frame boundary between every other picture and is when"

_Shot = Callable[[Iterator[Pixels], Size, np.random.Generator], Iterator[Pixels]]


def _text(_: Iterator[Pixels], size: Size, rng: np.random.Generator) -> Iterator[Pixels]:
    page = np.full((2 * size.height, size.width, 3), 255, np.uint8)
    for row in range(20, len(page), int(rng.integers(18, 30))):
        line = " ".join(rng.choice(_WORDS.split(), size.width // 50))
        cv2.putText(page, line, (size.width // 10, row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))
    for index in cycle(range(size.height // 5)):
        top = 5 * (index - min(index % 20, 10) - index // 20 * 10)  # it rests, then scrolls
        yield page[top : top + size.height]


def _pattern(_: Iterator[Pixels], size: Size, rng: np.random.Generator) -> Iterator[Pixels]:
    rows, columns = np.mgrid[: size.height + 50, : size.width]
    stripes = np.sin(rows * rng.uniform(0.5, 3) + columns * rng.uniform(0, 3))[..., None]
    picture = (rng.uniform(70, 180, 3) + 70 * stripes).astype(np.uint8)
    return (picture[top : top + size.height] for top in cycle([*range(50), *range(50, 0, -1)]))


def _noisy(real: Iterator[Pixels], size: Size, rng: np.random.Generator) -> Iterator[Pixels]:
    grain = rng.integers(0, 24, (2 * size.height, size.width, 1), np.uint8)
    for pixels in real:
        top = rng.integers(size.height)
        yield np.minimum(pixels, 232) + grain[top : top + size.height]


CONTENTS: dict[str, _Shot] = {
    "real": lambda real, *_: real,
    "text": _text,
    "pattern": _pattern,
    "dark": lambda real, *_: (pixels >> 3 for pixels in real),
    "noisy": _noisy,
    "still": lambda real, *_: cycle([next(real)]),
}


class StressVideo(NamedTuple):
    path: Path
    codec: str
    is_damaged: bool


def stress_videos(
    sources: Sequence[Path], folder: Path, contents: int, frames: int, damaged_copies: int, seed: int = 0
) -> Iterator[StressVideo]:
    """For each codec, so many kinds of content at a source's own size, each with its damaged copies."""
    for codec_number, (codec, encoding) in enumerate(CODECS.items()):
        for number in range(contents):
            rng = np.random.default_rng([seed, codec_number, number])
            content = list(CONTENTS)[(codec_number + number) % len(CONTENTS)]
            source = sources[int(rng.integers(len(sources)))]
            gop = GOP_LENGTHS[(codec_number // len(CONTENTS) + number + seed) % len(GOP_LENGTHS)]
            name = f"{seed}-{codec_number}-{encoding.encoder}-{content}-gop{gop}-{frames}"
            path = kept_path(folder, source, name, encoding.suffix)
            if not path.exists():
                options = encoding.options | {"g": str(gop)}
                encode(_shots(source, content, frames, rng), path, encoding._replace(options=options))
            yield StressVideo(path, codec, False)
            for copy in range(damaged_copies):
                yield StressVideo(damaged(path, folder, [seed, codec_number, number, copy]), codec, True)


def _shots(source: Path, content: str, frames: int, rng: np.random.Generator) -> Iterator[av.VideoFrame]:
    """Three shots, from different places in the source."""
    with VideoReader(source) as reader:
        size, length = Size(*(side & ~1 for side in reader.size)), -(-frames // 3)
        for _ in range(3):
            first = int(rng.integers(max(1, (reader.expected_frames or 0) - 2 * length)))
            real = (pixels for _, pixels in reader.pick(range(first, first + length), size))
            for pixels in islice(CONTENTS[content](real, size, rng), length):
                yield av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")


def damaged(video: Path, folder: Path, seed: Sequence[int]) -> Path:
    """A copy with one kind of damage, in or from a packet that is not among the first."""
    rng = np.random.default_rng(seed)
    kind = DAMAGE[rng.integers(len(DAMAGE))]
    path = kept_path(folder, video, f"{kind}-{'-'.join(map(str, seed))}", video.suffix)
    if path.exists():
        return path
    with Demuxer(video) as demuxer:
        places = [(packet.pos, packet.size) for packet in demuxer.packets() if packet.pos]
    position, size = places[rng.integers(len(places) // 8, len(places))]
    data = bytearray(video.read_bytes())
    start = position + int(rng.integers(min(size, 24) if kind == "header" else size))
    stop = min(len(data), start + (2 if kind == "header" else int(rng.integers(1, 2000))))
    if kind in ("hole", "truncation"):
        del data[start : stop if kind == "hole" else None]
    else:
        data[start:stop] = bytes(stop - start) if kind == "zeros" else rng.bytes(stop - start)
    with atomic_file(path) as scratch:
        scratch.write_bytes(data)
    return path

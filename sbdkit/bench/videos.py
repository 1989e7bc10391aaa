"""Videos to time on, made once and kept: loops, and encodes in other codecs and sizes."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file, atomic_folder, file_stamp
from sbdkit.video import Size, VideoReader, write_video
from sbdkit.video.container import Packet, main_stream, open_container


class Encoding(NamedTuple):
    encoder: str
    suffix: str
    options: dict[str, str]
    pixel_format: str = "yuv420p"


# The quickest presets that keep each codec's usual structure of frames, so that preparing takes little time.
ENCODINGS = {
    "H.264": Encoding("libx264", ".mp4", {"preset": "veryfast"}),
    "HEVC": Encoding("libx265", ".mp4", {"preset": "superfast", "x265-params": "log-level=none"}),
    "VP9": Encoding("libvpx-vp9", ".webm", {"deadline": "realtime", "cpu-used": "6", "crf": "33", "b": "0"}),
    "AV1": Encoding("libsvtav1", ".mp4", {"preset": "11"}),
    "MPEG-2": Encoding("mpeg2video", ".ts", {"qmin": "4", "qmax": "4", "bf": "2", "g": "15"}),
}
_XDCAM = {"b": "50M", "minrate": "50M", "maxrate": "50M", "bufsize": "17825792", "bf": "2", "g": "12"}
EDITING_ENCODINGS = {
    "ProRes 422": Encoding("prores_aw", ".mov", {"profile": "2"}, "yuv422p10le"),
    "DNxHR SQ": Encoding("dnxhd", ".mov", {"profile": "dnxhr_sq"}, "yuv422p"),
    "DV": Encoding("dvvideo", ".avi", {}),
    "MJPEG": Encoding("mjpeg", ".avi", {"qmin": "3", "qmax": "3"}, "yuvj422p"),
    "FFV1": Encoding("ffv1", ".mkv", {"level": "3", "g": "1", "slicecrc": "1"}, "yuv422p10le"),
    "XDCAM HD422": Encoding("mpeg2video", ".mov", _XDCAM, "yuv422p"),
}
IMAGE_ENCODINGS = {
    "JPEG": Encoding("mjpeg", ".jpg", {"qmin": "3", "qmax": "3"}, "yuvj420p"),
    "PNG": Encoding("png", ".png", {"compression_level": "3"}, "rgb24"),
    "DPX": Encoding("dpx", ".dpx", {}, "gbrp10le"),
}
_DV_SIZE = Size(720, 576)


class Clip(NamedTuple):
    path: Path
    codec: str
    height: int
    frames: int
    seconds: float

    @property
    def label(self) -> str:
        for unit, length in (("h", 3600), ("min", 60)):
            if self.seconds >= 2 * length:
                return f"{self.codec} {self.height}p, {self.seconds / length:.0f} {unit}"
        return f"{self.codec} {self.height}p, {self.seconds:.0f} s"


_CODEC_NAMES = {"h264": "H.264", "mpeg2video": "MPEG-2", "mpeg4": "MPEG-4"}


def describe(path: Path) -> Clip:
    with VideoReader(path) as reader, open_container(path) as container:
        stream = main_stream(container, path)
        frames = sum(packet.size > 0 and not packet.is_discard for packet in container.demux(stream))
        codec = stream.codec_context.codec.canonical_name
    name = _CODEC_NAMES.get(codec, codec.upper())
    return Clip(path, name, min(reader.size), frames, float(frames / reader.rate))


def looped(video: Path, seconds: float, folder: Path) -> Clip:
    """The video stream, copied whole as often as it takes to last this long."""
    target = kept_path(folder, video, f"loop{seconds:g}", video.suffix)
    if not target.exists():
        _copy(video, target, loops=math.ceil(seconds / describe(video).seconds))
    return describe(target)


def opening(video: Path, seconds: float, folder: Path) -> Clip:
    """The first seconds of the video stream, copied."""
    target = kept_path(folder, video, f"first{seconds:g}", video.suffix)
    if not target.exists():
        whole = describe(video)
        _copy(video, target, packets=math.ceil(seconds * whole.frames / whole.seconds))
    return describe(target)


def encoded(video: Path, codec: str, height: int, seconds: float, folder: Path) -> Path:
    """The first seconds of the video at 25 frames a second, 16:9, in a codec of the tables above."""
    encoding = (ENCODINGS | EDITING_ENCODINGS)[codec]
    target = kept_path(folder, video, f"{encoding.encoder}-{height}p-{seconds:g}", encoding.suffix)
    if not target.exists():
        with open_container(video) as source:
            frames = islice(source.decode(main_stream(source, video)), round(25 * seconds))
            encode(frames, target, encoding, _DV_SIZE if codec == "DV" else _wide(height))
    return target


def _wide(height: int) -> Size:
    return Size(round(height * 8 / 9) * 2, height)


def images(video: Path, kind: str, height: int, different: int, count: int, folder: Path) -> Clip:
    """The video's first frames as a pattern of numbered images, and then links to the same ones in turn."""
    encoding = IMAGE_ENCODINGS[kind]
    target = kept_path(folder, video, f"{kind}-{height}p-{different}-{count}", "")
    if not target.exists():
        codec = av.CodecContext.create(encoding.encoder, "w")
        assert isinstance(codec, av.VideoCodecContext)
        (codec.width, codec.height), codec.pix_fmt = _wide(height), encoding.pixel_format
        codec.time_base, codec.options, codec.thread_count = Fraction(1, 25), dict(encoding.options), 1
        with atomic_folder(target) as scratch, open_container(video) as source:
            files = [scratch / f"{number:04d}{encoding.suffix}" for number in range(count)]
            made: list[Path] = []
            for file, frame in zip(
                files[:different], source.decode(main_stream(source, video)), strict=False
            ):
                frame.pts, frame.time_base = len(made), codec.time_base
                file.write_bytes(b"".join(map(bytes, codec.encode(frame))))
                made.append(file)
            _link(files[len(made) :], made)
    return Clip(target / f"%04d{encoding.suffix}", f"{kind} images", height, count, count / 25)


def short_clips(video: Path, count: int, seconds: float, folder: Path) -> tuple[Path, int]:
    """A folder of clips in H.264, and their frames in all: the video's pieces, and links to those in turn."""
    whole = describe(video)
    frames = min(round(25 * seconds), whole.frames)
    target = kept_path(folder, video, f"clips-{count}-{seconds:g}", "")
    if not target.exists():
        with atomic_folder(target) as scratch, open_container(video) as source:
            files = [scratch / f"{number:04d}.mp4" for number in range(count)]
            made, decoded = files[: whole.frames // frames], source.decode(main_stream(source, video))
            for file in made:
                encode(islice(decoded, frames), file, ENCODINGS["H.264"])
            _link(files[len(made) :], made)
    return target, count * frames


def _link(names: Iterable[Path], files: Iterable[Path]) -> None:
    for name, file in zip(names, cycle(files)):
        name.hardlink_to(file)


def encode(
    frames: Iterable[av.VideoFrame], target: Path, encoding: Encoding, size: Size | None = None
) -> None:
    """At 25 frames a second, and by default at the first frame's size."""
    # Run as root, SVT-AV1 gives the calling thread real-time priority, which its children inherit.
    with ThreadPoolExecutor(1) as spare_thread:
        spare_thread.submit(_encode, frames, target, encoding, size).result()


def _encode(frames: Iterable[av.VideoFrame], target: Path, encoding: Encoding, size: Size | None) -> None:
    # With its index first, an MP4 file still opens when it is cut short.
    options = {"movflags": "faststart"} if target.suffix == ".mp4" else {}
    with atomic_file(target) as scratch, av.open(f"file:{scratch}", "w", container_options=options) as output:
        stream = output.add_stream(encoding.encoder, 25, options=dict(encoding.options))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        for index, frame in enumerate(frames):
            if not index:
                codec.width, codec.height = size or (frame.width, frame.height)
                codec.pix_fmt = encoding.pixel_format
            frame.pts, frame.time_base = index, Fraction(1, 25)
            frame.pict_type = av.video.frame.PictureType.NONE  # or the encoder would copy the source's types
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def synthetic(size: Size, folder: Path) -> Path:
    """A few built-in scenes cut together, for when the user names no video."""
    from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph

    target = folder / f"synthetic-{size.height}p.mp4"
    if not target.exists():
        rng = np.random.default_rng(0)
        takes = (film(photograph(name), rng, size, 75) for name in PHOTOGRAPHS)
        write_video(target, chain.from_iterable(takes), crf=23)
    return target


def kept_path(folder: Path, video: Path, change: str, suffix: str) -> Path:
    """Where to keep what is made from a video, for as long as that stays the same."""
    key = hashlib.sha256(ascii((video.name, file_stamp(video))).encode()).hexdigest()[:12]
    return folder / f"{key}-{change}{suffix}"


def _copy(video: Path, target: Path, loops: int = 1, packets: int | None = None) -> None:
    with (
        atomic_file(target) as scratch,
        open_container(video) as source,
        av.open(f"file:{scratch}", "w") as output,
    ):
        stream = output.add_stream_from_template(main_stream(source, video), opaque=True)
        for packet in islice(_repeated_packets(video, loops), packets):
            packet.stream = stream
            output.mux(packet)


def _repeated_packets(video: Path, loops: int) -> Iterator[Packet]:
    shift = 0
    for _ in range(loops):
        stamps, duration = [], 1
        with open_container(video) as container:
            for packet in container.demux(main_stream(container, video)):
                if packet.size and packet.pts is not None:
                    stamps.append(packet.pts)
                    duration = packet.duration or duration
                    packet.pts += shift
                    packet.dts = None if packet.dts is None else packet.dts + shift
                    yield packet
        if not stamps:
            raise InputError(video, "a video without timestamps cannot be looped")
        shift += max(stamps) - min(stamps) + duration

"""Encoding the frames of each clip.

They come from the decoder that detection uses and are chosen by index, never by seeking, so a clip
cannot be off by a frame whatever the container's timestamps do.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import av.filter
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from sbdkit.core.errors import UsageError
from sbdkit.core.progress import Progress, usable_cores
from sbdkit.core.shots import Shot
from sbdkit.video.decoder import VideoReader
from sbdkit.video.frames import Size
from sbdkit.video.scaling import Orientation

PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")
MIN_RESTART = Fraction(1, 4)  # seconds; a smaller step back in timestamps is jitter
_KEPT_FORMATS = {
    name for layout in (420, 422, 444) for name in (f"yuv{layout}p", f"yuvj{layout}p", f"yuv{layout}p10le")
}
_RGB, _BT601 = 0, 6  # FFmpeg's numbers for colour matrices


@dataclass(frozen=True, slots=True)
class Encoding:
    """Settings for x264."""

    crf: float
    preset: str

    def __post_init__(self) -> None:
        if not 0 <= self.crf <= 51:
            raise UsageError(f"the CRF must be from 0 to 51, not {self.crf}")
        if self.preset not in PRESETS:
            raise UsageError(f"no preset '{self.preset}': use {', '.join(PRESETS)}")


class Stretch(NamedTuple):
    """Part of a video over which timestamps keep rising."""

    start_time: Fraction
    shift: Fraction  # from a timestamp, in seconds, to its time


def encode_pictures(
    reader: VideoReader, spans: Sequence[range], encoding: Encoding, folder: Path, progress: Progress
) -> tuple[list[Shot], list[Stretch]]:
    """Write a silent `INDEX.silent.mp4` for each span, in one pass. Spans past the end give fewer shots."""
    shots: list[Shot] = []
    stretches: list[Stretch] = []
    frames = _timed_frames(reader, stretches)
    for span in spans:
        with ExitStack() as stack:
            clip = None
            for index, frame, start, end in frames:
                if index < span.start:
                    continue
                if clip is None:
                    clip = _Clip(folder / f"{len(shots)}.silent.mp4", reader, frame, encoding, start, stack)
                    first = start
                clip.add(frame, start, end)
                progress("Encoding", index, reader.expected_frames)
                if index == span[-1]:
                    break
            if clip is None:
                break
            clip.finish()
            shots.append(Shot(span.start, index, first, end))
    return shots, stretches


def _timed_frames(
    reader: VideoReader, stretches: list[Stretch]
) -> Iterator[tuple[int, VideoFrame, Fraction, Fraction]]:
    for index, (frame, following) in enumerate(pairwise(chain(reader.whole_frames(), [None]))):
        assert frame is not None
        start = reader.time(index)
        if frame.pts is not None:
            shift = start - frame.pts * reader.time_base
            if not stretches or shift - stretches[-1].shift > MIN_RESTART:
                stretches.append(Stretch(start if stretches else Fraction(0), shift))
        yield index, frame, start, reader.timeline().end if following is None else reader.time(index + 1)


class _Clip:
    """Upright, and otherwise as close to its first frame in size, depth and colour as x264 allows."""

    def __init__(
        self,
        path: Path,
        reader: VideoReader,
        first: VideoFrame,
        encoding: Encoding,
        start: Fraction,
        stack: ExitStack,
    ) -> None:
        self._start, self._time_base = start, reader.time_base
        self._durations: dict[int, int] = {}
        self._converter = _Converter(first, reader.orientation)
        self._container = stack.enter_context(av.open(f"file:{path}", "w"))
        options = {"crf": str(encoding.crf), "preset": encoding.preset}
        if first.interlaced_frame and reader.orientation == Orientation() and first.height % 4 == 0:
            options["flags"] = "+ildct"  # or players would no longer know to deinterlace it
        self._stream = self._container.add_stream("libx264", reader.rate, options=options)
        codec, model = self._stream.codec_context, self._converter(first)
        codec.width, codec.height, codec.pix_fmt = model.width, model.height, model.format.name
        codec.colorspace, codec.color_range = model.colorspace, model.color_range
        codec.color_primaries, codec.color_trc = model.color_primaries, model.color_trc
        codec.sample_aspect_ratio = _pixel_aspect(reader, Size(model.width, model.height))
        codec.time_base = self._stream.time_base = self._time_base
        codec.thread_type, codec.thread_count = "FRAME", min(16, usable_cores() * 3 // 2)

    def add(self, frame: VideoFrame, start: Fraction, end: Fraction) -> None:
        frame = self._converter(frame)
        frame.pts, frame.time_base = int((start - self._start) / self._time_base), self._time_base
        frame.pict_type = av.video.frame.PictureType.NONE  # or the encoder would copy the source's choice
        self._durations[frame.pts] = int((end - start) / self._time_base)
        self._write(frame)

    def finish(self) -> None:
        self._write(None)

    def _write(self, frame: VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            assert packet.pts is not None
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)


def _pixel_aspect(reader: VideoReader, size: Size) -> Fraction:
    """Where the size of an anamorphic video changes, the shape of its picture is taken to stay."""
    if reader.pixel_aspect == 1:
        return Fraction(1)
    aspect = 1 / reader.pixel_aspect if reader.orientation.transposed else reader.pixel_aspect
    return aspect * Fraction(*reader.size) / Fraction(*size)


class _Converter:
    """Passes the usual frame through untouched."""

    def __init__(self, first: VideoFrame, orientation: Orientation) -> None:
        name = first.format.name
        depth = "10le" if max(component.bits for component in first.format.components) > 8 else ""
        if first.width % 2 or first.height % 2:  # subsampled colour needs even sides
            name = f"yuv444p{depth}"
        elif name not in _KEPT_FORMATS:
            name = f"yuv420p{depth}"
        self._wanted = first.width, first.height, name
        turns = [
            ("transpose", "cclock_flip", orientation.transposed),
            ("hflip", None, orientation.x_step < 0),
            ("vflip", None, orientation.y_step < 0),
        ]
        self._turns = [(turn, setting) for turn, setting, is_needed in turns if is_needed]
        self._reformatter = VideoReformatter()
        self._graph: av.filter.Graph | None = None

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if frame.format.is_rgb or frame.format.has_palette or frame.colorspace == _RGB:
            frame = self._reformatter.reformat(
                frame, *self._wanted, dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.MPEG
            )
            frame.colorspace = _BT601
        elif (frame.width, frame.height, frame.format.name) != self._wanted:
            frame = self._reformatter.reformat(frame, *self._wanted)
        return self._upright(frame) if self._turns else frame

    def _upright(self, frame: VideoFrame) -> VideoFrame:
        if self._graph is None:
            graph = self._graph = av.filter.Graph()
            source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
            turns = [graph.add(*turn) for turn in self._turns]
            graph.link_nodes(source, *turns, graph.add("buffersink")).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()

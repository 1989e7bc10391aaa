"""Encoding the frames of each clip.

They come from the decoder that detection uses and are chosen by index, never by seeking, so a clip
cannot be off by a frame whatever the container's timestamps do.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av import VideoFrame

from sbdkit.clips.files import ClipFile, timecode_at
from sbdkit.clips.framing import Framing
from sbdkit.clips.side_data import (
    SideData,
    add_to_sample_entry,
    hdr_boxes,
    projection_boxes,
    side_data_of,
    x264_hdr_parameters,
)
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.measures import Rectangle
from sbdkit.core.progress import Progress
from sbdkit.core.shots import Shot
from sbdkit.video.container import MAX_SIDE, SIZE_LIMIT, is_too_large
from sbdkit.video.decoder import VideoReader

PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")
MIN_RESTART = Fraction(1, 4)  # seconds; a smaller step back in timestamps is jitter
MAX_FPS = 1000


@dataclass(frozen=True, slots=True)
class Encoding:
    """Settings for x264, and the size and rate of the clips if those are not the source's."""

    crf: float
    preset: str
    width: int | None = None
    height: int | None = None
    fps: Fraction | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.crf <= 51:
            raise UsageError(f"the CRF must be from 0 to 51, not {self.crf}")
        if self.preset not in PRESETS:
            raise UsageError(f"no preset '{self.preset}': use {', '.join(PRESETS)}")
        for side in self.width, self.height:
            if side is not None and not 2 <= side <= MAX_SIDE:
                raise UsageError(f"a clip's width and height must be from 2 to {MAX_SIDE}, not {side}")
        if self.fps and self.fps > MAX_FPS:
            raise UsageError(f"a clip can have up to {MAX_FPS} frames a second, not {self.fps}")


class Cut(NamedTuple):
    """A clip to be made."""

    frames: Shot
    picture: Rectangle | None = None  # to crop to


class Stretch(NamedTuple):
    """Part of a video over which timestamps keep rising."""

    start_time: Fraction
    shift: Fraction  # from a timestamp, in seconds, to its time


def encode_pictures(
    reader: VideoReader,
    cuts: Sequence[Cut],
    encoding: Encoding,
    threads: int,
    folder: Path,
    progress: Progress,
) -> tuple[list[ClipFile], list[Stretch]]:
    """Write a silent `INDEX.mp4` for each cut, in one pass. The number of threads changes x264's bytes."""
    files: list[ClipFile] = []
    stretches: list[Stretch] = []
    side_data: SideData = {}
    frames = _timed_frames(reader, stretches)
    for cut in cuts:
        with ExitStack() as stack:
            clip = None
            for index, frame, start, end in frames:
                if index in (0, cut.frames.first_frame):  # some streams have it only on keyframes
                    side_data |= side_data_of(frame)
                if index < cut.frames.first_frame:
                    continue
                if clip is None:
                    picture = None if "SPHERICAL" in side_data else cut.picture
                    framing = Framing(reader, frame, picture, encoding.width, encoding.height)
                    clip = _Clip(folder / f"{len(files)}.mp4", reader, framing, encoding, start, side_data)
                    clip.open(frame, threads, stack)
                clip.add(frame, start, end)
                progress("Encoding", index, reader.expected_frames)
                if index == cut.frames.last_frame:
                    files.append(clip.finish(frame))
                    break
            else:
                raise InputError(reader.name, "it has fewer frames than when its shots were found")
    return files, stretches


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
    def __init__(
        self,
        path: Path,
        reader: VideoReader,
        framing: Framing,
        encoding: Encoding,
        start: Fraction,
        side_data: SideData,
    ) -> None:
        if is_too_large(*framing.size):
            raise InputError(reader.name, f"its clips would be past the limit of {SIZE_LIMIT}")
        self._framing, self._encoding, self._start = framing, encoding, start
        self._time_base = 1 / encoding.fps if encoding.fps else reader.time_base
        self._durations: dict[int, int] = {}
        self._hdr = x264_hdr_parameters(side_data)
        self._boxes = hdr_boxes(side_data) + (b"" if framing.is_cropped else projection_boxes(side_data))
        rate = encoding.fps or reader.rate
        timecode = timecode_at(reader.timecode, reader.rate, start, rate)
        self._file = ClipFile(path, 0, framing.size, rate, timecode, bool(self._boxes))

    def open(self, first: VideoFrame, threads: int, stack: ExitStack) -> None:
        layout = {} if self._boxes else {"movflags": "+faststart"}
        self._container = stack.enter_context(
            av.open(f"file:{self._file.path}", "w", container_options=layout)
        )
        options = {"crf": str(self._encoding.crf), "preset": self._encoding.preset}
        if self._framing.is_interlaced and self._file.size.height % 4 == 0:
            options["flags"] = "+ildct"  # or players would no longer know to deinterlace it
        # Without the first, x264 writes other bytes for the same frames from run to run on some CPUs.
        options["x264-params"] = ":".join(["cpu-independent=1", *self._hdr])
        self._stream = self._container.add_stream("libx264", self._file.rate, options=options)
        if self._file.timecode:
            self._stream.metadata["timecode"] = self._file.timecode
        codec, model = self._stream.codec_context, self._framing(first)
        codec.width, codec.height, codec.pix_fmt = model.width, model.height, model.format.name
        codec.colorspace, codec.color_range = model.colorspace, model.color_range
        codec.color_primaries, codec.color_trc = model.color_primaries, model.color_trc
        codec.sample_aspect_ratio = self._framing.pixel_aspect
        codec.time_base = self._stream.time_base = self._time_base
        codec.thread_type, codec.thread_count = "FRAME", threads

    def add(self, frame: VideoFrame, start: Fraction, end: Fraction) -> None:
        """At another rate, a frame fills each place in whose middle it shows, so none or several."""
        first, stop = ((time - self._start) / self._time_base for time in (start, end))
        if self._encoding.fps:
            self._encode(frame, range(*(math.ceil(tick - Fraction(1, 2)) for tick in (first, stop))), 1)
        else:
            self._encode(frame, [int(first)], int(stop - first))

    def finish(self, last: VideoFrame) -> ClipFile:
        self._encode(last, [] if self._file.frames else [0], 1)
        self._write(None)
        self._container.close()
        if self._boxes:
            add_to_sample_entry(self._file.path, self._boxes)
        return self._file

    def _encode(self, frame: VideoFrame, ticks: Sequence[int], duration: int) -> None:
        frame = self._framing(frame) if ticks else frame
        for tick in ticks:
            frame.pts, frame.time_base = tick, self._time_base
            frame.pict_type = av.video.frame.PictureType.NONE  # or the encoder would copy the source's choice
            self._durations[tick] = duration
            self._write(frame)
        self._file = self._file._replace(frames=self._file.frames + len(ticks))

    def _write(self, frame: VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            assert packet.pts is not None
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)

"""Giving each clip its part of every audio track, to the sample."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import ffmpeg
from av import AudioFrame

from sbdkit.clips.pictures import MIN_RESTART, Stretch
from sbdkit.core.errors import warn
from sbdkit.core.shots import Shot
from sbdkit.video.container import open_container

_SAMPLE_BYTES = 2
_MAX_CHANNELS = 8
# Timestamps jitter, and obeying each would click. This is just less than one lost packet, in seconds.
_SLACK = Fraction(1, 50)


class Sound(NamedTuple):
    """One track as a file of 16-bit samples, the first of them at the video's first frame."""

    file: str
    rate: int
    channels: int
    language: str = "und"

    def offset(self, time: Fraction) -> int:
        return round(time * self.rate) * self.channels * _SAMPLE_BYTES


def decode_sound(
    source: Path | str, stretches: Sequence[Stretch], end: Fraction, folder: Path
) -> list[Sound]:
    """Every track up to the time `end`, with silence wherever it has a gap, starts late or ends early."""
    with open_container(source) as container, ExitStack() as stack:
        streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
        if len(streams) < len(container.streams.audio):
            warn(f"{source}: an audio track is left out, because FFmpeg has no decoder for it")
        tracks = {
            stream.index: _Track(
                stack.enter_context((folder / f"{stream.index}.pcm").open("wb")), stretches, end
            )
            for stream in streams
        }
        # Damage becomes silence; decoding the pictures has reported it.
        with suppress(av.FFmpegError):
            for packet in container.demux(tuple(streams)) if streams else ():
                with suppress(av.FFmpegError):
                    for frame in packet.decode():
                        tracks[packet.stream_index].add(frame)
                if all(track.is_done for track in tracks.values()):
                    break
        sounds = [tracks[stream.index].finish(stream.metadata) for stream in streams]
        return [sound for sound in sounds if sound]


class _Track:
    def __init__(self, file: BinaryIO, stretches: Sequence[Stretch], end: Fraction) -> None:
        self._file = file
        self._stretches = list(stretches) or [Stretch(Fraction(0), Fraction(0))]
        self._end = end
        self._sound: Sound | None = None
        self._resampler: tuple[object, av.AudioResampler] | None = None
        self._layout: av.AudioLayout | str | None = None
        self._stamp: Fraction | None = None
        self._time = Fraction(0)
        self.is_done = False

    def add(self, frame: AudioFrame) -> None:
        self._sound = self._sound or Sound(Path(self._file.name).name, frame.rate, frame.layout.nb_channels)
        if frame.pts is not None and frame.time_base:
            self._follow(frame.pts * frame.time_base)
        for part in self._resampled(frame, self._sound):
            self._write(memoryview(part.planes[0]), part.samples, self._sound)

    def _follow(self, stamp: Fraction) -> None:
        """Where timestamps restart, the sound goes on to the same stretch as the pictures did."""
        is_first = self._stamp is None
        if self._stamp is not None and self._stamp - stamp > MIN_RESTART and len(self._stretches) > 1:
            del self._stretches[0]
        self._stamp = stamp
        time = stamp + self._stretches[0].shift
        if is_first or abs(time - self._time) > _SLACK:
            self._time = time

    def _resampled(self, frame: AudioFrame, sound: Sound) -> list[AudioFrame]:
        """A broadcast may change its channels or rate in mid-stream; the track keeps its first."""
        kind = frame.format.name, frame.layout.name, frame.rate
        if self._resampler is None or self._resampler[0] != kind:
            # ffmpeg will assume the usual layout. Channels that go into pairs must not be mixed to fit one.
            self._layout = self._layout or (
                frame.layout if sound.channels > _MAX_CHANNELS else f"{sound.channels}c"
            )
            self._resampler = kind, av.AudioResampler("s16", self._layout, sound.rate)
        frame.pts = None
        return self._resampler[1].resample(frame)

    def _write(self, data: memoryview, samples: int, sound: Sound) -> None:
        start, self._time = self._time, self._time + Fraction(samples, sound.rate)
        first = sound.offset(start)
        skipped = max(0, sound.offset(self._stretches[0].start_time) - first)
        if start < self._end and (kept := data[skipped : samples * sound.channels * _SAMPLE_BYTES]):
            self._file.seek(first + skipped)
            self._file.write(kept)
        # One wild timestamp must not end the track, so only a frame that runs over the end does.
        self.is_done |= start < self._end <= self._time and len(self._stretches) == 1

    def finish(self, metadata: dict[str, str]) -> Sound | None:
        if self._sound is None:
            return None
        self._file.truncate(self._sound.offset(self._end + 1))
        return self._sound._replace(language=metadata.get("language", "und"))


def sound_tracks(shot: Shot, sounds: Sequence[Sound]) -> Iterator[tuple[Any, str]]:
    """A clip's tracks for an ffmpeg command, each with its language."""
    for sound in sounds:
        part = ffmpeg.input(
            sound.file,
            format="s16le",
            ar=sound.rate,
            ac=sound.channels,
            skip_initial_bytes=sound.offset(shot.start_time),
            t=f"{max(float(shot.duration), 0.001):.6f}",
        )
        yield from ((track, sound.language) for track in _encodable(part.audio, sound.channels))


def _encodable(track: Any, channels: int) -> list[Any]:
    """More channels than AAC holds, as broadcast masters have, become a track for each pair."""
    if channels <= _MAX_CHANNELS:
        return [track]
    pairs = [range(channels)[first : first + 2] for first in range(0, channels, 2)]
    return [
        track.filter("channelmap", "|".join(map(str, pair)), "stereo" if len(pair) == 2 else "mono")
        for pair in pairs
    ]

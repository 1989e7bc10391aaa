"""What a timeline needs to know of a local file, found without decoding it where that can be trusted."""

from collections import deque
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sbdkit.core.media import Size, Timeline
from sbdkit.video.container import as_fraction, open_container
from sbdkit.video.decoder import VideoReader
from sbdkit.video.demuxer import Demuxer


class Sound(NamedTuple):
    channels: int
    sample_rate: int


class Probe(NamedTuple):
    rate: Fraction
    timecode: str | None
    timeline: Timeline


def sounds_of(path: Path) -> list[Sound]:
    with open_container(path) as container:
        codecs = (stream.codec_context for stream in container.streams.audio)
        return [Sound(each.channels, each.sample_rate) for each in codecs if each and each.channels]


def probe(path: Path, rate: Fraction | None = None) -> Probe:
    """`rate` is for a source without timestamps. Only a video whose frames are uneven is decoded."""
    with VideoReader(path, rate=rate) as reader:
        if frames := reader.expected_frames if path.is_dir() else _even_frames(path, reader.rate):
            return Probe(reader.rate, reader.timecode, Timeline(np.arange(frames + 1), 1 / reader.rate))
        deque(reader.batches(Size(8, 8)), maxlen=0)
        return Probe(reader.rate, reader.timecode, reader.timeline())


def _even_frames(path: Path, rate: Fraction) -> int | None:
    """The number of frames, if each is shown when the rate says."""
    with Demuxer(path) as demuxer:
        stream = demuxer.stream
        ticks = 1 / (rate * (as_fraction(stream.time_base) or 1))
        stated = (stream.duration or 0) / ticks
        if stated and (stated == stream.frames or demuxer.container.format.name == "mxf"):
            return round(stated)
        stamps = [packet.pts for packet in demuxer.packets() if packet.size and not packet.is_discard]
    if None in stamps:  # program streams and raw ones stamp only some frames, and have one rate
        return len(stamps)
    places = np.sort(np.array(stamps, np.float64)) / float(ticks)
    return len(stamps) if np.all(np.abs(places - places[:1] - np.arange(len(stamps))) < 0.5) else None

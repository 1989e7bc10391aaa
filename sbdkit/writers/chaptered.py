"""A copy of a video, packet for packet, with a chapter at each shot."""

from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from sbdkit.core.errors import InputError, warn
from sbdkit.core.progress import heartbeat
from sbdkit.core.results import Detection
from sbdkit.video.container import as_fraction, open_container
from sbdkit.writers.chapters import chapter_times

_MUXERS = {".mkv": "matroska", ".mp4": "mp4", ".mov": "mov"}
_OPENING_PACKETS = 200  # among which each stream's earliest is looked for


def write_chaptered(detection: Detection, file: Path, suffix: str) -> None:
    location = detection.source
    if isinstance(location, Path) and not location.is_file():
        raise InputError(location, "only a video file can be copied with chapters")
    try:
        with open_container(location) as source, av.open(f"file:{file}", "w", _MUXERS[suffix]) as copy:
            _copy(source, copy, detection, suffix)
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError):
            raise
        is_refused = isinstance(error, av.FFmpegError)  # the muxer says no more than "Invalid argument"
        cause = "its codecs do not fit, or its timestamps are missing or go back" if is_refused else error
        raise InputError(location, f"it cannot be copied into {suffix}: {cause}") from None


def _copy(source: InputContainer, copy: OutputContainer, detection: Detection, suffix: str) -> None:
    streams = _add_streams(source, copy, detection, suffix)
    copy.metadata.update(source.metadata | ({"timecode": detection.timecode} if detection.timecode else {}))
    packets = (each for each in source.demux() if each.size and each.stream_index in streams)
    opening = list(islice(packets, _OPENING_PACKETS))
    first = detection.timeline.first_timestamp
    origin = first - detection.timeline.offset
    if suffix == ".mkv":  # it has no time before zero, and would move the pictures but not the chapters
        if any(each.is_discard and each.stream_index == detection.stream_index for each in opening):
            raise ValueError("the frames that its edit list hides would be shown; use .mp4 or .mov")
        origin = min([origin, *(each.pts * _time_base(each) for each in opening if each.pts is not None)])
    chapters = list(chapter_times(detection, first - origin))
    copy.set_chapters(
        [
            {
                "id": id,
                "start": start,
                "end": end,
                "time_base": Fraction(1, 1000),
                "metadata": {"title": title},
            }
            for id, (title, start, end) in enumerate(chapters, 1)
        ]
    )
    shifts = {index: round(origin / _time_base(source.streams[index])) for index in streams}
    for packet in chain(opening, packets):
        heartbeat()
        index = packet.stream_index
        packet.pts, packet.dts = (
            None if each is None else each - shifts[index] for each in (packet.pts, packet.dts)
        )
        packet.stream = streams[index]
        copy.mux(packet)


def _time_base(owner: Any) -> Fraction:
    return as_fraction(owner.time_base) or Fraction(1)


def _add_streams(
    source: InputContainer, copy: OutputContainer, detection: Detection, suffix: str
) -> dict[int, Any]:
    streams = {}
    for stream in source.streams:
        if stream.type == "data" or (stream.type == "attachment" and suffix != ".mkv"):
            # Timecode is written anew, and so is the track of titles that holds an MP4's chapters.
            if stream.type != "data" or not ("timecode" in stream.metadata or stream.name == "bin_data"):
                warn(f"{detection.source}: its {stream.type} stream {stream.index} is not in the copy")
            continue
        added = streams[stream.index] = copy.add_stream_from_template(stream, opaque=True)
        added.metadata.update(stream.metadata)
        added.disposition = stream.disposition
    return streams

"""Giving each clip the subtitles that show during it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from sbdkit.core.errors import warn
from sbdkit.core.shots import Shot
from sbdkit.video.container import open_container

_STYLE = re.compile(r"\\([biu])([01])(?!\d)")
_OVERRIDES = re.compile(r"\{(\\[^{}]*)\}")
_ASS_FIELDS = 8  # before the text


class Subtitles(NamedTuple):
    """One track of one clip, as a SubRip file."""

    file: str
    language: str


def write_subtitles(
    source: Path | str, shift: Fraction, shots: Sequence[Shot], folder: Path
) -> list[list[Subtitles]]:
    """For each shot, the tracks with something to show. `shift` leads from a timestamp to its time."""
    starts, ends = [shot.start_time for shot in shots], [shot.end_time for shot in shots]
    cues: dict[tuple[int, int], list[str]] = {}
    with open_container(source) as container:
        tracks = container.streams.subtitles
        streams = [each for each in tracks if each.codec_context and each.codec_context.codec.text_sub]
        if len(streams) < len(tracks):
            warn(f"{source}: subtitles that are not plain text are left out of its clips")
        languages = {stream.index: stream.language or "und" for stream in streams}
        with suppress(av.FFmpegError):  # decoding the pictures has reported any damage
            for packet in container.demux(tuple(streams)) if streams else ():
                if packet.pts is None or not packet.duration or not (text := _text(packet)):
                    continue
                tick = Fraction(packet.time_base.num, packet.time_base.den)
                start, end = packet.pts * tick + shift, (packet.pts + packet.duration) * tick + shift
                for at in range(bisect_right(ends, start), bisect_left(starts, end)):
                    span = (
                        _clock(time - starts[at]) for time in (max(start, starts[at]), min(end, ends[at]))
                    )
                    cues.setdefault((at, packet.stream_index), []).append(f"{' --> '.join(span)}\n{text}\n\n")
    written: list[list[Subtitles]] = [[] for _ in shots]
    for (at, track), listed in sorted(cues.items()):
        name = f"{at}.{track}.srt"
        (folder / name).write_text("".join(f"{n}\n{cue}" for n, cue in enumerate(listed, 1)), "utf-8")
        written[at].append(Subtitles(name, languages[track]))
    return written


def _text(packet: Any) -> str:
    """FFmpeg decodes every kind of text to ASS. Of its styles, bold, italics and underlining stay."""

    def tags(overrides: re.Match[str]) -> str:
        return "".join(f"<{'/' * (on == '0')}{tag}>" for tag, on in _STYLE.findall(overrides[1]))

    try:
        events = [each.ass.decode(errors="replace") for each in packet.decode()]
    except av.FFmpegError:
        return ""
    text = _OVERRIDES.sub(tags, r"\N".join(event.split(",", _ASS_FIELDS)[-1] for event in events))
    return "\n".join(filter(str.strip, re.split(r"\\[Nn]|[\r\n]", text.replace(r"\h", " "))))


def _clock(time: Fraction) -> str:
    seconds, milliseconds = divmod(round(1000 * time), 1000)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d},{milliseconds:03d}"

"""A video's shots as an editor's sequence, and that as a CMX 3600 EDL, Final Cut Pro 7 XML and FCPXML."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import jinja2

from sbdkit.core.media import Size
from sbdkit.core.results import Detection
from sbdkit.core.timecode import NTSC, Timecode
from sbdkit.core.wording import one_line
from sbdkit.video.probing import Sound, probe, sounds_of
from sbdkit.writers.common import file_name, source_timecode

MAX_EDL_EVENTS = 999
_MAX_EDL_TITLE = 70


class Marker(NamedTuple):
    """The blended frames of a gradual. Its name has its length too, since not every editor keeps that."""

    kind: str
    frames: range

    @property
    def name(self) -> str:
        return f"{self.kind}, {len(self.frames)} frame{'s' * (len(self.frames) > 1)}"


class Clip(NamedTuple):
    name: str
    frames: range
    markers: list[Marker]  # that start in it


@dataclass(frozen=True, slots=True)
class Sequence:
    """Frames are those of `grid`, counted from the video's first."""

    name: str
    file_name: str
    url: str
    size: Size
    source: Timecode
    grid: Timecode
    duration: Fraction  # of the file, of which the clips may be only a part
    sounds: list[Sound]
    clips: list[Clip]

    @classmethod
    def of(cls, detection: Detection, *, at_own_rate: bool = False) -> Self:
        source, path, timeline = source_timecode(detection), detection.path, detection.timeline
        grid = source if at_own_rate else source.for_editing()
        local = path if isinstance(path, Path) and (path.is_file() or path.is_dir()) else None
        whole = probe(local, source.rate).timeline if local and detection.reached_end is False else timeline
        return cls(
            one_line(detection.video),
            file_name(detection),
            path.absolute().as_uri() if isinstance(path, Path) else one_line(path or detection.video),
            detection.display_size,
            source,
            grid,
            max(whole.end, timeline.end, 1 / grid.rate),
            sounds_of(local) if local and local.is_file() else [],
            _clips(detection, grid.rate),
        )

    @property
    def frames(self) -> range:
        return range(self.clips[0].frames.start, self.clips[-1].frames.stop)

    @property
    def channels(self) -> int:
        return sum(sound.channels for sound in self.sounds)

    def label(self, frame: int) -> str:
        return self.grid.label(self.grid.start + frame)


def _clips(detection: Detection, rate: Fraction) -> list[Clip]:
    """Each end is rounded on its own from an exact time, so errors never add up."""

    def on_grid(start: int, stop: int) -> range:
        return range(*(round(detection.timeline.time(frame) * rate) for frame in (start, stop)))

    spans = [on_grid(shot.first_frame, shot.last_frame + 1) for shot in detection.shots]
    # A shot shorter than one frame of the grid vanishes, unless it is the only one.
    clips = [Clip(f"Shot {number}", span, []) for number, span in enumerate(spans, 1) if span]
    clips = clips or [Clip("Shot 1", range(spans[0].start, spans[0].start + 1), [])]
    for row in detection.transitions:
        blended = on_grid(max(row.pre_frame + 1, detection.first_frame), row.post_frame)
        if row.is_gradual and blended:
            holder = clips[bisect_right(clips, blended.start, key=lambda clip: clip.frames.start) - 1]
            holder.markers.append(Marker(row.kind.value, blended))
    return clips


def edl(detection: Detection) -> list[str]:
    """As many lists as it takes, since an event's number has three columns."""
    sequence = Sequence.of(detection)
    starts = range(0, len(sequence.clips), MAX_EDL_EVENTS)
    return ["".join(f"{line}\n" for line in _edl_lines(sequence, start)) for start in starts]


def _edl_lines(sequence: Sequence, start: int) -> Iterator[str]:
    yield f"TITLE: {sequence.name[:_MAX_EDL_TITLE]}"
    yield f"FCM: {'DROP FRAME' if sequence.grid.drop_frame else 'NON-DROP FRAME'}\n"
    tracks = ("V", "B", "AA/V")[min(sequence.channels, 2)]
    for number, clip in enumerate(sequence.clips[start : start + MAX_EDL_EVENTS], 1):
        times = f"{sequence.label(clip.frames.start)} {sequence.label(clip.frames.stop)}"
        yield f"{number:03d}  AX       {tracks:<5} C        {times} {times}"
        if sequence.channels > 2:  # the format ends at four
            yield "AUD  3    4" if sequence.channels > 3 else "AUD  3"
        # With a path too, as `* FROM CLIP:`, Premiere names every clip UNKNOWN.
        yield f"* FROM CLIP NAME:  {sequence.file_name}"
        for marker in clip.markers:
            yield f"* LOC: {sequence.label(marker.frames.start)} YELLOW  {marker.name}"
        if number == 1:  # the format states neither, so without this it could be read only with its video
            yield f"* MEDIA: {sequence.source.rate} FPS FROM {sequence.source.at(Fraction(0))}"


def final_cut_xml(detection: Detection) -> str:
    sequence = Sequence.of(detection)
    source = sequence.source
    # It has a track for each channel. Those of one stream form a group, which makes two a stereo pair.
    groups = [
        number if sound.channels == 2 else None
        for number, sound in enumerate(sequence.sounds, 1)
        for _ in range(sound.channels)
    ]
    tracks = [("video", 1, None), *(("audio", index, group) for index, group in enumerate(groups, 1))]
    media = source if source.rate in (source.base, source.base * NTSC) else sequence.grid
    return _rendered("xmeml.xml.j2", sequence=sequence, tracks=tracks, media=media)


def fcpxml(detection: Detection) -> str:
    return _rendered("fcpxml.xml.j2", sequence=Sequence.of(detection))


def _rendered(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sbdkit.writers"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values, rounded=round)

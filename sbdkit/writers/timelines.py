"""Editing timelines, written by OpenTimelineIO and its adapters."""

import copy
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree

from opentimelineio import adapters, opentime, schema

from sbdkit.core.errors import warn
from sbdkit.core.results import Detection
from sbdkit.core.wording import one_line
from sbdkit.video.container import open_container
from sbdkit.writers.common import file_name

_EVENTS_AT_ONCE = 100  # the EDL adapter's time grows with the square of a track's length
_NTSC = Fraction(1000, 1001)
_TIMECODE_RATES = [
    *map(Fraction, (30, 25, 24, 60, 50, 48)),
    *(rate * _NTSC for rate in (30, 24, 60, 48)),
]


@dataclass(frozen=True, slots=True)
class _Grid:
    """The evenly spaced frames that an editor counts in."""

    rate: Fraction
    start: int  # the video's first frame, by its embedded timecode
    drop_frame: bool

    @classmethod
    def of(cls, detection: Detection, rate: Fraction) -> Self:
        timecode = detection.timecode or "00:00:00:00"
        counted_at = _timecode_rate(_rate(detection))
        try:
            start = opentime.from_timecode(timecode, float(counted_at))
        except ValueError:
            warn(f"{file_name(detection)}: its timecode '{one_line(timecode)}' does not fit its frame rate")
            return cls(rate, 0, False)
        return cls(rate, round(start.value * rate / counted_at), ";" in timecode)

    def time(self, frames: int) -> Any:
        return opentime.RationalTime(frames, float(self.rate))

    def span(self, frames: range) -> Any:
        return opentime.TimeRange(self.time(frames.start), self.time(len(frames)))

    def frames(self, start: Fraction, end: Fraction) -> range:
        """Each end is rounded on its own from an exact time, so errors never add up."""
        return range(self.start + round(start * self.rate), self.start + round(end * self.rate))


def _rate(detection: Detection) -> Fraction:
    return detection.rate or detection.timeline.usual_rate


def _timecode_rate(rate: Fraction) -> Fraction:
    """Timecode has only a few rates: take the nearest multiple or divisor of the video's, as 30 for 15."""

    def misfit(candidate: Fraction) -> tuple[Fraction, Fraction]:
        ratio = max(candidate / rate, rate / candidate)
        return abs(ratio / round(ratio) - 1), ratio

    return min(_TIMECODE_RATES, key=misfit)


def otio(detection: Detection) -> str:
    grid = _Grid.of(detection, _rate(detection))
    return adapters.write_to_string(_timeline(detection, grid, _spans(detection, grid)), "otio_json")


def final_cut_xml(detection: Detection) -> str:
    grid = _Grid.of(detection, _timecode_rate(_rate(detection)))
    spans = _spans(detection, grid)
    # The adapter's time grows with the square of the clips, so it writes one, which is then divided.
    timeline = _timeline(detection, grid, [range(spans[0].start, spans[-1].stop)])
    timecode = {"timecode": {"displayformat": "DF" if grid.drop_frame else "NDF"}}
    picture = {"samplecharacteristics": detection.display_size._asdict()}
    timeline.metadata["fcp_xml"] = timecode | {"media": {"video": {"format": picture}}}
    for clip in timeline.find_clips():
        clip.media_reference.metadata["fcp_xml"] = timecode
    root = ElementTree.fromstring(adapters.write_to_string(timeline, "fcp_xml"))
    ids = count(1)
    for track in root.iter("track"):
        (whole,) = track
        track[:] = [_part_of(whole, spans, index, next(ids)) for index in range(len(spans))]
    ElementTree.indent(root, "    ")
    return f'<?xml version="1.0" ?>\n{ElementTree.tostring(root, "unicode")}\n'


def _part_of(whole: ElementTree.Element, spans: list[range], index: int, number: int) -> ElementTree.Element:
    item, span, origin = copy.deepcopy(whole), spans[index], spans[0].start
    item.set("id", f"clipitem-{number}")
    shifts = {"start": span.start - origin, "end": span.stop - spans[-1].stop}
    shifts |= {"in": shifts["start"], "out": shifts["end"], "duration": shifts["end"] - shifts["start"]}
    for field in item:
        if field.tag in shifts:
            field.text = str(int(field.text or 0) + shifts[field.tag])
        elif field.tag == "name":
            field.text = f"Shot {index + 1}"
        elif field.tag == "file" and index:  # only its first use describes it
            del field[:]
            field.text = None
    return item


def edl(detection: Detection) -> str:
    grid = _Grid.of(detection, _timecode_rate(_rate(detection)))
    spans = _spans(detection, grid)
    # The adapter drops frames at every NTSC rate; the whole rate labels the same frames without drops.
    labels = grid if grid.drop_frame else replace(grid, rate=Fraction(round(grid.rate)))
    events = "".join(
        _edl_events(detection, labels, spans[first : first + _EVENTS_AT_ONCE])
        for first in range(0, len(spans), _EVENTS_AT_ONCE)
    )
    numbers = count(1)
    events = re.sub(r"(?m)^\d+", lambda _: f"{next(numbers):03d}", events)
    mode = "DROP FRAME" if grid.drop_frame else "NON-DROP FRAME"
    return f"TITLE: {one_line(detection.video)}\nFCM: {mode}\n\n{events}"


def _edl_events(detection: Detection, grid: _Grid, spans: list[range]) -> str:
    track = schema.Track()
    track.append(schema.Gap(duration=grid.time(spans[0].start)))  # the adapter ignores a timeline's start
    for span in spans:
        clip = schema.Clip(file_name(detection), _media(detection, grid, span), grid.span(span))
        clip.metadata["cmx_3600"] = {"reel": "AX"}
        track.append(clip)
    return adapters.write_to_string(schema.Timeline(tracks=[track]), "cmx_3600", rate=float(grid.rate))


def _spans(detection: Detection, grid: _Grid) -> list[range]:
    """A shot shorter than one frame of the grid vanishes, unless it is the only one."""
    spans = [grid.frames(shot.start_time, shot.end_time) for shot in detection.shots]
    return [span for span in spans if span] or [range(spans[0].start, spans[0].start + 1)]


def _timeline(detection: Detection, grid: _Grid, spans: list[range]) -> Any:
    whole = range(grid.start, spans[-1].stop)
    timeline = schema.Timeline(one_line(detection.video), global_start_time=grid.time(spans[0].start))
    for kind in ["Video", "Audio"] if _has_audio(detection) else ["Video"]:
        track = schema.Track(kind, kind=kind)
        for number, span in enumerate(spans, 1):
            clip = schema.Clip(f"Shot {number}", _media(detection, grid, whole), grid.span(span))
            if kind == "Audio":
                clip.metadata["fcp_xml"] = {"sourcetrack": {"mediatype": "audio", "trackindex": "1"}}
            track.append(clip)
        timeline.tracks.append(track)
    return timeline


def _media(detection: Detection, grid: _Grid, available: range) -> Any:
    path = detection.path
    url = path.absolute().as_uri() if isinstance(path, Path) else one_line(path or detection.video)
    media = schema.ExternalReference(url, grid.span(available))
    media.name = file_name(detection)
    return media


def _has_audio(detection: Detection) -> bool:
    if not isinstance(detection.path, Path) or not detection.path.is_file():
        return False
    with open_container(detection.path) as container:
        return bool(container.streams.audio)

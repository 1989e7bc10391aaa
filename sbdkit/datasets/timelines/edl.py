"""CMX 3600 edit decision lists. They state no frame rate, so they are counted at their video's."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, takewhile
from pathlib import Path

from sbdkit.core.errors import InputError
from sbdkit.core.timecode import LABEL, Timecode
from sbdkit.core.transitions import Kind
from sbdkit.datasets.text import read_text, shown
from sbdkit.datasets.timelines import later_part
from sbdkit.datasets.timelines.conforming import find_film, find_video, name_of, probed
from sbdkit.datasets.timelines.edits import (
    Edit,
    Item,
    Media,
    Span,
    Track,
    check_size,
    flattened,
    kind_of_effect,
)

_TIME = r"\s+(\d\d[:;]\d\d[:;]\d\d[:;.,]\d{2,3})"
_EVENT = re.compile(
    rf"(?i)(\d+)\s+(.+?)\s+(\S+)\s+(C|D|W\d*|K ?[BO]?)(?:\s+\(F\))?(?:\s+(\d{{1,6}}))?{_TIME * 4}"
)
_NOTE = re.compile(
    r"(?i)[*\s]*(TITLE|FCM|FROM CLIP NAME|TO CLIP NAME|SOURCE FILE|FROM CLIP|FROM FILE|LOC|MEDIA)\s*:\s*(.*)"
)
_EFFECT = re.compile(r"(?i)[*\s]*EFFECTS? NAME(?: IS|:)\s*(.*)")
_MEDIA = re.compile(r"(?i)([1-9]\d{0,9}(?:/[1-9]\d{0,9})?) FPS FROM (\S+)")
_OUR_CLIP = re.compile(r"(?i)shot \d+")
_MAX_LINE = 2000


@dataclass
class _Event:
    file: Path
    line: int
    number: int
    reel: str
    is_picture: bool
    effect: str
    blended: int
    times: tuple[str, ...]  # source in and out, record in and out
    drop_frame: bool  # of its source
    name: str = ""
    url: str = ""
    effect_name: str = ""
    is_retimed: bool = False


class _List:
    def __init__(self) -> None:
        self.events: list[_Event] = []
        self.markers: list[str] = []
        self.title = self.media = ""
        self.drop_frame = self._source_drops = False

    def read(self, file: Path) -> None:
        for number, whole in enumerate(read_text(file).split("\n"), 1):
            line = whole[:_MAX_LINE].strip()
            if parts := _EVENT.fullmatch(" ".join(line.split())):
                tracks, effect = parts[3].upper(), parts[4].upper().replace(" ", "")
                is_picture = ("V" in tracks or tracks == "B") and effect not in (
                    "K",
                    "KO",
                )  # keys lie over it
                facts = (is_picture, effect[0], int(parts[5] or 0), parts.groups()[5:], self._source_drops)
                self.events.append(_Event(file, number, int(parts[1]), parts[2], *facts))
            elif line[:1].isdigit() and (self.events or LABEL.search(line)):
                raise InputError(file, f"not an event of an EDL: {shown(line)}", number)
            elif note := _NOTE.fullmatch(line):
                self._note(note[1].upper(), note[2])
            elif self.events and (named := _EFFECT.fullmatch(line)):
                self.events[-1].effect_name = named[1]
            elif line.upper().startswith("M2 "):
                for event in self._latest():
                    event.is_retimed |= line[2:].strip().startswith(event.reel)

    def _latest(self) -> list[_Event]:
        """A transition is two lines of one number: the outgoing clip and the incoming."""
        return [each for each in self.events[-2:] if each.number == self.events[-1].number]

    def _note(self, key: str, text: str) -> None:
        if key == "TITLE":
            self.title = self.title or text
        elif key == "FCM":
            self._source_drops = text.upper().startswith("DROP")
            self.drop_frame = self.drop_frame if self.events else self._source_drops
        elif key == "LOC":
            self.markers.append(text)
        elif key == "MEDIA":
            self.media = text
        elif latest := self._latest():
            if key in ("SOURCE FILE", "FROM CLIP", "FROM FILE"):
                latest[-1].url = text
            else:
                latest[0 if key == "FROM CLIP NAME" else -1].name = text

    def media_of(self, event: _Event, name: str) -> Media:
        if Media(event.reel).is_black:
            return Media("black")
        # One of our timelines, saved again by an editor.
        if _OUR_CLIP.fullmatch(event.name) and not event.url:
            return Media(self.title or name)
        return Media.at(event.url, event.name or ("" if event.reel.upper() == "AX" else event.reel))


def read(path: Path) -> list[Edit]:
    first = re.sub(r"\.part\d+$", "", path.stem)
    if first != path.stem and path.with_stem(first).exists():
        return []  # it is read with the first part
    listed, name = _List(), name_of(path)
    for part in (path, *takewhile(Path.exists, (later_part(path, number) for number in count(2)))):
        listed.read(part)
    if not (events := [each for each in listed.events if each.is_picture]):
        raise InputError(path, "it has no event with a picture")
    media = [listed.media_of(event, name) for event in events]
    sources = {each.name: each for each in media if not each.is_black}
    only = next(iter(sources.values())) if len(sources) == 1 else Media("")
    file = (only.name and find_video(path, only.name, only.url)) or find_film(path, (name, listed.title))
    if known := probed(file):
        rate, label = known.rate, known.timecode
    elif stated := _MEDIA.fullmatch(listed.media):
        rate, label = Fraction(stated[1]), stated[2]
    else:
        advice = f"put it beside it as {name}.mp4 or the like, or name it with --run or --videos"
        raise InputError(path, f"an EDL states no frame rate, and its video was not found: {advice}")
    own = Timecode(rate)
    with suppress(ValueError):
        own = Timecode.of(label, rate)
    return [
        _edit(listed, events, [each._replace(rate=rate) for each in media], own, known and known.timeline.end)
    ]


def _edit(
    listed: _List, events: list[_Event], media: list[Media], own: Timecode, duration: Fraction | None
) -> Edit:
    grid = own.for_editing()
    rate = grid.rate

    def counting(label: str, drop_frame: bool) -> Timecode:
        return grid._replace(drop_frame=(drop_frame or label[8:9] != ":") and grid.base % 30 == 0)

    records = counting(events[0].times[2], listed.drop_frame)

    def record(event: _Event, which: int) -> int:
        try:
            return records.count(event.times[which])
        except ValueError as error:
            raise InputError(event.file, f"the timecode {event.times[which]}: {error}", event.line) from error

    def since(origin: int, frame: int) -> Fraction:
        """Timecode starts again at midnight."""
        return ((frame - origin + records.day // 4) % records.day - records.day // 4) / rate

    origin = record(listed.events[0], 2)
    origin += int(min(since(origin, record(each, 2)) for each in listed.events) * rate)
    last = origin + int(max(since(origin, record(each, 3)) for each in listed.events) * rate)
    # The film starts at its own timecode; or else with the first event, or in black at the hour before.
    start = grid.start
    is_anchored = bool(
        start and duration and since(start, origin) >= 0 and since(start, last) <= duration + 1
    )
    if not is_anchored:
        starts = (origin, origin - origin % (records.day // 24)) if duration else (origin,)
        start = min(starts, key=lambda each: abs(since(each, last) - (duration or 0)))
    sources: list[int | None] = []
    for event in events:
        try:
            sources.append(counting(event.times[0], event.drop_frame).count(event.times[0]))
        except ValueError:  # a reel of another rate
            sources.append(None)
    # Some tools count a source from zero, whatever its timecode, and some give it that of the sequence.
    used = [each for each, what in zip(sources, media, strict=True) if each is not None and not what.is_black]
    limit = duration or records.day
    zeros = (zero for zero in (grid.start, 0, start) if all(0 <= since(zero, each) <= limit for each in used))
    zero = next(zeros, grid.start)
    track = Track()
    for event, what, source in zip(events, media, sources, strict=True):
        at, end = (since(start, record(event, which)) for which in (2, 3))
        if end < at:
            raise InputError(event.file, "the event ends before it starts", event.line)
        is_plain = source is not None and not event.is_retimed
        track.add(Item(at, end, what, ((source or 0) - zero) % records.day / rate if is_plain else None))
        if event.effect in "DW" and event.blended:
            kind = Kind.WIPE if event.effect == "W" else kind_of_effect(event.effect_name)
            track.blends.append(Span(at, at + event.blended / rate, kind))
    check_size(track)
    for marker in listed.markers:
        with suppress(ValueError):  # not one of ours
            label, _, text = marker.split(maxsplit=2)
            track.mark(text, since(start, records.count(label)), Fraction(0), rate)
    return Edit(listed.title, rate, flattened([track]), since(start, last), is_anchored)

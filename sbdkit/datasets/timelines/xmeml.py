"""Final Cut Pro 7 XML, which Premiere Pro and DaVinci Resolve write too."""

from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element

from sbdkit.core.timecode import NTSC
from sbdkit.datasets.timelines.edits import (
    Edit,
    Item,
    Media,
    Span,
    Track,
    check_depth,
    flattened,
    kind_of_effect,
    parse_xml,
)

_CLIPS = ("clipitem", "generatoritem")


def read(path: Path) -> list[Edit]:
    root = parse_xml(path)
    document = _Document(root)
    nested = {document.whole(each) for clip in root.iter("clipitem") for each in clip.findall("sequence")}
    edits = []
    for sequence in root.iter("sequence"):
        if sequence not in nested and sequence.find("media") is not None:
            rate = _rate(sequence, Fraction(0))
            if not rate:
                raise ValueError("a sequence has no frame rate")
            end = _number(sequence, "duration", 0) / rate
            edits.append(Edit(_text(sequence, "name"), rate, document.picture(sequence, rate, 0), end))
    if not edits:
        raise ValueError("it has no sequence")
    return edits


def _text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def _number(element: Element, tag: str, default: int | None = None) -> int:
    if not (text := _text(element, tag)) and default is None:
        raise ValueError(f"a <{element.tag}> has no <{tag}>")
    return round(float(text or default or 0))


def _rate(element: Element, inherited: Fraction) -> Fraction:
    if not (base := _number(element, "rate/timebase", 0)):
        return inherited
    return base * NTSC if _text(element, "rate/ntsc").upper() == "TRUE" else Fraction(base)


def _is_on(element: Element) -> bool:
    return _text(element, "enabled").upper() != "FALSE"


def _setting(clip: Element, effect: str, parameter: str, default: float) -> float:
    """Of one of the effects that every clip has. Keyframes count as a change."""
    for each in filter(_is_on, clip.findall("filter")):
        found = each.find(f"effect[effectid='{effect}']/parameter[parameterid='{parameter}']")
        if found is not None:
            values = [float(value.text or default) for value in found.findall("keyframe/value")]
            return max(values or [float(_text(found, "value") or default)])
    return default


class _Document:
    def __init__(self, root: Element) -> None:
        # A file or sequence is described at one use, and named by its id at the others.
        described = (each for each in root.iter() if each.tag in ("file", "sequence") and len(each))
        self._by_id = {(each.tag, each.get("id")): each for each in described if each.get("id")}
        self._pictures: dict[Element, Track] = {}
        self._media: dict[Element, Media] = {}

    def whole(self, element: Element) -> Element:
        return element if len(element) else self._by_id.get((element.tag, element.get("id")), element)

    def picture(self, sequence: Element, rate: Fraction, depth: int) -> Track:
        check_depth(depth)
        if sequence not in self._pictures:
            tracks = filter(_is_on, sequence.findall("media/video/track"))
            picture = flattened([self._track(each, rate, depth) for each in tracks])
            for marker in sequence.findall("marker"):
                _mark(picture, marker, rate, Fraction(0))
            self._pictures[sequence] = picture
        return self._pictures[sequence]

    def _track(self, element: Element, rate: Fraction, depth: int) -> Track:
        track, parts = Track(), [each for each in element if each.tag in (*_CLIPS, "transitionitem")]
        for index, part in enumerate(parts):
            start, end = (_number(part, side) for side in ("start", "end"))
            if part.tag not in _CLIPS:
                kind = kind_of_effect(
                    f"{_text(part, 'effect/name')} {_text(part, 'effect/effectcategory')}".strip()
                )
                track.blends.append(Span(start / rate, end / rate, kind))
            elif _is_on(part):
                # An end that lies in a transition is -1, and the clip lasts through all of that.
                start = start if start >= 0 else _number(parts[max(0, index - 1)], "start")
                end = end if end >= 0 else _number(parts[index + 1], "end")
                self._add(track, part, start / rate, end / rate, _rate(part, rate), depth)
        return track

    def _add(
        self, track: Track, clip: Element, start: Fraction, end: Fraction, rate: Fraction, depth: int
    ) -> None:
        source, file, nested = _number(clip, "in", 0) / rate, clip.find("file"), clip.find("sequence")
        media = Media(_text(clip, "name")) if file is None else self._media_of(self.whole(file), rate)
        inner = None
        if nested is not None:
            nested = self.whole(nested)
            inner = self.picture(nested, _rate(nested, rate), depth + 1)
        is_generated = clip.tag == "generatoritem" or (
            file is not None and not media.url and "." not in media.name
        )
        is_overlay = not media.is_black and (
            is_generated
            or (_text(clip, "alphatype") in ("straight", "white", "black") and inner is None)
            or _text(clip, "compositemode") not in ("", "normal")
            or _setting(clip, "opacity", "opacity", 100) < 100
        )
        is_retimed = _setting(clip, "timeremap", "speed", 100) != 100
        track.add(Item(start, end, media, None if is_retimed else source, is_overlay), inner)
        for marker in clip.findall("marker"):  # Premiere repeats all of a file's markers in each of its clips
            if 0 <= _number(marker, "in", 0) / rate - source < end - start:
                _mark(track, marker, rate, start - source)

    def _media_of(self, file: Element, rate: Fraction) -> Media:
        if file not in self._media:
            rate = _rate(file, rate)
            name, duration = _text(file, "name") or file.get("id", ""), _number(file, "duration", 0) / rate
            self._media[file] = Media.at(
                _text(file, "pathurl"), name, rate, duration if duration > 0 else None
            )
        return self._media[file]


def _mark(track: Track, marker: Element, rate: Fraction, shift: Fraction) -> None:
    start, end = _number(marker, "in", 0), _number(marker, "out", -1)
    track.mark(_text(marker, "name"), start / rate + shift, max(0, end - start) / rate, rate)

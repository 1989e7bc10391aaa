"""Final Cut Pro's FCPXML. Every clip has a timeline of its own, on which others lie in lanes."""

import re
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element

from sbdkit.datasets.text import shown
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

_TIME = re.compile(r"(-?[0-9]{1,20}(?:/[0-9]{1,20}|\.[0-9]{1,20})?)s")
_CONTAINERS = ("clip", "sync-clip")
_STORY = (
    *_CONTAINERS,
    "asset-clip",
    "video",
    "title",
    "ref-clip",
    "mc-clip",
    "audition",
    "gap",
    "spine",
    "audio",
)
_Lanes = defaultdict[int, Track]


def read(path: Path) -> list[Edit]:
    root = parse_xml(path)
    document, edits = _Document(root), []
    for project in root.iter("project"):
        for sequence in project.findall("sequence"):
            if not (rate := document.rate(sequence)):
                raise ValueError("a sequence has no frame rate")
            origin, spine = _time(sequence, "tcStart"), sequence.findall("spine/*")
            # Some tools count offsets from zero, whatever the sequence's timecode.
            origin = origin if not spine or _time(spine[0], "offset") >= origin else Fraction(0)
            picture = document.picture(sequence, -origin, rate, 0)
            edits.append(Edit(project.get("name", ""), rate, picture, _time(sequence, "duration")))
    if not edits:
        raise ValueError("it has no project")
    return edits


def _time(element: Element, name: str, default: Fraction = Fraction(0)) -> Fraction:
    if (text := element.get(name)) is None:
        return default
    if not (number := _TIME.fullmatch(text.strip())):
        raise ValueError(f"the {name} of a <{element.tag}> is {shown(text)}, which is no time")
    return Fraction(number[1])


class _Document:
    def __init__(self, root: Element) -> None:
        self._resources = {each.get("id"): each for each in root.findall(".//resources/*")}
        self._pictures: dict[Element, Track] = {}

    def _resource(self, id: str | None) -> Element:
        if id not in self._resources:
            raise ValueError(f"it lacks the resource {shown(id)}")
        return self._resources[id]

    def rate(self, element: Element) -> Fraction | None:
        frame = _time(self._resource(element.get("format")), "frameDuration") if element.get("format") else 0
        return 1 / Fraction(frame) if frame else None

    def picture(
        self, parent: Element, shift: Fraction, rate: Fraction, depth: int, inside: bool = False
    ) -> Track:
        """What a sequence or an angle shows. With `inside`, what a clip holds, without what hangs on it."""
        if parent not in self._pictures:
            lanes: _Lanes = defaultdict(Track)
            children = [each for each in parent if not (inside and each.get("lane", "0") != "0")]
            self._place(children, lanes, 0, shift, rate, depth)
            self._pictures[parent] = flattened([lanes[lane] for lane in sorted(lanes)])
        return self._pictures[parent]

    def _place(
        self, children: list[Element], lanes: _Lanes, lane: int, shift: Fraction, rate: Fraction, depth: int
    ) -> None:
        """`shift` leads from the times of these elements' parent to those of `lanes`."""
        check_depth(depth)
        reached = Fraction(0)
        for child in children:
            if child.tag == "transition":
                start = _time(child, "offset") + shift
                kind = kind_of_effect(child.get("name", ""))
                lanes[lane].blends.append(Span(start, start + _time(child, "duration"), kind))
            elif child.tag in _STORY:
                own = lane + int(child.get("lane", "0"))
                offset = _time(child, "offset", reached if own == lane else Fraction(0))
                if child.tag == "spine":
                    self._place(list(child), lanes, own, shift + offset, rate, depth + 1)
                else:
                    clip = child[0] if child.tag == "audition" else child  # its first is the pick
                    length = self._add(clip, lanes, own, offset + shift, rate, depth)
                    reached = offset + length if own == lane else reached

    def _add(
        self, clip: Element, lanes: _Lanes, lane: int, at: Fraction, rate: Fraction, depth: int
    ) -> Fraction:
        resource = self._resource(clip.get("ref")) if clip.get("ref") else Element("none")
        start, length = _time(clip, "start"), _time(clip, "duration", _time(resource, "duration"))
        is_seen = (
            clip.get("enabled") != "0"
            and clip.get("srcEnable") != "audio"
            and clip.tag not in ("gap", "audio")
        )
        if is_seen and (
            resource.tag != "asset" or resource.get("hasVideo", str(int("format" in resource.attrib))) == "1"
        ):
            media, source = Media(clip.get("name", "")), start
            if resource.tag == "asset":
                urls = (each.get("src", "") for each in (resource, *resource.findall("media-rep")))
                duration = _time(resource, "duration") or None
                media = Media.at(
                    next(filter(None, urls), ""), resource.get("name", ""), self.rate(resource), duration
                )
                source -= _time(resource, "start")
            blend = clip.find("adjust-blend")
            is_mixed = blend is not None and (float(blend.get("amount", 1)) < 1 or "mode" in blend.attrib)
            is_retimed = clip.find("timeMap") is not None
            item = Item(
                at, at + length, media, None if is_retimed else source, is_mixed or resource.tag == "effect"
            )
            lanes[lane].add(item, self._inner(clip, resource, rate, depth + 1))
        for marker in clip.findall("marker"):
            if 0 <= (place := _time(marker, "start") - start) < length:
                lanes[lane].mark(marker.get("value", ""), at + place, _time(marker, "duration"), rate)
        hanging = [each for each in clip if each.get("lane", "0") != "0"]
        self._place(hanging, lanes, lane, at - start, rate, depth + 1)
        return length

    def _inner(self, clip: Element, resource: Element, rate: Fraction, depth: int) -> Track | None:
        if clip.tag in _CONTAINERS:
            return self.picture(clip, Fraction(0), rate, depth, inside=True)
        seen = {
            each.get("angleID")
            for each in clip.findall("mc-source")
            if each.get("srcEnable") in (None, "all", "video")
        }
        angles = (each for each in resource.findall("multicam/mc-angle") if each.get("angleID") in seen)
        inner = next(angles, resource.find("sequence"))
        return None if inner is None else self.picture(inner, Fraction(0), rate, depth)

"""What all timeline formats come down to: tracks of pictures, and the one picture that they show together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote
from xml.etree import ElementTree

from sbdkit.core.errors import InputError
from sbdkit.core.ids import IMAGE_SUFFIXES, without_video_suffix
from sbdkit.core.transitions import GRADUAL_KINDS, Kind
from sbdkit.datasets.text import read_bytes

MAX_NESTING = 32
MAX_CLIPS = 200_000  # with nested sequences opened; a feature film has 3,000

_GRAPHIC_SUFFIXES = (*IMAGE_SUFFIXES - {".jpg", ".jpeg", ".dpx"}, ".psd", ".ai", ".gif", ".mogrt", ".aep")
_BLACK = re.compile(r"(?i)bl|blk|black|black video|slug")
_KIND_OF_EFFECT = {
    Kind.FADE: re.compile(r"(?i)\bdip\b|(?<!cross)(?<!cross[ _-])fade"),
    Kind.DISSOLVE: re.compile(r"(?i)dissol|cross.?fade|blend|^$"),
    Kind.WIPE: re.compile(r"(?i)wipe|push|slide|iris|barn|clock|peel|split"),
}
_MARKER = re.compile(rf"(?i)\s*({'|'.join(GRADUAL_KINDS)})(?:[\s,:]+([0-9]{{1,6}}) ?(?:f|frames?))?\s*")
_start, _end = attrgetter("start"), attrgetter("end")


class Media(NamedTuple):
    name: str
    url: str = ""
    rate: Fraction | None = None
    duration: Fraction | None = None

    @classmethod
    def at(cls, url: str, name: str, rate: Fraction | None = None, duration: Fraction | None = None) -> Self:
        """Named after its file, since editors rename clips."""
        last = re.split(r"[/\\]", url)[-1]
        return cls((unquote(last) if "://" in url else last) or name, url, rate, duration)

    @property
    def is_file(self) -> bool:
        return bool(self.url) or without_video_suffix(self.name) != self.name

    @property
    def is_black(self) -> bool:
        return bool(_BLACK.fullmatch(self.name))


class Item(NamedTuple):
    """A stretch of one picture. Times are seconds on its timeline."""

    start: Fraction
    end: Fraction
    media: Media
    source: Fraction | None  # seconds from the media's first frame to `start`; None if its speed is changed
    is_overlay: bool = False  # a title or the like, which is a shot only where nothing else is

    def within(self, start: Fraction, end: Fraction, shift: Fraction | int = 0) -> Self:
        start, end = max(self.start, start), min(self.end, end)
        source = None if self.source is None else self.source + start - self.start
        return self._replace(start=start + shift, end=end + shift, source=source)


class Span(NamedTuple):
    """The blended part of a transition, which is empty for a cut."""

    start: Fraction
    end: Fraction
    kind: Kind


@dataclass
class Track:
    items: list[Item] = field(default_factory=list)
    blends: list[Span] = field(default_factory=list)
    marks: list[Span] = field(default_factory=list)  # graduals that the media has already, from markers

    def mark(self, name: str, start: Fraction, length: Fraction, rate: Fraction) -> None:
        """Note a marker, if it is named as sbdkit names a gradual's. Failing a length, its name gives one."""
        if named := _MARKER.fullmatch(name):
            length = length if length * rate > 1 or not named[2] else int(named[2]) / rate
            self.marks.append(Span(start, start + length, Kind(named[1].lower())))

    def add(self, item: Item, inner: "Track | None" = None) -> None:
        """For a nested sequence, add what `item` shows of `inner`, which is flat."""
        if inner is None or item.source is None:
            is_graphic = item.media.name.lower().endswith(_GRAPHIC_SUFFIXES)
            self.items.append(item._replace(is_overlay=True) if is_graphic else item)
            if inner and len(inner.items) > 1:  # its cuts cannot be placed at another speed
                self.blends.append(Span(item.start, item.end, Kind.IGNORE))
            return
        start, end, shift = item.source, item.source + item.end - item.start, item.start - item.source
        for each in overlapping(inner.items, start, end):
            shown = each.within(start, end, shift)
            self.items.append(shown._replace(is_overlay=True) if item.is_overlay else shown)
        for spans, theirs in ((self.blends, inner.blends), (self.marks, inner.marks)):
            spans += [
                Span(max(each.start, start) + shift, min(each.end, end) + shift, each.kind)
                for each in theirs
                if each.start < end and each.end > start
            ]
        check_size(self)


class Edit(NamedTuple):
    """One sequence. Times count from its start."""

    title: str
    rate: Fraction
    picture: Track  # flat
    end: Fraction = Fraction(0)  # of its sound, which may outlast the picture
    is_anchored: bool = False  # to its video by timecode, so that it may cover only a part


def kind_of_effect(name: str) -> Kind:
    return next((kind for kind, words in _KIND_OF_EFFECT.items() if words.search(name)), Kind.OTHER)


def check_size(track: Track) -> None:
    if max(len(track.items), len(track.blends), len(track.marks)) > MAX_CLIPS:
        raise ValueError(f"it has more than {MAX_CLIPS:,} clips")


def check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested more than {MAX_NESTING} deep, or within itself")


def flattened(tracks: Sequence[Track]) -> Track:
    """What is seen of these tracks, of which the first is the lowest: items in order, without overlaps."""
    flat, overlays, solids = Track(), [], []
    for track in tracks:
        items = _in_turn(track.items)
        solid, overlay = Track(), Track()
        for item in items:
            (overlay if item.is_overlay else solid).items.append(item)
        for blend in track.blends:
            joined = touching(items, blend.start, blend.end)
            (overlay if all(each.is_overlay for each in joined) else solid).blends.append(blend)
        solids.append(solid)
        overlays.append(overlay)
        flat.marks += track.marks
    for layer in (*overlays, *solids):
        if layer.items:
            seen = [each for each in flat.blends if _uncovered(layer.items, each.start, each.end)]
            parts = [item.within(*gap) for item in flat.items for gap in _uncovered(layer.items, *item[:2])]
            flat.items, flat.blends = sorted(parts + layer.items, key=_start), seen + layer.blends
            check_size(flat)
    return flat


def _in_turn(items: Iterable[Item]) -> list[Item]:
    """Clips overlap during a transition, and then the later one stands."""
    ordered = sorted((each for each in items if each.end > each.start), key=_start)
    for index, following in enumerate(ordered[1:]):
        if ordered[index].end > following.start:
            ordered[index] = ordered[index]._replace(end=following.start)
    return [each for each in ordered if each.end > each.start]


def overlapping(items: list[Item], start: Fraction, end: Fraction) -> list[Item]:
    return items[bisect_right(items, start, key=_end) : bisect_left(items, end, key=_start)]


def touching(items: list[Item], start: Fraction, end: Fraction) -> list[Item]:
    return items[bisect_left(items, start, key=_end) : bisect_right(items, end, key=_start)]


def _uncovered(items: list[Item], start: Fraction, end: Fraction) -> list[tuple[Fraction, Fraction]]:
    edges = [start, *(time for each in overlapping(items, start, end) for time in each[:2]), end]
    return [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if last > first]


def parse_xml(path: Path) -> ElementTree.Element:
    content = read_bytes(path)
    if b"<!ENTITY" in content:
        raise InputError(path, "declares an XML entity, which editors never do")
    try:
        return ElementTree.fromstring(content.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(
            path, f"not valid XML ({error.msg.rpartition(':')[0]})", error.position[0]
        ) from error

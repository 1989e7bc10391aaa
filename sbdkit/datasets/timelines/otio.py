"""OpenTimelineIO's JSON. It is read without that library, which some Pythons lack."""

from fractions import Fraction
from pathlib import Path
from typing import Any

from sbdkit.core.timecode import NTSC
from sbdkit.datasets.text import parse_json, read_text
from sbdkit.datasets.timelines.edits import (
    Edit,
    Item,
    Media,
    Span,
    Track,
    check_depth,
    flattened,
    kind_of_effect,
)

_Json = dict[str, Any]


def read(path: Path) -> list[Edit]:
    roots = parse_json(read_text(path), path)
    listed = [each for root in roots for each in (root, *root.get("children", ()))]
    edits = []
    for timeline in (each for each in listed if _schema(each) == "Timeline"):
        picture, length = _composed(timeline["tracks"], 0)
        start = timeline.get("global_start_time") or _first_time(timeline["tracks"])
        edits.append(
            Edit(timeline.get("name") or "", _rate(start) if start else Fraction(0), picture, length)
        )
    if not edits:
        raise ValueError("it has no timeline")
    return edits


def _schema(value: _Json) -> str:
    return str(value.get("OTIO_SCHEMA")).partition(".")[0]


def _first_time(value: _Json) -> _Json | None:
    if value.get("source_range"):
        return value["source_range"]["duration"]
    return next(filter(None, map(_first_time, value.get("children", ()))), None)


def _rate(time: _Json) -> Fraction:
    """Rates are floats, and 29.97 or 23.98 stands for the exact one."""
    rate = float(time["rate"])
    slowed = round(rate) * NTSC
    return slowed if abs(rate - slowed) < rate / 4000 else Fraction(rate).limit_denominator(100_000)


def _seconds(time: _Json) -> Fraction:
    return Fraction(float(time["value"])).limit_denominator(1000) / _rate(time)


def _range(span: _Json) -> tuple[Fraction, Fraction]:
    return _seconds(span["start_time"]), _seconds(span["duration"])


def _composed(parent: _Json, depth: int) -> tuple[Track, Fraction]:
    """The flat picture of a track or a stack, and its length. A stack's children all start together."""
    check_depth(depth)
    is_stack, tracks, reached = _schema(parent) == "Stack", [Track()], Fraction(0)
    for child in parent.get("children", ()):
        if is_stack:
            tracks.append(Track())
            reached = max(reached, _add(tracks[-1], child, Fraction(0), depth))
        elif _schema(child) == "Transition":
            notes = child.get("metadata") or {}
            name = notes.get("Resolve_OTIO", {}).get("Transition Type") or child.get("name") or ""
            kind = kind_of_effect(name)
            kind = kind if kind != "other" else kind_of_effect(child.get("transition_type", ""))
            before, after = (_seconds(child[side]) for side in ("in_offset", "out_offset"))
            tracks[0].blends.append(Span(reached - before, reached + after, kind))
        else:
            reached += _add(tracks[0], child, reached, depth)
    picture = flattened([] if parent.get("kind") == "Audio" else tracks)
    return picture, reached


def _add(track: Track, child: _Json, at: Fraction, depth: int) -> Fraction:
    """Give its length."""
    reference = child.get("media_reference") or child.get("media_references", {}).get(
        child.get("active_media_reference_key"), {}
    )
    available = reference.get("available_range")
    origin, whole = _range(available) if available else (Fraction(0), Fraction(0))
    inner = None
    if "children" in child:
        inner, whole = _composed(child, depth + 1)
    start, length = _range(child["source_range"]) if child.get("source_range") else (origin, whole)
    if child.get("enabled", True) and _schema(child) != "Gap":
        url = reference.get("target_url") or ""
        name = reference.get("target_url_base") or reference.get("name") or child.get("name") or ""
        name = "black" if reference.get("generator_kind") == "black" else name
        media = Media.at(url, name, _rate(available["duration"]) if available else None, whole or None)
        is_retimed = any(each.get("time_scalar", 1) != 1 for each in child.get("effects", ()))
        is_generated = _schema(reference) == "GeneratorReference" and not media.is_black
        track.add(Item(at, at + length, media, None if is_retimed else start - origin, is_generated), inner)
    for marker in child.get("markers", ()):
        place, extent = _range(marker["marked_range"])
        if 0 <= place - start < length:
            rate = _rate(marker["marked_range"]["duration"])
            track.mark(marker.get("name") or "", at + place - start, extent, rate)
    return length

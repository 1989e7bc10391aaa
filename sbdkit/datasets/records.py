"""The one serialiser: a video or a detection as plain values, and those as JSON. Parquet has the same."""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sbdkit.core.errors import InputError
from sbdkit.core.measures import FRAME_MEASURES
from sbdkit.core.media import Length, Size, Timeline
from sbdkit.core.results import Detection, Run
from sbdkit.core.shots import Shot, ShotRules
from sbdkit.core.transitions import Kind, Transition, cut_scores
from sbdkit.core.urls import is_url
from sbdkit.core.version import check_format
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.readers.transitions_csv import parse_transition
from sbdkit.datasets.text import parse_json, plain_name, read_text, shown

RUN_VERSION = 2
MAX_FRAMES = 100_000_000


class Column(NamedTuple):
    type: str  # Arrow's name for it, with [] after a list
    load: Callable[[Any], Any]
    dump: Callable[[Any], Any]


_fraction = lru_cache(1 << 14)(Fraction)  # videos of one rate share their times, and parsing is slow


def _count(value: Any) -> int:
    if (number := _fraction(str(value))).denominator > 1 or number < 0:
        raise ValueError(f"{shown(value)} is no count")
    return int(number)


TEXT, COUNT = Column("string", str, str), Column("int64", _count, int)
NUMBER, FLAG = Column("double", float, float), Column("bool", bool, bool)
FRACTION = Column("string", lambda value: _fraction(str(value)), str)
_MAPPING = Column("string", lambda text: dict(json.loads(text)), lambda mapping: json.dumps(dict(mapping)))
_LENGTH = Column(
    "string",
    lambda text: Length(Fraction(text.removesuffix("f")), text.endswith("f")),
    lambda length: f"{length.amount}{'f' * length.in_frames}",
)
# Each column is the attribute of that name: of a video, a detection, its rules and its timeline.
VIDEO_COLUMNS = {
    "path": Column("string", lambda text: text if is_url(text) else Path(text), str),
    "frames": COUNT,
    "rate": FRACTION,
    **dict.fromkeys(("width", "height"), COUNT),
    **dict.fromkeys(("split", "group", "category"), TEXT),
    "labelled": FLAG,
    "labelled_by": TEXT,
}
_DETECTION = VIDEO_COLUMNS | {
    **dict.fromkeys(("detector", "weights_hash", "measures_hash", "timecode", "stamp"), TEXT),
    **dict.fromkeys(("threshold", "cut_at"), NUMBER),
    **dict.fromkeys(("first_frame", "stream_index"), COUNT),
    **dict.fromkeys(("settings", "extra"), _MAPPING),
    **dict.fromkeys(("reached_end", "partial"), FLAG),
    "display_size": Column("int64[]", lambda sides: Size(*map(int, sides)), list),
    "warnings": Column("string[]", lambda texts: tuple(map(str, texts)), list),
    "frame_scores": Column("float32[]", lambda scores: np.asarray(scores, np.float32), np.asarray),
}
_RULES = {"gapless": FLAG, "min_length": _LENGTH, "max_length": _LENGTH}
_TIMES = dict.fromkeys(("time_base", "offset", "first_timestamp"), FRACTION)
_DURATIONS = {"durations": Column("int64[]", np.asarray, np.asarray)}
_MEASURES = {f"frame_{name}": name for name in FRAME_MEASURES.names or ()}
RUN_COLUMNS = _DETECTION | _RULES | _TIMES | _DURATIONS
RUN_COLUMNS |= dict.fromkeys(_MEASURES, Column("int16[]", np.asarray, np.asarray))

_PLAIN_KEYS = (
    "path",
    "frames",
    "partial",
    "warnings",
    "rate",
    "width",
    "height",
    "detector",
    "weights_hash",
    "threshold",
)
PACKED: dict[str, np.dtype[Any]] = {"durations": np.dtype("<i8"), "frame_scores": np.dtype("<f4")}
PACKED |= dict.fromkeys(_MEASURES, np.dtype("<i2"))
_START = re.compile(r'"video"\s*:\s*["0-9]|"(pre|first)_frame"\s*:')


def dumped(owner: object, columns: Mapping[str, Column]) -> dict[str, Any]:
    values = ((name, getattr(owner, name)) for name in columns)
    return {name: columns[name].dump(value) for name, value in values if value is not None}


def loaded(facts: Mapping[str, Any], columns: Mapping[str, Column]) -> dict[str, Any]:
    return {name: column.load(facts[name]) for name, column in columns.items() if facts.get(name) is not None}


def facts_of(detection: Detection) -> dict[str, Any]:
    times = dumped(detection.timeline, _TIMES | _DURATIONS) if detection.has_times else {}
    frames = detection.frame_measures[: len(detection.timeline)]
    measures = {column: frames[name] for column, name in _MEASURES.items() if detection.is_measured}
    return dumped(detection, _DETECTION) | dumped(detection.rules, _RULES) | times | measures


def detection_from(
    video: str, facts: Mapping[str, Any], rows: Iterable[tuple[Transition, bool]], file: Path
) -> Detection:
    """Each row comes with whether it was marked as detected, which after an edit outranks its score."""
    try:
        facts = {**facts, **_unpacked(facts.get("decoded") or {})}
        fields = loaded(facts, _DETECTION)
        fields["rules"] = ShotRules(**loaded(facts, _RULES))
        if "time_base" in facts:
            timeline = fields["timeline"] = Timeline(
                np.append(0, facts["durations"]).cumsum(), **loaded(facts, _TIMES)
            )
            scores = len(fields.get("frame_scores", ()))
            if (
                fields["first_frame"] >= len(timeline)
                or timeline.end <= 0
                or scores not in (0, len(timeline))
            ):
                raise ValueError("its frames do not add up")
            if facts.keys() >= _MEASURES.keys():
                fields["frame_measures"] = np.zeros(len(timeline), FRAME_MEASURES)
                for column, name in _MEASURES.items():
                    fields["frame_measures"][name] = facts[column]
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, zlib.error) as error:
        raise InputError(file, f"the facts or frame times of '{video}' are damaged ({error})") from error
    kept, threshold = [], fields.get("threshold")
    for row, is_detected in rows:
        if is_detected:
            kept.append(row if row.passes(threshold) else row._replace(score=None))
        elif (
            not row.passes(threshold) or row.problem or row.kind is Kind.IGNORE or fields["rules"].min_length
        ):
            kept.append(row)
    kept.sort(key=itemgetter(1, 2))
    if (cut_at := fields.get("cut_at")) is not None and "frame_scores" in fields:
        as_cut = cut_scores(fields["frame_scores"], cut_at, fields.get("first_frame", 0))
        if [row[:3] for row in kept] != [row[:3] for row in as_cut]:
            del fields["cut_at"]  # edited, and cutting again at another threshold would lose the edits
    detection = Detection(video, tuple(kept), **fields)
    if detection.has_times:
        detection.check_fit(len(detection.timeline), file)
    return detection


def _unpacked(decoded: str | Mapping[str, Any]) -> dict[str, Any]:
    facts = dict(json.loads(decoded) if isinstance(decoded, str) else decoded)  # text in format 1
    for name in facts.keys() & PACKED.keys():
        data = zlib.decompressobj().decompress(base64.b64decode(facts[name]), 8 * MAX_FRAMES)
        facts[name] = np.frombuffer(data, PACKED[name])
    return facts


def json_record(detection: Detection) -> dict[str, Any]:
    """Keys for people and their scripts, then under `decoded` all else that is needed to read it back."""
    facts, passing = facts_of(detection), set(detection.transitions)
    for name in facts.keys() & PACKED.keys():
        facts[name] = base64.b64encode(zlib.compress(facts[name].astype(PACKED[name]).tobytes(), 1)).decode()
    return {
        "video": detection.id,
        **{name: facts.pop(name, None) for name in _PLAIN_KEYS},
        "duration": float(detection.timeline.end) if detection.has_times else None,
        "offset": float(detection.timeline.offset),
        "transitions": list(map(row_fields, detection.transitions)),
        "shots": list(map(shot_fields, detection.shots)) if detection.has_times else None,
        "rejected": [row_fields(row) for row in detection.candidates if row not in passing],
        "decoded": facts,
        "format_version": RUN_VERSION,
    }


def shot_fields(shot: Shot) -> dict[str, float]:
    return shot._asdict() | {"start_time": float(shot.start_time), "end_time": float(shot.end_time)}


def row_fields(row: Transition) -> dict[str, Any]:
    frames = {"kind": str(row.kind), "pre_frame": int(row.pre_frame), "post_frame": int(row.post_frame)}
    numbers = {name: getattr(row, name) for name in ("pre_time", "post_time", "score")}
    return frames | {name: None if number is None else float(number) for name, number in numbers.items()}


def json_lines(detections: Iterable[Detection]) -> Iterator[str]:
    return (json.dumps(json_record(detection), allow_nan=False) + "\n" for detection in detections)


def json_document(detections: Iterable[Detection]) -> Iterator[str]:
    """The object itself for one video, and a list for any other number."""
    last, opening = "", "[\n"
    for line in json_lines(detections):
        if last:
            yield f"{opening}{last[:-1]},\n"
            opening = ""
        last = line
    yield last if last and opening else f"{opening}{last}]\n"


def from_json(record: Any, file: Path) -> Detection:
    if not isinstance(record, dict) or not isinstance(record.get("video"), str | int):
        raise InputError(file, f'expected an object with "video" and "transitions", not {shown(record)}')
    check_format(record.get("format_version", 1), RUN_VERSION, file)
    rows = []
    for key, listed in (("transitions", record.get("transitions")), ("rejected", record.get("rejected", []))):
        if not isinstance(listed, list) or not all(isinstance(row, dict) for row in listed):
            raise InputError(file, f'"{key}" must be a list of objects, not {shown(listed)}')
        rows += [
            (parse_transition(row, file, None)._replace(origin=None), key == "transitions") for row in listed
        ]
    facts = {name: record.get(name) for name in (*_PLAIN_KEYS, "decoded")}
    return detection_from(str(record["video"]), facts, rows, file)


def read_json(path: Path) -> Run:
    """An object for each video, one a line or in a list."""
    values = parse_json(read_text(path), path)
    records = (record for value in values for record in (value if isinstance(value, list) else [value]))
    return Run(plain_name(path).stem, (from_json(record, path) for record in records))


JSON = Format(
    "json", (".json", ".jsonl", ".ndjson"), lambda _, start: _START.search(start), read_json, is_output=True
)

"""TRECVID XML: references (`refSeg`) and submissions (`shotBoundaryResult` > `seg`), both of `trans` rows."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.ids import without_video_suffix
from sbdkit.core.results import Run
from sbdkit.core.transitions import Kind, Origin, Transition, kind_of_span
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import plain_name, read_bytes, whole_number

# The type is free text, and NIST reads anything but CUT as gradual.
_KINDS = {kind.value: kind for kind in (Kind.SHARP, Kind.DISSOLVE, Kind.FADE, Kind.WIPE, Kind.OTHER)}
_KINDS |= {"cut": Kind.SHARP, "dis": Kind.DISSOLVE, "foi": Kind.FADE, "oth": Kind.OTHER}
_NOT_IN_NAMES = re.compile(r"[^\w.+-]+")


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int


def _elements(path: Path) -> list[_Element]:
    """Opening tags in lower case. expat gives line numbers, and never fetches the DTD that files name."""
    elements: list[_Element] = []
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        lowered = {name.lower(): value.strip() for name, value in attributes.items()}
        elements.append(_Element(tag.lower(), lowered, parser.CurrentLineNumber))

    def refuse_entity(*_: object) -> None:
        raise InputError(
            path, "declares an XML entity, which TRECVID files never do", parser.CurrentLineNumber
        )

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entity
    try:
        parser.Parse(read_bytes(path), True)
    except expat.ExpatError as error:
        raise InputError(path, f"not valid XML ({expat.ErrorString(error.code)})", error.lineno) from error
    except (LookupError, ValueError) as error:
        raise InputError(path, f"not valid XML ({error})") from error
    return elements


def _transition(element: _Element, path: Path) -> Transition:
    pre = whole_number(element.attributes.get("prefnum"), "preFNum", path, element.line)
    post = whole_number(element.attributes.get("postfnum"), "postFNum", path, element.line)
    label = element.attributes.get("type")
    kind = _KINDS.get(label.lower(), Kind.GRADUAL) if label else kind_of_span(pre, post)
    return Transition(kind, pre, post, origin=Origin(label, path.name, element.line))


def _videos(elements: list[_Element], path: Path) -> tuple[Video, ...]:
    videos: list[tuple[Video, list[Transition]]] = []
    for element in elements:
        if element.tag in ("refseg", "seg"):
            name = element.attributes.get("src") or plain_name(path).stem.removeprefix("ref_")
            total = element.attributes.get("totalfnum")
            frames = whole_number(total, "totalFNum", path, element.line) if total else 0
            videos.append((Video(without_video_suffix(name), frames=frames if frames > 0 else None), []))
        elif element.tag == "trans":
            if not videos:
                raise InputError(path, "a trans element outside any refSeg or seg", element.line)
            videos[-1][1].append(_transition(element, path))
    return tuple(replace(video, rows=tuple(rows)) for video, rows in videos)


def read_reference(path: Path) -> Dataset:
    return Dataset(plain_name(path).stem, _videos(_elements(path), path))


def read_submissions(path: Path) -> list[Run]:
    """A group sent NIST all its runs in one file. If there are several, each has its sysId in its name."""
    elements, stem = _elements(path), plain_name(path).stem
    starts = [at for at, element in enumerate(elements) if element.tag == "shotboundaryresult"] or [0]
    runs = []
    for number, (start, stop) in enumerate(pairwise([*starts, len(elements)]), 1):
        settings = dict(elements[start].attributes)
        detector = settings.pop("sysid", None)
        name = f"{stem}-{_NOT_IN_NAMES.sub('_', detector or str(number))}" if len(starts) > 1 else stem
        runs.append(Run(name, _videos(elements[start:stop], path), detector=detector, settings=settings))
    return runs


def read_submission(path: Path) -> Run:
    if len(runs := read_submissions(path)) > 1:
        raise InputError(
            path, f"holds {len(runs)} runs where one is needed; `sbdkit score` takes it as a RUN"
        )
    return runs[0]


REFERENCE = Format("trecvid", (".xml",), lambda _, start: re.search(r"(?i)<refSeg\b", start), read_reference)
SUBMISSION = Format(
    "trecvid-run",
    (".xml",),
    lambda _, start: re.search(r"(?i)<shotBoundaryResults?\b", start),
    read_submission,
    is_output=True,
)

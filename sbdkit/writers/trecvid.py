"""A submission to TRECVID's shot boundary task."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind
from sbdkit.core.wording import one_line

_TYPES = {Kind.SHARP: "CUT", Kind.DISSOLVE: "DIS", Kind.FADE: "FOI"}
_PROLOGUE = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE shotBoundaryResult SYSTEM "shotBoundaryResult.dtd">\n'
)
# The DTD requires these, and takes -1 for a time that is not known.
_UNMEASURED = 'totalRunTime="-1" totalDecodeTime="-1" totalSegmentationTime="-1" processorTypeSpeed="unknown"'


def submission(detections: Iterable[Detection]) -> Iterator[str]:
    opening = f"{_PROLOGUE}<shotBoundaryResult sysId={{}} {_UNMEASURED}>\n"
    for detection in detections:
        segment = ElementTree.Element("seg", src=one_line(_source_name(detection)))
        for row in detection.transitions:
            span = {"preFNum": str(row.pre_frame), "postFNum": str(row.post_frame)}
            ElementTree.SubElement(segment, "trans", {"type": _TYPES.get(row.kind, "OTH"), **span})
        ElementTree.indent(segment, level=1)
        system = quoteattr(one_line(f"sbdkit-{detection.detector or 'run'}"))
        yield f"{opening.format(system)}  {ElementTree.tostring(segment, encoding='unicode')}\n"
        opening = ""
    yield opening.format('"sbdkit"') + "</shotBoundaryResult>\n"


def _source_name(detection: Detection) -> str:
    suffix = detection.path.suffix if isinstance(detection.path, Path) else ""
    return detection.video.removesuffix(suffix) + suffix

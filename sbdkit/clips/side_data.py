"""What describes a source's pictures and must reach its clips: HDR mastering data, and projection.

PyAV hands these over as FFmpeg's own structures, and has no way to give them to an encoder or a muxer.
"""

import os
import struct
from fractions import Fraction
from pathlib import Path
from typing import Any

from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer

SideData = dict[str, bytes]

_KEPT = ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL", "SPHERICAL", "STEREO3D")
_EQUIRECTANGULAR, _CUBEMAP, _TILE, _HALF_EQUIRECTANGULAR = range(4)
_STEREO_MODES = {1: 2, 2: 1}  # side by side, and top and bottom: from FFmpeg's numbers to those of `st3d`
_TO_SAMPLE_ENTRY = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1")


def side_data_of(frame: VideoFrame) -> SideData:
    found: Any = SideDataContainer(frame)  # type: ignore[call-arg]
    return {name: bytes(data) for name in _KEPT if (data := found.get(name)) is not None}


def _hdr(side_data: SideData) -> tuple[list[int], tuple[int, ...]]:
    """The mastering display and the light levels, if known, in the order and units of H.264 and MP4."""
    display = []
    if mastering := side_data.get("MASTERING_DISPLAY_METADATA"):
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", mastering)
        if has_primaries and has_luminance and all(terms[1::2]):
            *points, dimmest, brightest = map(Fraction, terms[::2], terms[1::2])
            green_first = *points[2:6], *points[:2], *points[6:]
            display = [min(max(round(50_000 * each), 0), 0xFFFF) for each in green_first]
            display += [min(max(round(10_000 * each), 0), 2**31 - 1) for each in (brightest, dimmest)]
    levels = side_data.get("CONTENT_LIGHT_LEVEL")
    return display, tuple(min(each, 0xFFFF) for each in struct.unpack_from("2I", levels)) if levels else ()


def x264_hdr_parameters(side_data: SideData) -> list[str]:
    forms = "mastering-display=G({},{})B({},{})R({},{})WP({},{})L({},{})", "cll={},{}"
    return [form.format(*values) for form, values in zip(forms, _hdr(side_data), strict=True) if values]


def hdr_boxes(side_data: SideData) -> bytes:
    """Some players look in the stream for this, and others in the container."""
    boxes = zip((b"mdcv", b"clli"), (">8H2I", ">2H"), _hdr(side_data), strict=True)
    return b"".join(_box(name, struct.pack(layout, *values)) for name, layout, values in boxes if values)


def projection_boxes(side_data: SideData) -> bytes:
    """As Google's Spherical Video V2 has them; nothing for flat video, or a projection that it lacks."""
    if "SPHERICAL" not in side_data:
        return b""
    kind, *pose, left, top, right, bottom, padding = struct.unpack_from("4i5I", side_data["SPHERICAL"])
    if kind == _HALF_EQUIRECTANGULAR:
        kind, left, right = _TILE, 1 << 30, 1 << 30
    if kind not in (_EQUIRECTANGULAR, _CUBEMAP, _TILE):
        return b""
    if kind == _CUBEMAP:
        mapping = _box(b"cbmp", struct.pack(">3I", 0, 0, padding))
    else:
        mapping = _box(b"equi", struct.pack(">5I", 0, top, bottom, left, right))
    projection = _box(b"proj", _box(b"prhd", struct.pack(">4i", 0, *pose)) + mapping)
    packing = _STEREO_MODES.get(struct.unpack_from("i", side_data.get("STEREO3D", bytes(4)))[0])
    stereo = _box(b"st3d", struct.pack(">IB", 0, packing)) if packing else b""
    return stereo + _box(b"sv3d", _box(b"svhd", bytes(4) + b"sbdkit\0") + projection)


def _box(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), name) + content


def add_to_sample_entry(path: Path, boxes: bytes) -> None:
    """For an MP4 file of ours whose index comes last, so that no sample moves."""
    with path.open("r+b") as file:
        for name in _TO_SAMPLE_ENTRY:
            while True:
                start = file.tell()
                size, found, large_size = struct.unpack(">I4sQ", file.read(16))
                if found == name:
                    break
                file.seek(start + (large_size if size == 1 else size))
            file.seek(start)
            file.write(struct.pack(">I", size + len(boxes)))
            file.seek(12 if name == b"stsd" else 4, os.SEEK_CUR)  # it counts its entries first
        file.seek(start + size)
        rest = file.read()
        file.seek(start + size)
        file.write(boxes + rest)

"""A contact sheet: all of a video's shots in one picture."""

import math
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sbdkit.core.errors import InputError
from sbdkit.core.results import Detection
from sbdkit.core.wording import one_line
from sbdkit.writers.common import openings, source_timecode, summary
from sbdkit.writers.thumbnails import fitted, sharpest_frames

MAX_SHOTS = 10_000
_TILE_SIDE, _SMALL_TILE_SIDE, _MANY_SHOTS = 240, 160, 1000
_MIN_COLUMNS, _MIN_CELL_WIDTH = 6, 150  # the caption's
_GAP, _CAPTION, _HEADER = 8, 18, 40
_PAPER, _INK, _FAINT_INK = "#181818", "#f0f0f0", "#b0b0b0"


def write_sheet(detection: Detection, file: Path, suffix: str) -> None:
    shots, timecode = detection.shots, source_timecode(detection)
    if len(shots) > MAX_SHOTS:
        cause = f"a sheet holds {MAX_SHOTS:,} shots, not {len(shots):,}; take a part with --start and --end"
        raise InputError(detection.source, cause)
    tile = fitted(detection.display_size, _TILE_SIDE if len(shots) < _MANY_SHOTS else _SMALL_TILE_SIDE)
    width, height = max(tile.width, _MIN_CELL_WIDTH) + _GAP, tile.height + _CAPTION + _GAP
    # Up to twice as tall as wide, which a screen can still show whole.
    columns = max(min(len(shots), _MIN_COLUMNS), 2, math.ceil(math.sqrt(len(shots) * height / width / 2)))
    size = (_GAP + columns * width, _HEADER + math.ceil(len(shots) / columns) * height)
    sheet = Image.new("RGB", size, _PAPER)
    draw, small = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    title = f"{one_line(detection.video)}: {summary(detection)}"
    draw.text((_GAP, _HEADER // 2), title, _INK, ImageFont.load_default(14 if columns < 4 else 18), "lm")
    pictures = sharpest_frames(detection, tile, 1)
    for index, (shot, opening, pixels) in enumerate(zip(shots, openings(detection), pictures, strict=True)):
        x, y = _GAP + index % columns * width, _HEADER + index // columns * height
        sheet.paste(Image.fromarray(pixels), (x + (width - _GAP - tile.width) // 2, y))
        line = y + tile.height + _CAPTION // 2
        draw.text((x, line), f"{index + 1}  {timecode.at(shot.start_time)}", _INK, small, "lm")
        draw.text((x + width - _GAP, line), f"{float(shot.duration):.1f} s", _FAINT_INK, small, "rm")
        if opening and opening.is_gradual:
            draw.text((x + 4, y + 2), opening.kind, _INK, small, stroke_width=2, stroke_fill=_PAPER)
    sheet.save(file, "PNG" if suffix == ".png" else "JPEG", quality=88)

"""A few transitions of a job, to judge it at a glance: as film strips, and as an animation."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sbdkit.core.files import atomic_file
from sbdkit.core.wording import one_line
from sbdkit.synth.job import ANIMATION, PREVIEW
from sbdkit.video import Size, frames_at

MAX_EXAMPLES = 6
_STRIP_FRAMES, _PLAYED_FRAMES = 6, 16
_LARGEST_FRAME = Size(208, 160)
_NARROWEST_CELL = 136  # captions need the room, whatever the frames' shape
_GAP, _MARGIN, _LINE = 8, 20, 24
_STEP_MS, _HOLD_MS = 110, 600
_INK, _FAINT, _PANEL = "#1c1c1c", "#666666", "#ececec"


class Cell(NamedTuple):
    picture: Image.Image
    caption: str


class Example(NamedTuple):
    title: str
    file: str  # within the job's folder
    frames: range  # those to play
    span: tuple[int, int] | None  # the transition's pre_frame and post_frame
    key: Cell | None = None  # stands beside the frames, to explain them


def shown_size(size: Size) -> Size:
    scale = min(most / side for most, side in zip(_LARGEST_FRAME, size, strict=True))
    return Size(*(max(2, round(side * scale)) for side in size))


def matte_key(arrival: NDArray[np.floating]) -> Cell:
    return Cell(Image.fromarray(np.rint(255 * arrival).astype(np.uint8)), "matte, black first")


def alpha_key(alpha: NDArray[np.floating], size: Size) -> Cell:
    """A bar for each frame."""
    picture = Image.new("RGB", size, _PANEL)
    draw, step = ImageDraw.Draw(picture), size.width / len(alpha)
    for frame, weight in enumerate(alpha.tolist()):
        top, left = (1 - weight) * (size.height - 1), frame * step
        draw.rectangle((left, top, left + 0.7 * step, size.height), _FAINT)
    return Cell(picture, "old shot's weight")


def write_previews(folder: Path, examples: Sequence[Example], size: Size) -> None:
    """The frames are read back from the files, so that they show what was written."""
    size, strips, players = shown_size(size), [], []
    for example in examples:
        played = np.linspace(example.frames[0], example.frames[-1], _PLAYED_FRAMES).round().astype(int)
        numbers = [*_strip_frames(example), *played.tolist()]
        pixels = frames_at(folder / example.file, numbers, size)
        cells = [
            Cell(Image.fromarray(each), f"frame {number}{_side(example, number)}")
            for each, number in zip(pixels, numbers, strict=True)
        ]
        strips.append(_row(example, cells[:-_PLAYED_FRAMES], size, f"{_span(example)}{example.file}"))
        players.append([_row(example, [cell], size) for cell in cells[-_PLAYED_FRAMES:]])
    with atomic_file(folder / PREVIEW) as scratch:
        _grid(strips, columns=1).save(scratch, compress_level=1)
    # Not a GIF, which has few colours and would be taken for one of the folder's videos.
    first, *rest = (_grid(rows, columns=3) for rows in zip(*players, strict=True))
    times = [_HOLD_MS, *[_STEP_MS] * (_PLAYED_FRAMES - 2), _HOLD_MS]
    with atomic_file(folder / ANIMATION) as scratch:
        first.save(scratch, save_all=True, append_images=rest, duration=times, loop=0, method=0)


def _strip_frames(example: Example) -> list[int]:
    """From the last clean frame to the first one, or around them if the transition is short."""
    frames = example.frames
    first, last = example.span or (frames[0], frames[-1])
    first, last = max(first, frames[0]), min(last, frames[-1])
    if (spare := _STRIP_FRAMES - 1 - (last - first)) > 0:
        first = max(frames[0], min(first - spare // 2, frames.stop - _STRIP_FRAMES))
        return list(range(first, min(first + _STRIP_FRAMES, frames.stop)))
    return np.linspace(first, last, _STRIP_FRAMES).round().astype(int).tolist()


def _side(example: Example, frame: int) -> str:
    if not example.span:
        return ""
    return ", old shot" if frame <= example.span[0] else ", new shot" if frame >= example.span[1] else ""


def _span(example: Example) -> str:
    return f"between frames {example.span[0]} and {example.span[1]} of " if example.span else ""


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(256)
def _text(text: str, size: int, colour: str) -> Image.Image:
    """Kept, because an animation repeats its captions."""
    picture = Image.new("RGB", (int(_font(size).getlength(text)) + 1, _LINE), "white")
    ImageDraw.Draw(picture).text((0, _LINE - 7), text, colour, _font(size), anchor="ls")
    return picture


def _row(example: Example, cells: Sequence[Cell], size: Size, detail: str = "") -> Image.Image:
    step = max(size.width, _NARROWEST_CELL) + _GAP
    placed = [(example.key, 0)] if example.key else []
    start = step + 2 * _GAP if example.key else 0
    placed += [(cell, start + place * step) for place, cell in enumerate(cells)]
    row = Image.new("RGB", (start + len(cells) * step - _GAP, size.height + 2 * _LINE), "white")
    row.paste(title := _text(one_line(example.title), 17, _INK))
    row.paste(_text(detail, 14, _FAINT), (title.width + 2 * _GAP, 0))
    for (picture, caption), left in placed:
        row.paste(picture, (left, _LINE))
        # The white of a matte or a slide would run into the page.
        ImageDraw.Draw(row).rectangle(
            (left, _LINE, left + size.width - 1, _LINE + size.height - 1), None, _FAINT
        )
        row.paste(_text(caption, 13, _FAINT), (left, _LINE + size.height))
    return row


def _grid(rows: Sequence[Image.Image], columns: int) -> Image.Image:
    columns = min(columns, len(rows))
    width, height = max(row.width for row in rows) + 2 * _MARGIN, rows[0].height + _MARGIN
    sheet = Image.new("RGB", (columns * width, -(-len(rows) // columns) * height + _MARGIN), "white")
    for place, row in enumerate(rows):
        sheet.paste(row, (place % columns * width + _MARGIN, place // columns * height + _MARGIN))
    return sheet

"""AutoShot's ground truth: the hand-typed list, and its JSON form."""

import re
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, warn
from sbdkit.core.ids import VIDEO_SUFFIXES
from sbdkit.core.transitions import Kind
from sbdkit.datasets.readers.base import Format, Pair, as_transitions, between_shots
from sbdkit.datasets.readers.json_pairs import JsonByVideo
from sbdkit.datasets.text import plain_name, read_text, shown
from sbdkit.datasets.validation import flagged

END_SLACK = 25  # the stated length is often up to a second more than the video decodes to
END_MARK = "marks the end of the video"
_SUFFIX = "|".join(map(re.escape, sorted(VIDEO_SUFFIXES)))
_HEADER = re.compile(rf"(?i)(\S.{{0,255}}?)(?:{_SUFFIX})(?:\.png)?(?:[\s,;]+([0-9]{{1,12}}))?[\s,;]*")
_ROW = re.compile(r"[0-9\s,.;\[\]()，]*")  # noqa: RUF001 (the comma of Chinese keyboards)
_SIMPLE_ROW = re.compile(r"[\[(]?[0-9]+[\s,;]+[0-9]+[\])]?")
_START = re.compile(r'\s*\{\s*("[^"]*"\s*:\s*\[\s*\]\s*,\s*)*"[^"]*"\s*:\s*\[\s*\[')


def read_list(path: Path) -> Dataset:
    """A line that names a video and perhaps its length, then its transitions."""
    blocks: list[tuple[str, int | None, list[Pair]]] = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if _ROW.fullmatch(line):
            pairs = _pairs(line, path, number)
            if pairs and not blocks:
                raise InputError(path, "a row comes before any line that names a video", number)
            if pairs:
                blocks[-1][2].extend(pairs)
        elif header := _HEADER.fullmatch(line):
            blocks.append((header[1], int(header[2]) if header[2] else None, []))
        elif blocks:
            raise InputError(path, f"{shown(line)} is neither a video's name nor a row of two frames", number)
    videos = tuple(_video(name, frames, pairs, path) for name, frames, pairs in blocks)
    if unsure := {video.id for video in videos if not video.frames and video.rows}:
        warn(
            f"{path.name}: {len(unsure)} videos have no stated length, so a last row that only "
            f"{END_MARK} counts as a cut unless `ingest` is given --videos"
        )
    return Dataset(plain_name(path).stem, videos)


def _pairs(line: str, path: Path, number: int) -> list[Pair]:
    digits = re.findall(r"[0-9]+", line)
    if any(len(each) > 18 for each in digits):
        raise InputError(path, f"{shown(line)} holds a number too long for a frame", number)
    frames = _unglued(digits) if len(digits) == 3 else list(map(int, digits))
    if len(frames) % 2:
        raise InputError(path, f"cannot tell the pairs of frames in {shown(line)}", number)
    pairs = [Pair(pre, post, number) for pre, post in zip(frames[::2], frames[1::2], strict=True)]
    if pairs and not _SIMPLE_ROW.fullmatch(line):
        read_as = " and ".join(f"({pre}, {post})" for pre, post, _ in pairs)
        warn(f"{path.name}, line {number}: {shown(line)} is read as {read_as}")
    return pairs


def _unglued(digits: list[str]) -> list[int]:
    """`622 623654 655` lacks a line end. It is repaired if only one reading puts the frames in order."""
    first, middle, last = digits
    readings = [[int(first), int(middle[:at]), int(middle[at:]), int(last)] for at in range(1, len(middle))]
    ordered = [frames for frames in readings if frames == sorted(frames)]
    return ordered[0] if len(ordered) == 1 else list(map(int, digits))


def _video(name: str, frames: int | None, pairs: list[Pair], path: Path) -> Video:
    rows = list(as_transitions(pairs, path))
    if frames and rows and rows[-1].kind is Kind.SHARP and rows[-1].post_frame >= frames - END_SLACK:
        rows[-1] = flagged(rows[-1], END_MARK)
    return Video(name, tuple(rows), frames=frames)


def _recognises(_: Path, start: str) -> bool:
    lines = [line.strip() for line in start.split("\n")[:200] if line.strip()]
    return any(map(_HEADER.fullmatch, lines[:10])) and any(map(_SIMPLE_ROW.fullmatch, lines))


LIST = Format("autoshot-list", (".txt",), _recognises, read_list)


def read_json(path: Path) -> Dataset:
    """Each video's shots, by first and last frame."""
    file = JsonByVideo(path)
    videos = (Video(video, between_shots(file.pairs(video, shots), path)) for video, shots in file.entries())
    return Dataset(plain_name(path).stem, tuple(videos))


JSON = Format("autoshot", (".json",), lambda _, start: _START.match(start), read_json)

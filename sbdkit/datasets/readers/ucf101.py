"""UCF101: its split lists and its folders of clips. It is footage, and has no shot labels."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import plain_name, read_text, shown

LAST_TEST_GROUP = 7  # of split 1
_CLIP = r"(?:([^/\s]+)/)?v_([A-Za-z]+)_g([0-9]{2})_c[0-9]{2}"
_CLIP_ID = re.compile(rf"(?:^|/){_CLIP}$")
_ROW = re.compile(rf"({_CLIP})\.\w+(?:\s+[0-9]+)?")
_LIST_NAME = re.compile(r"(?i)(train|test)list0*([0-9]+)")


def described(video: Video) -> Video | None:
    """The video with the class, group and side of split 1 that its name implies, if it is a UCF101 clip."""
    if not (clip := _CLIP_ID.search(video.id)):
        return None
    folder, name, group = clip.groups()
    # One class is spelt differently in its folder and in its files.
    category = folder if folder and folder.lower() == name.lower() else name
    split = "test" if int(group) <= LAST_TEST_GROUP else "train"
    return replace(video, category=category, group=f"{category}_g{group}", split=split)


def read(path: Path) -> Dataset:
    named = _LIST_NAME.search(path.name)
    videos = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        row = _ROW.fullmatch(line.replace("\\", "/"))
        if video := row and described(Video(row[1], labelled=False)):
            side = named[1].lower() if named else None
            extra = {f"split{named[2]}": side} if named and side else {}
            videos.append(replace(video, split=side, extra=extra))
        elif line:
            raise InputError(path, f"expected Class/v_Class_gNN_cNN.avi, not {shown(line)}", number)
    return Dataset(plain_name(path).stem, tuple(videos))


def merge(videos: Iterable[Video]) -> list[Video]:
    """One row a clip, with its side in each split; the lowest-numbered split is the one in use."""
    merged: dict[str, Video] = {}
    for video in sorted(videos, key=lambda video: list(video.extra)):
        if (first := merged.setdefault(video.id, video)) is not video:
            merged[video.id] = replace(first, extra={**first.extra, **video.extra})
    return sorted(merged.values(), key=lambda video: video.id)


def _recognises(_: Path, start: str) -> object:
    return _ROW.match(start.lstrip()[:1000].replace("\\", "/"))


FORMAT = Format("ucf101", (".txt",), _recognises, read, merge=merge)

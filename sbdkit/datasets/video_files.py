"""Joining annotations to the video files that they describe."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, warn
from sbdkit.core.ids import match_ids, video_ids
from sbdkit.core.wording import a_few
from sbdkit.datasets.readers import ucf101
from sbdkit.datasets.timelines import meant_for


def files_by_id(folder: Path) -> dict[str, Path]:
    from sbdkit.video import find_videos  # it loads the decoder, which labels alone do not need

    paths = find_videos(folder)
    return dict(zip(video_ids(paths, folder), paths, strict=True))


def for_timelines(timelines: Path, folder: str | os.PathLike[str] | None) -> AbstractContextManager[None]:
    """An editor's timeline needs its video while it is read, to turn times into frames."""
    if not folder or not Path(folder).is_dir():
        return nullcontext()
    return meant_for(timelines, lambda: files_by_id(Path(folder)).values())


def unlabelled(folder: Path) -> tuple[Video, ...]:
    """Every video in the tree. UCF101 clips get their class, group and split."""
    videos = [Video(name, path=path, labelled=False) for name, path in files_by_id(folder).items()]
    return tuple(ucf101.described(video) or video for video in videos)


def attached(
    dataset: Dataset, folder: Path, *, other_names: Mapping[str, str] | None = None, required: bool = True
) -> Dataset:
    """The dataset with the paths of those of its videos that are in `folder`, by id or by `other_names`."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder of videos")
    files, ids = files_by_id(folder), [video.id for video in dataset.videos]
    found = match_ids(ids, files)
    if other_names:
        renamed = {other_names[name]: name for name in ids if name in other_names and name not in found}
        found |= {renamed[other]: file for other, file in match_ids(renamed, files).items()}
    if required and not found:
        raise InputError(folder, f"holds none of the videos of {dataset.name}, such as {ids[0]}")
    videos = [
        replace(each, path=files[found[each.id]]) if each.id in found else each for each in dataset.videos
    ]
    if found and (absent := [video.id for video in videos if not video.path]):
        warn(f"{folder}: no file for {len(absent):,} of {len(ids):,} videos: {a_few(absent)}")
    if spare := sorted(files.keys() - found.values()):
        warn(f"{folder}: the annotations do not name {len(spare)} of its videos: {a_few(spare)}")
    return replace(dataset, videos=tuple(videos))

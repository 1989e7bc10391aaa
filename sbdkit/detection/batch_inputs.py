"""From what a user names to a list of videos, each with an id of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import file_stamp
from sbdkit.core.ids import ids_of_names, video_ids
from sbdkit.video.paths import find_videos, is_url

Named = str | os.PathLike[str]
VideosLike = Dataset | Named | Iterable[Video | Named]
"""A dataset, or any number of its videos, files, folders and URLs."""


class VideoFile(NamedTuple):
    id: str
    location: Path | str | None  # text for a URL; None where a dataset lacks the file
    size: int = 0  # in bytes, to tell long jobs from short ones
    stamp: str = ""  # changes when the file does


def list_videos(videos: VideosLike) -> list[VideoFile]:
    """Ids are relative to the folder given; if any would clash, to the folder that holds all the inputs."""
    if isinstance(videos, Dataset):
        videos = videos.videos
    given = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
    names = [each for each in given if not isinstance(each, Video)]
    found = [_local(each.id, each.path) for each in given if isinstance(each, Video)]
    found += _local_videos([Path(name) for name in names if not is_url(name)])
    found += [_url(str(name)) for name in dict.fromkeys(names) if is_url(name)]
    return list(_numbered_where_equal(found))


def _local_videos(given: list[Path]) -> list[VideoFile]:
    found: dict[str, tuple[str, Path]] = {}
    for path in given:
        paths, root = (find_videos(path), path) if path.is_dir() else ([path], path.parent)
        if not paths:
            raise InputError(path, "no videos in this folder")
        for video_id, file in zip(video_ids(paths, root), paths, strict=True):
            found.setdefault(os.path.abspath(file), (video_id, file))  # noqa: PTH100 (links keep their names)
    ids, files = [video_id for video_id, _ in found.values()], [file for _, file in found.values()]
    if len(given) > 1 and len({video_id.casefold() for video_id in ids}) < len(ids):
        ids = video_ids(files, Path(os.path.commonpath(list(found))))
    return list(map(_local, ids, files))


def _local(video_id: str, path: Path | None) -> VideoFile:
    if path is None:
        return VideoFile(video_id, None)
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return VideoFile(
            video_id, path, sum(file.stat().st_size for file in files), ",".join(map(file_stamp, files))
        )
    except OSError:
        return VideoFile(video_id, path)  # its worker will report why it cannot be read


def _url(url: str) -> VideoFile:
    parts = urlsplit(url)
    name = unquote(parts.path).rpartition("/")[2] or parts.hostname or parts.scheme
    return VideoFile(ids_of_names([name])[0], url)


def _numbered_where_equal(videos: list[VideoFile]) -> Iterator[VideoFile]:
    """URLs have no common folder that could tell them apart."""
    uses: Counter[str] = Counter()
    taken = {video.id for video in videos}
    for video in videos:
        uses[video.id] += 1
        if uses[video.id] == 1:
            yield video
            continue
        while (numbered := f"{video.id}~{uses[video.id]}") in taken:
            uses[video.id] += 1
        yield video._replace(id=numbered)

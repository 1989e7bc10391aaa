"""From what a user names to a list of videos, each with an id of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import common_folder, file_stamp
from sbdkit.core.ids import VIDEO_SUFFIXES, ids_of_names, video_ids
from sbdkit.core.urls import Url
from sbdkit.detection.single import id_of_source
from sbdkit.parallel.storage import downloaded, is_storage_uri, list_files
from sbdkit.video.paths import find_videos, is_url

Named = str | os.PathLike[str]


class VideoFile(NamedTuple):
    id: str
    location: Path | str | None  # text for a URL; None where a dataset lacks the file
    size: int = 0  # in bytes, to tell long jobs from short ones
    stamp: str = ""  # changes when the file does


VideosLike = Dataset | Named | Iterable[Video | VideoFile | Named]
"""A dataset, or any number of its videos, files, folders, URLs and storage URIs such as `s3://bucket/tree`."""


def list_videos(videos: VideosLike) -> list[VideoFile]:
    """Ids are relative to the folder given; if any would clash, to the folder that holds all the inputs."""
    if isinstance(videos, Dataset):
        videos = videos.videos
    given = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
    names = [each for each in given if not isinstance(each, Video | VideoFile)]
    found = [each for each in given if isinstance(each, VideoFile)]
    found += [_local(each.id, each.path) for each in given if isinstance(each, Video)]
    found += _local_videos([Path(name) for name in names if not is_url(name)])
    urls = (Url(name) for name in names if isinstance(name, str) and is_url(name))
    for url in {url.full: url for url in urls}.values():
        found += _stored_videos(url) if is_storage_uri(url) else [VideoFile(id_of_source(url), url)]
    return list(_numbered_where_equal(found))


@contextmanager
def opened(video: VideoFile) -> Iterator[Path | str]:
    """What to give the decoder. Errors name the video's own place, not that of a scratch copy."""
    if video.location is None:
        raise InputError(video.id, "the dataset has no file for this video")
    if isinstance(video.location, Path) or not is_storage_uri(video.location):
        yield video.location
        return
    with downloaded(video.location) as copy:
        try:
            yield copy
        except InputError as error:
            raise InputError(video.location, error.cause) from error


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
        top = common_folder(list(map(Path, found)))
        ids = video_ids(files, None if top is None else Path(top))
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


def _stored_videos(uri: str) -> list[VideoFile]:
    files, is_folder = list_files(uri)
    if is_folder:
        visible = (file for file in files if not any(part.startswith(".") for part in file.name.parts))
        files = [file for file in visible if file.name.suffix.lower() in VIDEO_SUFFIXES]
    if not files:
        raise InputError(uri, "no videos in this folder")
    ids = ids_of_names([str(file.name) for file in files])
    return [VideoFile(name, file.uri, file.size, file.stamp) for name, file in zip(ids, files, strict=True)]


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

"""From what a user names to a list of videos, each with an id of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import STDIN, common_folder
from sbdkit.core.ids import VIDEO_SUFFIXES, ids_of_names, video_ids
from sbdkit.core.results import Detection
from sbdkit.core.urls import Url, is_url
from sbdkit.detectors.scanning import id_of_source
from sbdkit.parallel.storage import downloaded, is_storage_uri, list_files
from sbdkit.video.paths import as_titles, is_pattern, locate, pattern_files, walk_videos, without_pattern

Named = str | os.PathLike[str]


class VideoFile(NamedTuple):
    id: str
    place: str | None  # a `Url`, or a path as text, which takes far less memory than a `Path`
    size: int = 0  # in bytes, to tell long jobs from short ones
    modified_ns: int = 0
    given: Detection | None = None  # from a run that stands in for the detector
    is_saved: bool = False  # only `given` names the file, so it must be the one that was examined

    @classmethod
    def of(cls, video_id: str, path: Named | None) -> Self:
        if path is None or is_url(path):
            return cls(video_id, path if isinstance(path, Url) else None)
        if Path(path) == STDIN:
            return cls(video_id, os.fspath(STDIN))
        try:
            files = [file for _, file in pattern_files(Path(path))] if is_pattern(Path(path)) else [path]
            statuses = list(map(os.stat, files))
            statuses += [entry.stat() for entry in os.scandir(path)] if os.path.isdir(path) else []  # noqa: PTH112
        except (OSError, InputError):
            return cls(video_id, os.fspath(path))  # its worker will report why it cannot be read
        size, modified = sum(each.st_size for each in statuses), max(each.st_mtime_ns for each in statuses)
        return cls(video_id, os.fspath(path), size, modified)

    @property
    def path(self) -> Path | Url | None:
        return self.place if self.place is None or isinstance(self.place, Url) else Path(self.place)

    @property
    def stamp(self) -> str | None:
        """Changes when the file does. None if there is no file to look at."""
        return f"{self.size}:{self.modified_ns}" if self.size or self.modified_ns else None

    @contextmanager
    def opened(self) -> Iterator[Path | Url]:
        """What to give the decoder. Errors name the video's own place, not that of a scratch copy."""
        if (path := self.given.source if self.given and self.is_saved else self.path) is None:
            raise InputError(self.id, "there is no file for this video")
        if not is_storage_uri(path):
            yield path
            return
        with downloaded(Url(self.place or "")) as copy:
            try:
                yield copy
            except InputError as error:
                raise InputError(path, error.cause) if error.path == str(copy) else error from None


VideosLike = Dataset | Video | Named | Iterable[Video | VideoFile | Named]
"""A dataset, or any number of its videos, files, folders, URLs and storage URIs such as `s3://bucket/tree`."""


def as_list(videos: VideosLike) -> list[Video | VideoFile | Named]:
    videos = getattr(videos, "run", videos)  # of what `detect_videos` returned
    if isinstance(videos, Dataset):
        return list(videos.videos)
    return [videos] if isinstance(videos, Video | str | os.PathLike) else list(videos)


def list_videos(videos: VideosLike) -> list[VideoFile]:
    """Ids are relative to the folder given; if any would clash, to the folder that holds all the inputs."""
    given = as_list(videos)
    names = [each for each in given if not isinstance(each, Video | VideoFile)]
    found = [each for each in given if isinstance(each, VideoFile)]
    found += [VideoFile.of(each.id, each.path) for each in given if isinstance(each, Video)]
    local = [Path(locate(name)) for name in names if not is_url(name)]
    if STDIN in local:
        if len(given) > 1:
            raise UsageError("- is standard input, and must be the only input")
        return [VideoFile.of(id_of_source(STDIN), STDIN)]
    found += _local_videos(local)
    urls = (Url(name) for name in names if isinstance(name, str) and is_url(name))
    for url in {url.full: url for url in urls}.values():
        found += _stored_videos(url) if is_storage_uri(url) else [VideoFile(id_of_source(url), url)]
    return list(_numbered_where_equal(found)) if len(given) > 1 else found


def _local_videos(given: list[Path]) -> Iterator[VideoFile]:
    ids, files = [], []
    for path in given:
        paths, root = (
            (as_titles(walk_videos(path)), path) if path.is_dir() else ([os.fspath(path)], path.parent)
        )
        if not paths:
            raise InputError(path, "no videos in this folder")
        ids += _ids(paths, root)
        files += paths
    if len(given) > 1:
        firsts = {os.path.abspath(files[at]): at for at in reversed(range(len(files)))}  # noqa: PTH100 (links keep their names)
        ids, files = ([each[at] for at in sorted(firsts.values())] for each in (ids, files))
        if len({video_id.casefold() for video_id in ids}) < len(ids):
            top = common_folder(list(map(Path, firsts)))
            ids = _ids(files, None if top is None else Path(top))
    return map(VideoFile.of, ids, files)


def _ids(paths: list[str], root: Path | None) -> list[str]:
    """Patterns lose their placeholders, unless only those tell them apart."""
    plain = [str(without_pattern(Path(path))) if "%" in path or "#" in path else path for path in paths]
    return video_ids(plain if len(set(plain)) == len(plain) else paths, root)


def _stored_videos(uri: str) -> list[VideoFile]:
    files, is_folder = list_files(uri)
    if is_folder:
        visible = (file for file in files if not any(part.startswith(".") for part in file.name.parts))
        files = [file for file in visible if file.name.suffix.lower() in VIDEO_SUFFIXES]
    if not files:
        raise InputError(uri, "no videos in this folder")
    named = zip(ids_of_names([str(file.name) for file in files]), files, strict=True)
    return [VideoFile(name, file.uri, file.size, file.modified_ns) for name, file in named]


def _numbered_where_equal(videos: list[VideoFile]) -> Iterator[VideoFile]:
    """URLs have no common folder that could tell them apart."""
    uses: Counter[str] = Counter()
    taken = {video.id for video in videos}
    for video in videos:
        uses[video.id] += 1
        while (numbered := f"{video.id}~{uses[video.id]}") in taken and uses[video.id] > 1:
            uses[video.id] += 1
        yield video if uses[video.id] == 1 else video._replace(id=numbered)

"""Telling by their names what is a video: files, folders of numbered images and URLs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn
from urllib.parse import SplitResult, unquote, urlsplit

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.ids import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from sbdkit.core.urls import Url
from sbdkit.core.urls import is_url as is_url

_NUMBERED = re.compile(r"(|.*\D)(\d+)(\D*)", re.DOTALL)


def locate(source: str | os.PathLike[str]) -> Path | Url:
    """A `Path` for whatever is local, a `file:` URL included."""
    if not (isinstance(source, str) and is_url(source)):
        return Path(source)
    url = Url(source)
    return Path(path_of_file_url(url)) if url_parts(url).scheme == "file" else url


def path_of_file_url(url: str, is_windows: bool = os.name == "nt") -> str:
    parts = url_parts(url)
    path = unquote(parts.path, errors="surrogateescape")
    if not is_windows:
        return path
    if parts.netloc.endswith(":"):  # file://C:/, as people type it
        return parts.netloc + path
    if parts.netloc not in ("", "localhost"):
        return f"//{parts.netloc}{path}"
    return re.sub(r"^/(?=[A-Za-z]:)", "", path)


def url_parts(url: str) -> SplitResult:
    try:
        return urlsplit(Url(url))
    except ValueError as error:
        raise UsageError(f"'{Url(url)}' is not a URL: {error}") from None


def find_videos(folder: str | os.PathLike[str]) -> list[Path]:
    """The video files in a tree, sorted. If it has none, its folders of numbered images."""
    return list(map(Path, walk_videos(folder)))


def walk_videos(folder: str | os.PathLike[str]) -> list[str]:
    """As `find_videos`, but as text, which takes a fifth of the memory.

    Images beside video files are taken for thumbnails. Hidden files and folders are left out. A subfolder
    that cannot be listed is included, so that it fails like a bad file and does not stop the rest.
    """
    videos, image_folders = [], []
    visited = set()
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name for name in _visible(folders) if not _leads_back(Path(parent, name), visited)
        )
        videos += [str(Path(parent, name)) for name in _visible(names) if _suffix(name) in VIDEO_SUFFIXES]
        if not videos and any(len(sequence) > 1 for sequence in _sequences(names)):
            image_folders.append(str(Path(parent)))
    if not visited:
        _refuse(errors[0])
    found = [*(videos or image_folders), *(str(Path(error.filename)) for error in errors)]
    return sorted(found, key=lambda path: os.path.normcase(path).replace(os.sep, "\0"))


def is_image_folder(source: str | os.PathLike[str]) -> bool:
    """Whether this folder is one video, rather than a collection of them."""
    return not is_url(source) and Path(source).is_dir() and find_videos(source)[:1] == [Path(source)]


def numbered_images(folder: Path) -> list[tuple[int, Path]]:
    """The frames of an image folder with their numbers, in order."""
    try:
        sequences = _sequences(path.name for path in folder.iterdir())
    except OSError as error:
        _refuse(error)
    sequences = [sequence for sequence in sequences if len(sequence) > 1] or sequences
    if not sequences:
        raise InputError(folder, "a folder without numbered images")
    if len(sequences) > 1:
        one, other = sorted(sequence[0][1] for sequence in sequences)[:2]
        raise InputError(folder, f"more than one sequence of images, such as {one} and {other}")
    return [(number, folder / name) for number, name in sequences[0]]


def _sequences(names: Iterable[str]) -> list[list[tuple[int, str]]]:
    """Images whose names differ only in their last number."""
    found = defaultdict(list)
    for name in _visible(names):
        if _suffix(name) in IMAGE_SUFFIXES and (parts := _NUMBERED.fullmatch(name.rpartition(".")[0])):
            pattern = parts[1].lower(), parts[3].lower(), _suffix(name).replace("jpeg", "jpg")
            found[pattern].append((int(parts[2]), name))
    return [sorted(sequence) for sequence in found.values()]


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(".")]


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _leads_back(folder: Path, visited: set[str]) -> bool:
    return folder.is_symlink() and os.path.realpath(folder) in visited


def _refuse(error: OSError) -> NoReturn:
    raise InputError(error.filename, str(error.strerror)) from error

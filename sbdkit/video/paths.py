"""Telling by their names what is a video: files, numbered images, a DVD's titles and URLs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn
from urllib.parse import SplitResult, unquote, urlsplit

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import STDIN
from sbdkit.core.ids import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from sbdkit.core.urls import Url
from sbdkit.core.urls import is_url as is_url

_NUMBERED = re.compile(r"(|.*\D)(\d+)(\D*)", re.DOTALL)
# The last `%d`, `%04d` or `####` in a name
_PATTERN = re.compile(r"(.*)(?:%(\d{0,2})d|(?<!#)(#+))(.*)", re.DOTALL)
_DVD_PART = re.compile(r"(VTS_\d\d_)([0-9])(\.VOB)", re.IGNORECASE)
_DVD_SUFFIX = ".vob"


def locate(source: str | os.PathLike[str]) -> Path | Url:
    """A `Path` for whatever is local, a `file:` URL included."""
    if not (isinstance(source, str) and is_url(source)):
        is_file_named_dash = Path(source) == STDIN and os.fspath(source) != "-"
        return Path(source).absolute() if is_file_named_dash else Path(source)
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


def is_pattern(path: Path) -> bool:
    """Whether it stands for numbered files, as `f%04d.png` does. A file that has this very name wins."""
    has_numbers = _suffix(path.name) in {*IMAGE_SUFFIXES, _DVD_SUFFIX} and _PATTERN.fullmatch(path.name)
    return bool(has_numbers) and not os.path.lexists(path)


def is_dvd_title(path: Path) -> bool:
    return _suffix(path.name) == _DVD_SUFFIX and is_pattern(path)


def can_reopen(location: str | Path) -> bool:
    """Whether it is a local file or title, which never keeps a reader waiting."""
    return isinstance(location, Path) and location != STDIN and (location.is_file() or is_dvd_title(location))


def is_image_sequence(path: Path) -> bool:
    return path != STDIN and (path.is_dir() or (is_pattern(path) and not is_dvd_title(path)))


def pattern_files(pattern: Path) -> list[tuple[int, Path]]:
    """The files that a pattern stands for, with their numbers, in order."""
    if found := sorted(matching(pattern, _names_in(pattern.parent))):
        return found
    before, digits, after = _pattern_parts(pattern)
    raise InputError(pattern, f"no file has such a name, as {before}{'1'.zfill(digits)}{after}")


def matching(pattern: Path, names: Iterable[str]) -> list[tuple[int, Path]]:
    """Of these names in its folder, those that a pattern stands for, with their numbers."""
    before, digits, after = _pattern_parts(pattern)
    shape = re.compile(rf"{re.escape(before)}([0-9]+){re.escape(after)}")
    lowest = int(is_dvd_title(pattern))  # part 0 is a menu
    return [
        (number, pattern.with_name(name))
        for name in names
        if (parts := shape.fullmatch(name))
        and (number := int(parts[1])) >= lowest
        and parts[1] == str(number).zfill(digits)
    ]


def without_pattern(path: Path) -> Path:
    """What a video is named after: `shot.%04d.exr` gives `shot.exr`, and `a/%d.png` gives `a/a.png`."""
    if not is_pattern(path):
        return path
    before, _, after = _pattern_parts(path)
    stem = (before.rstrip("._- ") + after.removesuffix(path.suffix)).strip("._- ")
    return path.with_name((stem or path.resolve().parent.name) + path.suffix)


def _pattern_parts(pattern: Path) -> tuple[str, int, str]:
    """The text before the number, its fewest digits, and the text after it."""
    parts = _PATTERN.fullmatch(pattern.name)
    assert parts
    before, width, hashes, after = (part.replace("%%", "%") for part in parts.groups(""))
    return before, len(hashes) or int(width or 1), after


def as_titles(videos: Iterable[str]) -> list[str]:
    """With a pattern in place of the files of each DVD title, and without the menus beside them."""
    found: dict[str, None] = {}
    for video in videos:
        folder, name = os.path.split(video)
        if parts := _DVD_PART.fullmatch(name):
            if parts[2] != "0":
                found[str(Path(folder, f"{parts[1]}%d{parts[3]}"))] = None
        elif name.upper() != "VIDEO_TS.VOB":
            found[video] = None
    return list(found)


def only_title(folder: Path) -> Path | None:
    """For a caller that needs one video: the title of a DVD's folder. None if it is no such folder."""
    names = _names_in(folder)
    if inner := next((name for name in names if name.upper() == "VIDEO_TS"), None):
        return only_title(folder / inner)
    titles = sorted(as_titles(str(folder / name) for name in names if _DVD_PART.fullmatch(name)))
    if len(titles) > 1:
        raise InputError(folder, f"a DVD with {len(titles)} titles; name one, such as {titles[0]}")
    return Path(titles[0]) if titles else None


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a `Path` for each of 100,000 images takes a second)
    except OSError as error:
        _refuse(error)


def numbered_images(folder: Path) -> list[tuple[int, Path]]:
    """The frames of an image folder or a pattern with their numbers, in order."""
    if is_pattern(folder):
        return pattern_files(folder)
    sequences = _sequences(_names_in(folder))
    sequences = [sequence for sequence in sequences if len(sequence) > 1] or sequences
    if not sequences:
        raise InputError(folder, "a folder without numbered images")
    if len(sequences) > 1:
        one, other = sorted(sequence[0][1] for sequence in sequences)[:2]
        cause = f"more than one sequence of images, such as {one} and {other}"
        raise InputError(folder, f"{cause}; name one with a pattern, such as f%04d.png")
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

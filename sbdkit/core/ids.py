"""Video ids: how files get them, and when two of them mean the same video."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath
from types import ModuleType

from sbdkit.core.files import portable_path


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


VIDEO_SUFFIXES = _suffixes(
    "264 265 3g2 3gp 3gpp amv asf avi dav divx dv dvr-ms f4v flv gif h264 h265 hevc ivf m1v m2t m2ts m2v m4v "
    "mj2 mjpeg mjpg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mts mxf nut obu ogm ogv qt rm rmvb tod trp ts vob "
    "vro webm wmv wtv y4m"
)
IMAGE_SUFFIXES = _suffixes("bmp dpx exr jp2 jpeg jpg pgm png ppm tga tif tiff webp")


def video_ids(paths: Sequence[Path | str], root: Path | None) -> list[str]:
    """The id of each path, in order: relative to `root` and without extension.

    Files that would share an id, such as `a.mp4` and `a.mkv`, keep their extensions.
    """

    def stem(path: Path, name: PurePosixPath) -> str:
        return path.absolute().name if not name.name else str(name if path.is_dir() else name.with_suffix(""))

    names = [name_below(Path(path), root) for path in paths]
    return _kept_apart(
        names, [stem(Path(path), PurePosixPath(name)) for path, name in zip(paths, names, strict=True)]
    )


def name_below(path: os.PathLike[str], root: os.PathLike[str] | None, system: ModuleType = os.path) -> str:
    """Where there is no root, as for files on several drives, the drive stands as the first folder."""
    if root is not None:
        return portable_path(path, root, system)
    return system.abspath(path).replace(system.sep, "/").replace(":", "").lstrip("/")


def ids_of_names(names: Sequence[str]) -> list[str]:
    """The ids of videos that an annotation file names, with or without their extensions."""
    return _kept_apart(names, [without_video_suffix(name) for name in names])


def without_video_suffix(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in VIDEO_SUFFIXES else name


def _kept_apart(names: Sequence[str], stems: Sequence[str]) -> list[str]:
    stem_of = dict(zip(names, stems, strict=True))
    folded = sorted(stem.casefold() for stem in stem_of.values())
    shared = {stem for stem, following in pairwise(folded) if stem == following}
    return [
        name if stem.casefold() in shared or stem in stem_of else stem
        for name, stem in zip(names, stems, strict=True)
    ]


def spellings(names: Iterable[str]) -> list[list[str]]:
    """The names in one table, grouped by the video that they mean, as `a`, `A` and `a.mp4` all do.

    Where sbdkit writes two videos of one stem it gives both their extensions, so those stay apart.
    """
    groups = defaultdict(list)
    for name in names:
        groups[_path_key(name).removeprefix("./")].append(name)
    found = []
    for group in groups.values():
        files = {_file_key(name) for name in group if without_video_suffix(name) != name}
        is_one = len(files) <= 1 and any(without_video_suffix(name) == name for name in group)
        found += [group] if is_one else [[name] for name in group]
    return found


def match_ids(left: Iterable[str], right: Iterable[str]) -> dict[str, str]:
    """For each id on the left, the one on the right that means the same video, if any.

    Ids match when equal, ignoring case; failing that by their last part, if it is unique on both sides.
    An extension that someone left on an id makes no difference, unless it tells two videos apart.
    """
    left, right = list(dict.fromkeys(left)), list(dict.fromkeys(right))
    taken = set(left) & set(right)
    matches = {name: name for name in left if name in taken}
    for key in (_folded, _path_key, _file_key, _stem_key):
        if len(matches) == min(len(left), len(right)):
            break
        partners = _unique_by(key, right)
        for shared, name in _unique_by(key, left).items():
            if name not in matches and shared in partners and partners[shared] not in taken:
                matches[name] = partners[shared]
                taken.add(partners[shared])
    return {name: matches[name] for name in left if name in matches}


def _unique_by(key: Callable[[str], str], names: list[str]) -> dict[str, str]:
    keys = [key(name) for name in names]
    uses = Counter(keys)
    return {shared: name for shared, name in zip(keys, names, strict=True) if uses[shared] == 1}


def _folded(name: str) -> str:
    """The same for a name as Windows and macOS spell it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _path_key(name: str) -> str:
    return without_video_suffix(_folded(name))


def _file_key(name: str) -> str:
    return _folded(name).rpartition("/")[2]


def _stem_key(name: str) -> str:
    return without_video_suffix(_file_key(name))

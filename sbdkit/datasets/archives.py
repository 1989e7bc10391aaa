"""Annotation files out of the archives in which their makers send them."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sbdkit.core.errors import InputError
from sbdkit.core.overwriting import relative_path
from sbdkit.datasets.formats import may_be_annotations, recognise
from sbdkit.datasets.text import MAX_FILE_BYTES

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")


def archives_in(path: Path) -> list[Path]:
    """Those in a tree, or the file itself if it is one."""
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    return [file for file in files if file.name.lower().endswith(SUFFIXES) and file.is_file()]


def unpack_annotations(archive: Path, folder: Path) -> None:
    """Only plain files that may be annotations, and never outside `folder`."""
    room = MAX_FILE_BYTES
    try:
        for name, content in _members(archive):
            # Some of Windows' programs write backslashes.
            if may_be_annotations(path := folder / relative_path(name.replace("\\", "/"))):
                data = content.read(room + 1)
                if (room := room - len(data)) < 0:
                    raise InputError(archive, f"its text files pass the limit of {MAX_FILE_BYTES >> 20} MB")
                if path.exists() and path.read_bytes() != data and recognise(path):
                    raise InputError(archive, f"its {name} differs from another archive's; keep one of them")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(archive, "cannot be unpacked; download it again, or unpack it yourself") from error


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield from ((each.filename, zipped.open(each)) for each in zipped.infolist() if not each.is_dir())
        return
    with tarfile.open(archive) as tarred:
        for each in tarred:
            if each.isfile() and (content := tarred.extractfile(each)):
                yield each.name, content

"""Files that every machine of a cluster can reach, through pyarrow's file systems."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import atomic_file, file_stamp
from sbdkit.core.progress import heartbeat
from sbdkit.core.urls import Url, is_url

_SCHEMES = tuple(f"{name}://" for name in ("abfs", "abfss", "file", "gcs", "gs", "hdfs", "s3"))
_CHUNK_BYTES = 8 << 20


class StoredFile(NamedTuple):
    uri: Url
    name: PurePosixPath  # relative to the folder that was listed
    size: int
    modified_ns: int

    @property
    def stamp(self) -> str:
        return f"{self.size}:{self.modified_ns}"


def is_storage_uri(place: object) -> bool:
    return isinstance(place, str) and place.startswith(_SCHEMES)


def list_files(uri: str) -> tuple[list[StoredFile], bool]:
    """The file at `uri` or those in the tree below it, by name; and whether it is a folder."""
    from pyarrow.fs import FileSelector, FileType

    with _file_system(uri) as (system, root):
        top = system.get_file_info(root)
        if top.type == FileType.NotFound:
            raise InputError(uri, "no such file or folder")
        if top.is_file:
            return [StoredFile(Url(uri), PurePosixPath(top.base_name), top.size, top.mtime_ns or 0)], False
        files = (info for info in system.get_file_info(FileSelector(root, recursive=True)) if info.is_file)
        named = sorted(
            (PurePosixPath(each.path).relative_to(root), each.size, each.mtime_ns) for each in files
        )
    return [StoredFile(below(uri, name), name, size, time or 0) for name, size, time in named], True


@contextmanager
def downloaded(uri: str) -> Iterator[Path]:
    """A local copy for the length of the block, since a decoder must be able to seek."""
    with tempfile.TemporaryDirectory(prefix="sbdkit-") as scratch:
        yield download(uri, Path(scratch, _last_part(uri)))


def mirrored(place: str, staging: Path) -> str:
    """`place`, or for a URI a copy of its tree under `staging`. Later calls fetch only changes."""
    if not is_storage_uri(place):
        return place
    root = stand_in(place, staging, "mirror")
    wanted = {root / file.name: file for file in list_files(place)[0] if ".." not in file.name.parts}
    for copy in root.rglob("*"):
        if copy.is_file() and (copy not in wanted or file_stamp(copy) != wanted[copy].stamp):
            copy.unlink()
    for copy, file in wanted.items():
        if not copy.exists():
            os.utime(download(file.uri, copy), ns=(file.modified_ns, file.modified_ns))
    return str(root)


@contextmanager
def staged(place: str | os.PathLike[str], staging: Path, overwrite: bool = False) -> Iterator[Path]:
    """Where to write the file or folder `place`. For a URI that is under `staging`, and uploaded at the end.

    The path depends only on the URI, and stays if the block fails, so that a job can resume. A URI that
    holds files is refused without `overwrite`, since the upload would mix them with new ones.
    """
    if not (isinstance(place, str) and is_url(place)):
        yield Path(place)
        return
    uri = Url(place)
    if files_in_output(uri) and not overwrite:
        raise InputError(uri, "already holds files: choose another name, or give detect or synth --overwrite")
    local = stand_in(uri, staging, "staged")
    local.parent.mkdir(parents=True, exist_ok=True)
    yield local
    if local.exists():
        upload(local, uri)
    shutil.rmtree(local.parent)


def files_in_output(uri: Url) -> list[StoredFile]:
    """Asked before a job, which a wrong bucket or key should stop before its work."""
    if not is_storage_uri(uri):
        raise UsageError(f"{uri}: cannot be written to; use a path, or one of {', '.join(_SCHEMES)}")
    with _file_system(uri) as (system, root):
        is_there = system.get_file_info(root).type.name != "NotFound"
    return list_files(uri)[0] if is_there else []


def stand_in(uri: str, staging: Path, purpose: str) -> Path:
    digest = hashlib.sha256(os.fsencode(Url(uri).identity)).hexdigest()
    return staging / f".{purpose}-{digest[:16]}" / _last_part(uri)


def _last_part(uri: str) -> str:
    return PurePosixPath(unquote(Url(uri).place.partition("/")[2])).name.lstrip(".") or "root"


def download(uri: str, copy: Path) -> Path:
    with (
        _file_system(uri) as (system, path),
        system.open_input_stream(path, compression=None) as source,
        atomic_file(copy) as scratch,
        scratch.open("wb") as target,
    ):
        while chunk := source.read(_CHUNK_BYTES):  # `copy_files` would give no heartbeat
            target.write(chunk)
            heartbeat()
    return copy


def upload(local: Path, uri: str) -> None:
    """Copy a file to `uri`, or a tree's files below it."""
    with _file_system(uri) as (system, root):
        for file in sorted(local.rglob("*")) if local.is_dir() else [local]:
            if file.is_file():
                # A store holds only UTF-8, so other bytes in a name are spelt out.
                name = file.relative_to(local).as_posix().encode(errors="backslashreplace").decode()
                path = PurePosixPath(root, name)
                if system.type_name in ("local", "hdfs"):  # object stores have no folders to make
                    system.create_dir(str(path.parent))
                with file.open("rb") as source, system.open_output_stream(str(path), None) as target:
                    shutil.copyfileobj(source, target, _CHUNK_BYTES)


def remove(uri: str) -> None:
    with _file_system(uri) as (system, path):
        system.delete_file(path)


def below(uri: str, name: PurePosixPath) -> Url:
    url = Url(uri)
    return Url(f"{url.scheme}{url.login}{url.place.rstrip('/')}/{quote(str(name))}{url.query}")


def _escaped(url: Url) -> str:
    """pyarrow takes only strict URIs, and people type accents, spaces and keys as they are."""
    login = url.login and f"{_quoted(url.login[:-1], ':')}@"
    return url.scheme + login + _quoted(url.place, "/:@") + _quoted(url.query, "?&=/:+,;@")


def _quoted(text: str, safe: str) -> str:
    """Escapes that are already there stay."""
    return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), f"{safe}%", errors="surrogateescape")


@contextmanager
def _file_system(uri: str) -> Iterator[tuple[Any, str]]:
    import pyarrow
    from pyarrow.fs import FileSystem

    url = Url(uri)
    try:
        yield FileSystem.from_uri(_escaped(url))
    except (OSError, UnicodeError, pyarrow.ArrowException) as error:
        raise InputError(url, " ".join(str(error).split())) from None  # its own text may quote the key

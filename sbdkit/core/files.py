"""Writing that leaves either the whole result or nothing."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from sbdkit.core.urls import Url, is_url

STDIN = Path("-")


def is_pipe(source: object) -> bool:
    """Whether it is standard input or a named pipe, which can be read only once."""
    return isinstance(source, Path) and (source == STDIN or source.is_fifo())


def _hidden_sibling(path: Path) -> Path:
    # The suffix stays, because encoders and plotting libraries choose a format by it.
    return path.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")


@contextmanager
def scratch_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and remove whatever is still there afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _hidden_sibling(path)
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` if the block ends well."""
    with scratch_file(path) as scratch:
        yield scratch
        scratch.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` whole. The caller must know that `path` is ours."""
    scratch, old = _hidden_sibling(path), _hidden_sibling(path)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if path.exists():
            path.rename(old)
        scratch.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a link that leads to itself to fail when it is opened."""
    return Path(os.path.realpath(path))


def source_identity(source: Path | str | None) -> Path | str | None:
    """What tells one video's place from another's. It is for hashes, since a URL keeps its query."""
    if isinstance(source, Path):
        return source if source == STDIN else real_path(source)
    return Url(source).identity if source and is_url(source) else source


def portable_path(path: os.PathLike[str], start: os.PathLike[str], system: ModuleType = os.path) -> str:
    """`path` from `start`, with forward slashes. On another drive there is no way, so it stays absolute."""
    try:
        text = system.relpath(path, start)
    except ValueError:
        text = system.abspath(path)
    return text.replace(system.sep, "/")


def common_folder(paths: Sequence[os.PathLike[str]], system: ModuleType = os.path) -> str | None:
    """The deepest path that holds them all, or None if they are on several drives."""
    try:
        return system.commonpath(paths)
    except ValueError:
        return None


def content_hash(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def file_stamp(path: Path) -> str:
    """Changes when the file does, without reading it."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def remove_journal(folder: Path) -> None:
    """Unlike `shutil.rmtree`, this does not list the files first: there is one for each video of a job."""
    with suppress(OSError):
        with os.scandir(folder) as entries:
            for entry in entries:
                Path(entry.path).unlink()
        folder.rmdir()

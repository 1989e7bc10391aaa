"""Where results may be written: never over a video or anything that a person has made or edited."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sbdkit.core.errors import UsageError
from sbdkit.core.files import file_stamp, real_path, source_identity, write_text
from sbdkit.core.urls import is_url
from sbdkit.core.workspace import cache_folder

Numbered = dict[tuple[str, str], list[Path]]
_NUMBERED = re.compile(r"(.*)-\d{3,}(\.\w+)", re.DOTALL)


class Written:
    """The files that a job wrote in a folder. While they are unchanged, doing it again may replace them.

    The record is kept in the cache, so losing it only makes the next attempt more careful.
    """

    def __init__(self, folder: Path, *job: object) -> None:
        key = hashlib.sha256(ascii([str(part) for part in (real_path(folder), *job)]).encode()).hexdigest()
        self._folder = folder
        self._record = cache_folder() / "written" / f"{key[:32]}.json"
        self._stamps: set[tuple[str, str]] = set()
        with suppress(OSError, ValueError):
            self._stamps = {(name, stamp) for name, stamp in json.loads(self._record.read_bytes())}

    def _is_unchanged(self, name: str) -> bool:
        path = self._folder / name
        return path.is_file() and (name, file_stamp(path)) in self._stamps

    def check(self, name: str, overwrite: bool) -> None:
        path = self._folder / name
        if not path.exists():
            return
        if not path.is_file():
            raise UsageError(f"{path}: {'a folder' if path.is_dir() else 'not a plain file'}")
        if not overwrite and path.stat().st_size and not self._is_unchanged(name):
            raise UsageError(
                f"{path}: exists, and is edited or not from this job; choose another name or use --overwrite"
            )

    def scratch_folder(self) -> tempfile.TemporaryDirectory[str]:
        self._folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".partial-", dir=self._folder)

    def replace_with(self, files: Mapping[str, Path]) -> None:
        """Move finished files to their names. Earlier ones that are left would pass for new, so they go."""
        old = {(name, stamp) for name, stamp in self._stamps if self._is_unchanged(name)}
        # Recorded before they are moved, so that a kill cannot leave a file that looks foreign.
        self._stamps = old | {(name, file_stamp(path)) for name, path in files.items()}
        with suppress(OSError):
            write_text(self._record, json.dumps(list(self._stamps)))
        for name, path in files.items():
            path.replace(self._folder / name)
        for name in {name for name, _ in old} - files.keys():
            (self._folder / name).unlink()


class Series:
    """A numbered file for each shot of one video: `ID-001.SUFFIX`, `ID-002.SUFFIX` and so on."""

    def __init__(self, folder: Path, video_id: str, source: Path | str | None, suffix: str) -> None:
        base = folder / relative_path(video_id)
        self.folder, self._stem, self._suffix = base.parent, base.name, suffix
        self._source = source_identity(source)
        self.written = Written(base.parent, base.name, self._source, suffix)

    def path(self, number: int, count: int) -> Path:
        return self.folder / f"{self._stem}-{number:0{max(3, len(str(count)))}d}{self._suffix}"

    def check(self, present: Numbered, overwrite: bool) -> None:
        """`present` is `numbered_files` of the folder, which many videos may share."""
        check_writable(self.path(1, 1))
        for path in present.get((self._stem, self._suffix), []):
            if real_path(path) == self._source:
                raise UsageError(f"{path}: an input cannot be an output")
            self.written.check(path.name, overwrite)


def numbered_files(folder: Path) -> Numbered:
    """The series in a folder, by stem and suffix."""
    found: Numbered = {}
    for path in folder.iterdir() if folder.is_dir() else ():
        if parts := _NUMBERED.fullmatch(path.name):
            found.setdefault((parts[1], parts[2]), []).append(path)
    return found


def relative_path(video_id: str) -> str:
    """An id as a path that stays inside its folder, whatever a run's file says."""
    if os.sep == "\\":  # there a colon would name a drive
        video_id = video_id.replace("\\", "/").replace(":", "_")
    parts = PurePosixPath(video_id.lstrip("/")).parts
    return "/".join("__" if part == ".." else part for part in parts) or "video"


def check_rereadable(source: Path | str | None, purpose: str) -> None:
    if isinstance(source, Path) and source.is_fifo():
        raise UsageError(f"{source}: a pipe can be read only once, which is not enough for {purpose}")


def check_writable(path: Path) -> None:
    """Leaves nothing behind: missing folders are made only when there is something to write."""
    if len(path.parts) > 1 and is_url(f"{path.parts[0]}//"):  # its key would become a folder's name
        raise UsageError(f"{path.as_posix()}: a URL cannot be written to here; name a local path")
    try:
        path.exists()  # fails for a name that is too long
        folder = next(folder for folder in real_path(path).parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({error.strerror})") from error

"""The rule for overwriting: a job replaces only files that it wrote, and that nobody has changed since."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from sbdkit.core.errors import UsageError
from sbdkit.core.files import file_stamp, is_pipe, real_path, scratch_file, source_identity, write_text
from sbdkit.core.urls import is_url
from sbdkit.core.workspace import cache_folder

Numbered = dict[tuple[str, str], list[str]]
_NUMBERED = re.compile(r"(.*)-\d{3,}(?:-\d\d(?=\.jpg))?(\.\w+)", re.DOTALL)


class Written:
    """The files that a job wrote in a folder.

    The record is in the cache or, if that cannot be written, hidden in the folder. Losing it only makes the
    next attempt more careful.
    """

    def __init__(self, folder: Path, *job: object) -> None:
        self.folder = folder
        parts = ascii([str(part) for part in (real_path(folder), *job)])
        self._key = hashlib.sha256(parts.encode()).hexdigest()[:32]
        self._records = cache_folder() / "written" / f"{self._key}.json", folder / f".sbdkit-{self._key}"
        self._stamps: set[tuple[str, str]] = set()
        for record in self._records:
            with suppress(OSError, ValueError):
                self._stamps |= {(name, stamp) for name, stamp in json.loads(record.read_bytes())}

    def is_unchanged(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and (name, file_stamp(path)) in self._stamps

    def adopt(self, names: Iterable[str]) -> None:
        """Take these files for the job's own, as after a copy, unless the record knows them otherwise."""
        self._stamps |= self._as_found(set(names) - {name for name, _ in self._stamps})

    def check(self, name: str, overwrite: bool) -> None:
        path = self.folder / name
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: {'a folder' if path.is_dir() else 'not a plain file'}")
        if not overwrite and path.exists() and path.stat().st_size and not self.is_unchanged(name):
            raise UsageError(
                f"{path}: exists, and is edited or not from this job; choose another name or use --overwrite"
            )

    def replace_with(self, files: Mapping[str, Path]) -> None:
        """Move finished files to their names. Earlier ones that are left would pass for new, so they go."""
        old = {(name, stamp) for name, stamp in self._stamps if self.is_unchanged(name)}
        # Recorded before they are moved, so that a kill cannot leave a file that looks foreign.
        self._save(old | {(name, file_stamp(path)) for name, path in files.items()})
        for name, path in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            path.replace(self.folder / name)
        for name in {name for name, _ in old} - files.keys():
            (self.folder / name).unlink()

    def record(self, names: Iterable[str]) -> None:
        """For files that had to be written in their place, because they hold paths relative to it."""
        self._save(self._as_found(names))

    def _as_found(self, names: Iterable[str]) -> set[tuple[str, str]]:
        return {(name, file_stamp(path)) for name in names if (path := self.folder / name).is_file()}

    def _save(self, stamps: set[tuple[str, str]]) -> None:
        self._stamps = stamps
        for record in self._records:
            with suppress(OSError):
                write_text(record, json.dumps(list(stamps)))
                break

    def write(self, contents: Mapping[str, bytes]) -> None:
        with self.scratch_folder() as scratch:
            files = {name: scratch / str(number) for number, name in enumerate(contents)}
            for name, content in contents.items():
                files[name].write_bytes(content)
            self.replace_with(files)

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """Its name is the job's own, so that the next try clears what a killed one left."""
        scratch = self.folder / f".partial-{self._key}"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` and is recorded as ours if the block ends well."""
    real = real_path(path)
    with scratch_file(real) as scratch:
        yield scratch
        Written(real.parent, real.name).replace_with({real.name: scratch})


class Series(Written):
    """A numbered file for each shot of one video: `ID-001.SUFFIX`, `ID-002.SUFFIX` and so on."""

    def __init__(self, folder: Path, video_id: str, source: Path | str | None, suffix: str) -> None:
        base = folder / relative_path(video_id)
        self._stem, self._suffix, self._source = base.name, suffix, source_identity(source)
        super().__init__(base.parent, base.name, self._source, suffix)

    def path(self, number: int, count: int) -> Path:
        return self.folder / f"{self._stem}-{number:0{max(3, len(str(count)))}d}{self._suffix}"

    def among(self, present: Numbered) -> list[str]:
        return present.get((self._stem, self._suffix), [])

    def check_all(self, present: Numbered, overwrite: bool) -> None:
        """`present` is `numbered_files` of the folder, which many videos may share."""
        if is_pipe(self._source):
            raise UsageError(f"{self._source}: a pipe can be read only once, and this reads it twice")
        if real_path(self.folder) == self._source:
            raise UsageError(f"{self.folder}: outputs cannot go among a video's own images")
        check_writable(self.path(1, 1))
        for name in self.among(present):
            if real_path(self.folder / name) == self._source:
                raise UsageError(f"{self.folder / name}: an input cannot be an output")
            self.check(name, overwrite)


def numbered_files(folder: Path) -> Numbered:
    """The series in a folder, by stem and suffix."""
    found: Numbered = {}
    for path in folder.iterdir() if folder.is_dir() else ():
        if parts := _NUMBERED.fullmatch(path.name):
            found.setdefault((parts[1], parts[2]), []).append(path.name)
    return found


def is_in_series(name: str, video_id: str) -> bool:
    """Whether a path below a job's folder is that of one of this video's numbered files."""
    parts = _NUMBERED.fullmatch(name)
    return parts is not None and parts[1] == relative_path(video_id)


def relative_path(video_id: str) -> str:
    """An id as a path that stays inside its folder, whatever a run's file says."""
    if os.sep == "\\":  # there a colon would name a drive
        video_id = video_id.replace("\\", "/").replace(":", "_")
    parts = PurePosixPath(video_id.lstrip("/")).parts
    return "/".join("__" if part == ".." else part for part in parts) or "video"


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

"""Where clips go: a local folder, or one in an object store."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from sbdkit.clips.table import CSV, PARQUET, Row, check_table, update_table
from sbdkit.core.errors import UsageError
from sbdkit.core.files import real_path, remove_journal
from sbdkit.core.overwriting import Numbered, Series, numbered_files
from sbdkit.core.urls import Url, is_url
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.jobs.inputs import VideoFile
from sbdkit.parallel import storage

SuffixOf = Callable[[VideoFile], str]


@dataclass(frozen=True)
class ClipFolder:
    """Clips are known by their names below it, such as `season/episode-001.mp4`."""

    folder: Path
    suffix: SuffixOf

    @property
    def journal(self) -> Path:
        return self.folder / ".split.resume"

    def name(self, series: Series, number: int, count: int) -> str:
        return series.path(number, count).relative_to(self.folder).as_posix()

    def place(self, name: str) -> Path | Url:
        return self.folder / name

    def series(self, video: VideoFile) -> Series:
        return Series(self.folder, video.id, video.path, self.suffix(video))

    def admit(self, videos: Sequence[VideoFile], overwrite: bool) -> Sequence[VideoFile]:
        """The videos to split, once it is clear that nothing of the user's would be replaced."""
        listing = lru_cache(16)(numbered_files)
        videos = self._without_own_clips(videos, listing)
        for series in map(self.series, videos):
            series.check_all(listing(series.folder), overwrite)
        check_table(self.folder, overwrite)
        return videos

    def _without_own_clips(
        self, videos: Sequence[VideoFile], listing: Callable[[Path], Numbered]
    ) -> Sequence[VideoFile]:
        """Clips of an earlier run may lie among the inputs. Any other input with a clip's name is refused."""
        is_ours = {}
        for series in map(self.series, videos if self.folder.is_dir() else ()):
            for name in series.among(listing(series.folder)):
                is_ours[os.fspath(real_path(series.folder / name))] = series.is_unchanged(name)
        kept = []
        for video in videos:
            place = os.fspath(real_path(video.path)) if is_ours and isinstance(video.path, Path) else ""
            if place not in is_ours:
                kept.append(video)
            elif not is_ours[place]:
                raise UsageError(f"{video.path}: an input cannot be an output; choose another folder with -o")
        return kept

    def checker(self) -> Callable[[VideoFile, Iterable[str]], bool]:
        """Tells whether a video's clips are still as they were written."""
        return lambda video, names: all(map(self.series(video).is_unchanged, map(_last_part, names)))

    def scratch_folder(self, series: Series) -> AbstractContextManager[Path]:
        return series.scratch_folder()

    def publish(self, series: Series, files: Mapping[str, Path]) -> None:
        series.replace_with({_last_part(name): file for name, file in files.items()})

    def write_table(self, videos: Collection[str], rows: Callable[[], Iterable[Row]]) -> None:
        update_table(self.folder, videos, rows)

    def forget_job(self) -> None:
        remove_journal(self.journal)


@dataclass(frozen=True)
class StoredClipFolder(ClipFolder):
    """Each worker uploads its own clips. The local folder holds only the journal and the table."""

    uri: Url

    def place(self, name: str) -> Url:
        return storage.below(self.uri, PurePosixPath(_spelt(name)))

    def admit(self, videos: Sequence[VideoFile], overwrite: bool) -> Sequence[VideoFile]:
        present = {str(file.name): file.uri for file in storage.files_in_output(self.uri)}
        if present and not overwrite and not self.journal.is_dir():
            raise UsageError(f"{self.uri}: already holds files; choose another name or use --overwrite")
        for series in map(self.series, videos):
            series.check_all({}, overwrite)
        self.journal.mkdir(parents=True, exist_ok=True)  # from here on, what the store holds is this job's
        if PARQUET in present:
            storage.download(present[PARQUET], self.folder / PARQUET)
        return videos

    def checker(self) -> Callable[[VideoFile, Iterable[str]], bool]:
        present = cache(lambda: {str(file.name) for file in storage.files_in_output(self.uri)})
        return lambda _, names: present().issuperset(map(_spelt, names))

    @contextmanager
    def scratch_folder(self, series: Series) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="sbdkit-") as scratch:
            yield Path(scratch)

    def publish(self, series: Series, files: Mapping[str, Path]) -> None:
        for name, file in files.items():
            storage.upload(file, self.place(name))

    def write_table(self, videos: Collection[str], rows: Callable[[], Iterable[Row]]) -> None:
        super().write_table(videos, rows)
        for name in CSV, PARQUET:
            storage.upload(self.folder / name, self.place(name))

    def forget_job(self) -> None:
        shutil.rmtree(self.folder.parent)


def clip_folder(place: str | os.PathLike[str], suffix: SuffixOf, workspace: WorkspaceLike) -> ClipFolder:
    if not (isinstance(place, str) and is_url(place)):
        return ClipFolder(Path(place), suffix)
    local = storage.stand_in(Url(place), Workspace.find(workspace).root, "split")
    return StoredClipFolder(local, suffix, Url(place))


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _spelt(name: str) -> str:
    """A store holds only UTF-8."""
    return name.encode(errors="backslashreplace").decode()

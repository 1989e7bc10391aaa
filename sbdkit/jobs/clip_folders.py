"""Where clips go: a local folder, or one in an object store."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from sbdkit.clips.table import CSV, PARQUET, Row, check_table, stored_rows, update_table
from sbdkit.core.errors import UsageError
from sbdkit.core.files import real_path
from sbdkit.core.overwriting import Numbered, Series, is_in_series, numbered_files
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
        listed = {
            row["clip"]: row["bytes"] for row in self._listed_clips({_spelt(each.id) for each in videos})
        }
        is_ours = {
            os.fspath(real_path(self.folder / name)): size == listed[name]
            for name, size in self._sizes(listed).items()
        }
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

    def write_table(
        self, videos: Sequence[VideoFile], rows: Callable[[], Iterable[Row]], overwrite: bool
    ) -> None:
        """Earlier clips of these videos that no new one has replaced would pass for new, so they go.

        Those of another video with the same id stay, with their rows, unless `overwrite`.
        """
        by_id = {_spelt(video.id): video for video in videos}
        left = {row["clip"]: row for row in self._listed_clips(by_id)}
        for row in rows() if left else ():
            left.pop(_spelt(row["clip"] or ""), None)
        sizes, others = self._sizes(left), set()
        for name, row in left.items():
            if sizes.get(name) != row["bytes"]:  # gone, or edited and so the user's
                continue
            if overwrite or _is_from(row, by_id[row["video"]]):
                self._remove(name)
            else:
                others.add((row["video"], row["source"]))
        update_table(
            self.folder,
            lambda row: row["video"] in by_id and (row["video"], row["source"]) not in others,
            rows,
        )

    def _listed_clips(self, videos: Collection[str]) -> Iterator[Row]:
        """Only under names that a clip of theirs can have, whatever the table says."""
        for row in stored_rows(self.folder):
            if row["video"] in videos and is_in_series(row["clip"] or "", row["video"]):
                yield row

    def _sizes(self, names: Collection[str]) -> dict[str, int]:
        return {name: path.stat().st_size for name in names if (path := self.folder / name).is_file()}

    def _remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def forget_job(self) -> None:
        with suppress(OSError):  # another job may keep its entries there
            self.journal.rmdir()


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
            by_id = {_spelt(video.id): video for video in videos}
            for row in () if overwrite else self._listed_clips(by_id):
                if row["clip"] in present and not _is_from(row, by_id[row["video"]]):
                    cause = f"it is a clip of {row['source']}; choose another name or use --overwrite"
                    raise UsageError(f"{self.place(row['clip'])}: {cause}")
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

    def write_table(
        self, videos: Sequence[VideoFile], rows: Callable[[], Iterable[Row]], overwrite: bool
    ) -> None:
        super().write_table(videos, rows, overwrite)
        for name in CSV, PARQUET:
            storage.upload(self.folder / name, self.place(name))

    def _sizes(self, names: Collection[str]) -> dict[str, int]:
        return {str(file.name): file.size for file in (storage.files_in_output(self.uri) if names else ())}

    def _remove(self, name: str) -> None:
        storage.remove(self.place(name))

    def forget_job(self) -> None:
        shutil.rmtree(self.folder.parent)


def clip_folder(place: str | os.PathLike[str], suffix: SuffixOf, workspace: WorkspaceLike) -> ClipFolder:
    if not (isinstance(place, str) and is_url(place)):
        return ClipFolder(Path(place), suffix)
    local = storage.stand_in(Url(place), Workspace.find(workspace).root, "split")
    return StoredClipFolder(local, suffix, Url(place))


def source_text(video: VideoFile) -> str:
    """As the table has it."""
    return str(video.path.absolute() if isinstance(video.path, Path) else video.path)


def _is_from(row: Row, video: VideoFile) -> bool:
    if row["source"] == _spelt(source_text(video)):
        return True
    return isinstance(video.path, Path) and real_path(Path(row["source"])) == real_path(video.path)


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _spelt(name: str) -> str:
    """A store holds only UTF-8."""
    return name.encode(errors="backslashreplace").decode()

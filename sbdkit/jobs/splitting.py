"""Splitting videos into their shots."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sbdkit.clips.copying import copy_clips, copy_suffix
from sbdkit.clips.encoding import encode_clips
from sbdkit.clips.pictures import Encoding
from sbdkit.clips.tool import find_ffmpeg
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import real_path, remove_journal
from sbdkit.core.media import Length, LengthLike, parse_length
from sbdkit.core.overwriting import Numbered, Series, numbered_files
from sbdkit.core.progress import Progress, beating, no_progress
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot, find_shots
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.detectors.registry import DetectorLike
from sbdkit.detectors.scanning import Options
from sbdkit.jobs.detecting import Finder, plan_job
from sbdkit.jobs.inputs import VideoFile, VideosLike
from sbdkit.jobs.runner import FailedVideosError, Runner, Store
from sbdkit.parallel.storage import is_storage_uri
from sbdkit.video.decoder import RateLike, VideoReader
from sbdkit.video.frames import CropLike
from sbdkit.video.paths import is_pattern

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike


class Clip(NamedTuple):
    path: Path
    number: int  # of its shot, from 1
    frames: Shot  # what it holds
    shots: tuple[Shot, ...]  # what it stands for: just `frames`, unless keyframes moved a boundary

    @property
    def is_exact(self) -> bool:
        return self.shots == (self.frames,)


def split(
    source: VideosLike,
    folder: str | os.PathLike[str] = "clips",
    detector: DetectorLike | None = None,
    *,
    run: "RunLike | None" = None,
    run_format: str | None = None,
    skip_shorter: LengthLike | None = None,
    copy: bool = False,
    crf: float = 22,
    preset: str = "veryfast",
    threshold: float | None = None,
    gapless: bool | None = None,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
    start: LengthLike | None = None,
    end: LengthLike | None = None,
    crop: CropLike | None = None,
    rate: RateLike | None = None,
    exact: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    video_id: str | None = None,
    overwrite: bool = False,
    on_clip: Callable[[Clip], object] | None = None,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> list[Clip]:
    """Write `ID-001.mp4` and so on, each with exactly the frames and the sound of one shot.

    Of several videos, a bad one does not stop the rest: `FailedVideosError` lists those at the end.

    Args:
        source: Videos, folders or a dataset; or a `Detection` or a run, whose shots are then used.
        folder: Where the clips go.
        skip_shorter: Write no clip for a shorter shot.
        copy: Do not encode again, and move each boundary to the next keyframe.
        crf: x264's quality: lower is better, and 0 is lossless.
        preset: x264's speed, from `ultrafast` to `veryslow`.
        on_clip: Takes each clip as its video finishes, instead of the list that is returned.

    The other arguments are those of `detect` and `detect_to_files`.
    """
    options, runner = Options.among(locals()), Runner([], workers, progress, in_process=True)
    find_ffmpeg()
    find = plan_job(source, detector, run, run_format, options, workspace, runner)
    if video_id:
        if len(runner.videos) != 1:
            raise UsageError("`video_id` is for one video")
        runner.videos = [runner.videos[0]._replace(id=video_id)]
    work = _Splitter(
        find, Path(folder), None if copy else Encoding(crf, preset), parse_length(skip_shorter or 0)
    )
    listing = lru_cache(16)(numbered_files)
    runner.videos = work.without_own_clips(runner.videos, listing)
    for video in runner.videos:
        is_stream = isinstance(video.path, str) and not is_storage_uri(video.path)
        if copy and (
            is_stream or (isinstance(video.path, Path) and (video.path.is_dir() or is_pattern(video.path)))
        ):
            raise UsageError(f"{video.path}: --copy needs a video file")
        series = work.series(video)
        series.check_all(listing(series.folder), overwrite)
    listing.cache_clear()
    journal, found = work.folder / ".split.resume", {}
    store = (
        None
        if runner.in_process
        else Store(journal, (find.settings, work.encoding, work.shortest), _dump, work.load)
    )
    with closing(runner.map(work, store)) as results:
        for video, (clips, warnings) in results:
            warn(*warnings)
            if on_clip:
                for clip in clips:
                    on_clip(clip)
            else:
                found[video.id] = clips
    if runner.failures:
        raise runner.failures[0].error if len(runner.videos) == 1 else FailedVideosError(runner.failures)
    if store:
        remove_journal(journal)
    return [clip for video in runner.videos for clip in found.get(video.id, ())]


_Result = tuple[list[Clip], list[str]]  # with the warnings


def _dump(result: _Result) -> dict[str, Any]:
    clips = [
        [clip.path.name, clip.number, [list(map(str, shot)) for shot in (clip.frames, *clip.shots)]]
        for clip in result[0]
    ]
    return {"clips": clips, "warnings": result[1]}


@dataclass(frozen=True)
class _Splitter:
    """The work for one video. None of its clips appears until all are finished."""

    find: Finder
    folder: Path
    encoding: Encoding | None  # None to copy
    shortest: Length

    def series(self, video: VideoFile) -> Series:
        suffix = ".mp4" if self.encoding else copy_suffix(Path(video.place or ""))
        return Series(self.folder, video.id, video.path, suffix)

    def without_own_clips(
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

    def load(self, record: dict[str, Any], video: VideoFile) -> _Result:
        series, clips = self.series(video), []
        for name, number, texts in record["clips"]:
            if not series.is_unchanged(name):
                raise InputError(name, "gone or edited")
            held, *shots = (
                Shot(int(first), int(last), Fraction(a), Fraction(b)) for first, last, a, b in texts
            )
            clips.append(Clip(series.folder / name, number, held, tuple(shots)))
        return clips, record["warnings"]

    def __call__(self, video: VideoFile, threads: int | None, progress: Progress) -> _Result:
        series, given, options = self.series(video), video.given, self.find.options
        needs_times = self.shortest.amount or options.given("start", "end", "min_length", "max_length")
        with video.opened() as source, series.scratch_folder() as scratch:
            if given and given.has_times and self.find.is_saved:
                found = self.find(video, threads, progress)
            elif given and not given.has_times and self.encoding and not needs_times:
                found = replace(given, rules=options.rules(given.rules))  # which saves a pass over the video
            else:
                found = self.find.in_file(video, source, threads, progress)
            warnings = list(found.warnings)
            with beating():  # ffmpeg shows no progress
                if self.encoding:
                    with VideoReader(
                        source, rate=found.rate if found.has_times else options.rate, threads=threads
                    ) as reader:
                        files = self._encode(found, reader, self.encoding, series, scratch, progress)
                        warnings += [] if found.has_times else reader.warnings()
                else:
                    files = self._copy(found, Path(source), series, scratch, warnings)
            series.replace_with({clip.path.name: file for clip, file in files.items()})
        return list(files), warnings + [f"{video.place}: no shot is long enough for a clip"] * (not files)

    def _encode(
        self,
        found: Detection,
        reader: VideoReader,
        encoding: Encoding,
        series: Series,
        scratch: Path,
        progress: Progress,
    ) -> dict[Clip, Path]:
        shots = (
            found.shots
            if found.has_times
            else find_shots(found.transitions, found.frame_range, Fraction, found.rules)
        )
        wanted = {number: shot for number, shot in enumerate(shots, 1) if self._is_long(shot)}
        spans = [range(shot.first_frame, shot.last_frame + 1) for shot in wanted.values()]
        held = encode_clips(reader, spans, encoding, scratch, progress)
        if not found.has_times:  # its last shot runs to the end, wherever that is
            found.check_fit(len(reader.timeline()), self.find.run)
        if len(held) < len(spans) or (found.has_times and held and held[-1].last_frame < spans[-1][-1]):
            raise InputError(reader.name, "it has fewer frames than when its shots were found")
        return {
            Clip(series.path(number, len(shots)), number, shot, (shot,)): scratch / f"{index}.mp4"
            for index, (number, shot) in enumerate(zip(wanted, held, strict=True))
        }

    def _copy(
        self, found: Detection, source: Path, series: Series, scratch: Path, warnings: list[str]
    ) -> dict[Clip, Path]:
        shots, copied, files = found.shots, copy_clips(source, found, scratch), {}
        for file, frames, indices in copied:
            if self._is_long(frames):
                number, meant = indices.start + 1, tuple(shots[indices.start : indices.stop])
                files[Clip(series.path(number, len(shots)), number, frames, meant)] = scratch / file
        if lost := copied[0].shots.start:
            warnings.append(
                f"{found.path}: no clip holds shots before number {lost + 1}, as they have no keyframe"
            )
        if moved := sum(not clip.is_exact for clip in files):
            warnings.append(f"{found.path}: keyframes moved the boundaries of {moved} of {len(files)} clips")
        return files

    def _is_long(self, shot: Shot) -> bool:
        return (shot.frames if self.shortest.in_frames else shot.duration) >= self.shortest.amount

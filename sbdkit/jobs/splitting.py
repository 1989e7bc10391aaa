"""Splitting videos into their shots."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sbdkit.clips.choosing import Choice
from sbdkit.clips.copying import copy_clips, copy_suffix, finish_copies
from sbdkit.clips.encoding import encode_clips
from sbdkit.clips.files import ClipFile
from sbdkit.clips.pictures import Cut, Encoding
from sbdkit.clips.table import COLUMNS, Row
from sbdkit.clips.tool import find_ffmpeg
from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.measures import ShotMeasures
from sbdkit.core.media import LengthLike
from sbdkit.core.progress import Progress, beating, no_progress, usable_cores
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot
from sbdkit.core.urls import Url, is_url
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.readers import parquet
from sbdkit.detectors.registry import DetectorLike
from sbdkit.detectors.scanning import Options
from sbdkit.jobs.clip_folders import ClipFolder, clip_folder, source_text
from sbdkit.jobs.detecting import Finder, plan_job
from sbdkit.jobs.inputs import VideoFile, VideosLike
from sbdkit.jobs.reusing import fit_to_video, has_current_measures
from sbdkit.jobs.runner import FailedVideosError, Runner, Store
from sbdkit.parallel.cluster import is_on_ray
from sbdkit.parallel.storage import is_storage_uri
from sbdkit.video.decoder import RateLike, VideoReader, parse_rate
from sbdkit.video.frames import CropLike
from sbdkit.video.paths import is_pattern

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike


class Clip(NamedTuple):
    path: Path | Url  # the second in an object store
    number: int  # of its shot, from 1
    frames: Shot  # what it holds of the source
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
    skip: str | Iterable[str] = (),
    max_inner_score: float | None = None,
    margin: LengthLike | None = None,
    crop_borders: bool = False,
    width: int | None = None,
    height: int | None = None,
    fps: RateLike | None = None,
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
    on_row: Callable[[Row], object] | None = None,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> list[Clip]:
    """Write `ID-001.mp4` and so on, each with exactly the frames and the sound of one shot.

    Beside them, `clips.parquet` and `clips.csv` list the clips and the shots that were skipped.
    Of several videos, a bad one does not stop the rest: `FailedVideosError` lists those at the end.

    Args:
        source: Videos, folders, or a dataset or its name; or a `Detection` or run, whose shots are used.
        folder: Where the clips go: a path or a storage URI.
        skip_shorter: Write no clip that would be shorter.
        skip: Write no clip for a shot of these kinds: `blank`, `still` or `graphic`.
        max_inner_score: Write no clip that holds a candidate for a transition with a higher score.
        margin: Leave out this much at each end of a shot.
        crop_borders: Crop each clip to the picture inside its borders.
        width: Scale to this many square pixels. With `height` too, what does not fit is cropped.
        height: Likewise.
        fps: Drop or repeat frames to reach this constant rate.
        copy: Do not encode again, and move each boundary to the next keyframe.
        crf: x264's quality: lower is better, and 0 is lossless.
        preset: x264's speed, from `ultrafast` to `veryslow`.
        on_clip: Takes each clip as its video finishes, instead of the list that is returned.
        on_row: Takes each row of the table likewise, as a dict.

    The other arguments are those of `detect` and `detect_to_files`.
    """
    options, runner = Options.among(locals()), Runner([], workers, progress, in_process=True)
    choice = Choice.of(skip_shorter, margin, skip, max_inner_score, crop_borders)
    encoding = Encoding(crf, preset, width, height, None if fps is None else parse_rate(fps))
    changes = {"margin": choice.margin.amount, "crop-borders": crop_borders, "width": width, "height": height}
    if copy and (asked := [name for name, value in (changes | {"fps": fps}).items() if value]):
        raise UsageError(f"--{asked[0]} needs encoding, so it cannot be used with --copy")
    find_ffmpeg()
    find = plan_job(
        _dataset_named(source, workspace) or source, detector, run, run_format, options, workspace, runner
    )
    if video_id:
        if len(runner.videos) != 1:
            raise UsageError("`video_id` is for one video")
        runner.videos = [runner.videos[0]._replace(id=video_id)]
    if copy and (unfit := next((video for video in runner.videos if not _is_file(video)), None)):
        raise UsageError(f"{unfit.path}: --copy needs a video file")
    output = clip_folder(folder, _copy_suffix if copy else _mp4_suffix, workspace)
    runner.videos = output.admit(runner.videos, overwrite)
    cores = 1 if is_on_ray() else min(workers or usable_cores(), usable_cores())
    weight = sum(video.size or 1 for video in runner.videos) / cores
    work = _Splitter(find, choice, None if copy else encoding, output, weight)

    store = None if runner.in_process else _store(work)
    clips: dict[str, list[Clip]] = {}
    held: list[_Result] = []
    with closing(runner.map(work, store)) as results:
        for video, result in results:
            warn(*result.warnings)
            held += [] if store else [result]
            if on_row:
                for row in result.rows:
                    on_row(dict.fromkeys(COLUMNS) | row)
            keep = clips.setdefault(video.id, []).append
            for clip in result.clips(output):
                (on_clip or keep)(clip)
    # A caller may have moved its clips away by now, which is no reason to leave them out of the table.
    stored = store and replace(store, load=lambda record, _: _Result.of(record))
    done = [video for video in runner.videos if video.id in clips]
    if done:
        output.write_table(
            done,
            lambda: (row for each in (map(stored.read, done) if stored else held) for row in each.rows),
            overwrite,
        )
    if runner.failures:
        raise runner.failures[0].error if len(runner.videos) == 1 else FailedVideosError(runner.failures)
    _store(work).forget(done)  # also a lone video's entry from an earlier job, which its clips no longer fit
    output.forget_job()
    return [clip for video in done for clip in clips[video.id]]


def _dataset_named(source: VideosLike, workspace: WorkspaceLike) -> Dataset | None:
    """A manifest, as its folder or by a name in the workspace that no file or folder has."""
    named = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if not isinstance(named, str | os.PathLike) or is_url(named):
        return None
    folder = Path(named) if os.path.exists(named) else Workspace.find(workspace).manifests / named  # noqa: PTH110 (never raises)
    if not all(os.path.isfile(folder / name) for name in (parquet.VIDEOS, parquet.TRANSITIONS)):  # noqa: PTH113
        return None
    return parquet.read(folder / parquet.VIDEOS)


def _is_file(video: VideoFile) -> bool:
    if isinstance(path := video.path, Path):
        return not path.is_dir() and not is_pattern(path)
    return path is None or is_storage_uri(path)


def _mp4_suffix(video: VideoFile) -> str:
    return ".mp4"


def _copy_suffix(video: VideoFile) -> str:
    return copy_suffix(Path(video.place or ""))


class _Result(NamedTuple):
    """Of one video, in plain values."""

    rows: list[Row]
    spans: dict[str, list[list[str]]]  # by clip: what it holds, then what it stands for, with exact times
    warnings: list[str]

    @classmethod
    def of(cls, record: dict[str, Any]) -> "_Result":
        return cls._make(record[name] for name in cls._fields)

    def clips(self, output: ClipFolder) -> Iterator[Clip]:
        for row in (row for row in self.rows if row["clip"]):
            texts = self.spans[row["clip"]]
            held, *shots = (
                Shot(int(first), int(last), Fraction(a), Fraction(b)) for first, last, a, b in texts
            )
            yield Clip(output.place(row["clip"]), row["shot"], held, tuple(shots))


def _store(work: "_Splitter") -> Store[_Result]:
    is_intact = work.output.checker()

    def load(record: dict[str, Any], video: VideoFile) -> _Result:
        if not is_intact(video, record["spans"]):
            raise InputError(video.id, "its clips are gone or edited")
        return _Result.of(record)

    return Store(work.output.journal, (work.find.settings, work.choice, work.encoding), _Result._asdict, load)


class _Piece(NamedTuple):
    """A clip, or a shot that gives none."""

    number: int
    frames: Shot
    shots: tuple[Shot, ...]
    skipped: str | None = None
    measures: ShotMeasures | None = None
    file: ClipFile | None = None


@dataclass(frozen=True)
class _Splitter:
    """The work for one video. None of its clips appears until all are finished."""

    find: Finder
    choice: Choice
    encoding: Encoding | None  # None to copy
    output: ClipFolder
    # The bytes of video for each core, over the whole job. The runner's share of threads grows when a job
    # resumes, and x264 would then write other bytes.
    bytes_a_core: float

    def __call__(self, video: VideoFile, threads: int | None, progress: Progress) -> _Result:
        series, cores = self.output.series(video), max(1, round((video.size or 1) / self.bytes_a_core))
        with video.opened() as source, self.output.scratch_folder(series) as scratch:
            found = self._look(video, source, threads, progress)
            warnings = list(found.warnings)
            with beating():  # ffmpeg shows no progress
                if self.encoding:
                    with VideoReader(source, rate=found.rate, threads=threads) as reader:
                        pieces = self._encode(found, reader, self.encoding, cores, scratch, progress)
                else:
                    pieces = self._copy(found, Path(source), cores, scratch, warnings)
                result, files = _Result([], {}, warnings), {}
                for piece in pieces:
                    name = self.output.name(series, piece.number, len(found.shots))
                    result.rows.append(_row(video, found, piece, name))
                    if piece.file:
                        files[name] = piece.file.path
                        result.spans[name] = [list(map(str, shot)) for shot in (piece.frames, *piece.shots)]
                self.output.publish(series, files)
        if not files:
            reasons = ", ".join(sorted({piece.skipped or "" for piece in pieces}))
            warnings.append(f"{video.place}: it gives no clip, as every shot is skipped ({reasons})")
        return result

    def _look(
        self, video: VideoFile, source: Path | str, threads: int | None, progress: Progress
    ) -> Detection:
        if self.find.is_saved and video.given and video.given.has_times:
            found = self.find(video, threads, progress)
        else:
            found = self.find.in_file(video, source, threads, progress)
        if self.choice.needs_measures and not has_current_measures(found):
            options = Options(threads=threads, rate=found.rate)
            measured = fit_to_video(video._replace(given=found), source, options, self.find.run, progress)
            return replace(
                found, frame_measures=measured.frame_measures, measures_hash=measured.measures_hash
            )
        return found

    def _judged(self, found: Detection, pieces: list[_Piece]) -> list[_Piece]:
        spans = [piece.frames for piece in pieces]
        choice = self.choice.for_video(found)
        measures = found.measure(spans) if found.is_measured else [None] * len(spans)
        return [
            piece._replace(measures=each, skipped=piece.skipped or choice.reason_to_skip(piece.frames, each))
            for piece, each in zip(pieces, measures, strict=True)
        ]

    def _encode(
        self,
        found: Detection,
        reader: VideoReader,
        encoding: Encoding,
        cores: int,
        scratch: Path,
        progress: Progress,
    ) -> list[_Piece]:
        trimmed = enumerate(
            zip(found.shots, self.choice.for_video(found).within_margins(found), strict=True), 1
        )
        pieces = [
            _Piece(n, kept, (kept,)) if kept else _Piece(n, shot, (), "short") for n, (shot, kept) in trimmed
        ]
        pieces = self._judged(found, pieces)
        cuts = [
            Cut(piece.frames, piece.measures.picture if piece.measures and self.choice.crop_borders else None)
            for piece in pieces
            if not piece.skipped
        ]
        files = iter(encode_clips(reader, cuts, encoding, cores, scratch, progress))
        return [piece if piece.skipped else piece._replace(file=next(files)) for piece in pieces]

    def _copy(
        self, found: Detection, source: Path, cores: int, scratch: Path, warnings: list[str]
    ) -> list[_Piece]:
        shots, copies = (
            found.shots,
            {each.shots.start + 1: each for each in copy_clips(source, found, scratch)},
        )
        lost = [_Piece(n, shot, (), "no_keyframe") for n, shot in enumerate(shots[: min(copies) - 1], 1)]
        cut = [_Piece(n, each.frames, tuple(shots[at] for at in each.shots)) for n, each in copies.items()]
        pieces = {piece.number: piece for piece in self._judged(found, lost + cut)}
        wanted = [number for number, piece in pieces.items() if not piece.skipped]
        for number, copy in zip(
            wanted, finish_copies([copies[n] for n in wanted], found, cores), strict=True
        ):
            if copy:
                pieces[number] = pieces[number]._replace(frames=copy.frames, file=copy.file)
            else:
                pieces[number] = pieces[number]._replace(skipped="undecodable")
                warnings.append(f"{found.path}: shot {number} does not decode when copied; leave out --copy")
        if lost:
            cause = "as they have no keyframe"
            warnings.append(f"{found.path}: no clip holds shots before number {len(lost) + 1}, {cause}")
        written = [piece for piece in pieces.values() if piece.file]
        if moved := sum(piece.shots != (piece.frames,) for piece in written):
            warnings.append(
                f"{found.path}: keyframes moved the boundaries of {moved} of {len(written)} clips"
            )
        return list(pieces.values())


def _row(video: VideoFile, found: Detection, piece: _Piece, name: str) -> Row:
    frames, file = piece.frames, piece.file
    row: Row = {
        "clip": file and name,
        "skipped": piece.skipped,
        "video": video.id,
        "source": source_text(video),
        "shot": piece.number,
        **{key: getattr(frames, key) for key in ("first_frame", "last_frame", "frames")},
        **{key: round(float(getattr(frames, key)), 6) for key in ("start_time", "end_time", "duration")},
        **(piece.measures.columns() if piece.measures else {}),
        "warnings": "; ".join(found.warnings) or None,
    }
    if file:
        row |= file.size._asdict() | {"clip_frames": file.frames, "bytes": file.path.stat().st_size}
        row |= {"fps": round(float(file.rate), 6), "timecode": file.timecode}
    return row

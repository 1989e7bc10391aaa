"""Datasets and runs from a name in the workspace, or from files in any known format."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitError, UsageError, warn
from sbdkit.core.ids import VIDEO_SUFFIXES
from sbdkit.core.results import Run
from sbdkit.core.wording import counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import formats, timelines, video_files
from sbdkit.datasets.csv_table import has_video_column
from sbdkit.datasets.readers import parquet, transitions_csv, trecvid, two_csv
from sbdkit.datasets.readers.base import Format, format_option
from sbdkit.datasets.text import shown
from sbdkit.datasets.validation import flag_past_end, problems, report_problems, validated, with_unchecked

PathLike = str | os.PathLike[str]
RunLike = Dataset | Video | Iterable[Video] | PathLike


def load_dataset(
    name_or_path: PathLike,
    *,
    format: str | None = None,
    videos: PathLike | None = None,
    workspace: WorkspaceLike = None,
    strict: bool = False,
) -> Dataset:
    """A dataset of the workspace, or annotations in any known format, or a plain folder of videos.

    Args:
        name_or_path: A name under the workspace's `manifests/`, a file or a folder.
        format: The format of the annotations, where it is ambiguous.
        videos: A folder in which to find the video files.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        strict: Refuse rows that cannot be right, instead of flagging them and naming them in warnings.
    """
    path = Path(name_or_path) if format else locate(os.fspath(name_or_path), Workspace.find(workspace))
    with video_files.for_timelines(path, videos):
        dataset = read_annotations(path, format=format)
    if strict or not (path / parquet.VIDEOS).exists():
        report_problems(dataset, strict=strict)
    elif flagged := problems(dataset):  # each was named when it was ingested
        warn(
            f"{dataset.name}: {counted(len(flagged), 'flagged row')} left out of scoring; "
            f"`sbdkit datasets {name_or_path}` lists them"
        )
    return video_files.attached(dataset, Path(videos)) if videos else dataset


def locate(name: str, workspace: Workspace) -> Path:
    """A bare name means the workspace's manifest first, and a file or folder of that name second."""
    path = Path(name)
    if path.name != name:
        return path
    if (workspace.manifests / name / parquet.VIDEOS).exists():
        return workspace.manifests / name
    if not path.exists() and not path.suffix[1:].isalpha():
        raise SbdkitError(
            f"no dataset or folder named '{name}'; add it to the workspace with `sbdkit ingest {name} PATH`"
        )
    return path


def read_annotations(path: Path, *, format: str | None = None, expected: str | None = None) -> Dataset:
    """Read and validate, without reporting flagged rows. `expected` is a format to prefer in doubt."""
    if not format and path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return Dataset(path.stem, (Video(path.stem, path=path, labelled=False),))
    source = _source(path, format, expected, outputs=False)
    if not source:
        if found := video_files.unlabelled(path):
            return Dataset(path.resolve().name, found)
        source = _source(path, format, expected, outputs=True)
    if not source:
        for file in formats.candidates(path):
            formats.format_of_file(file)  # says what is wrong with it
        raise InputError(path, "holds neither annotations in a known format nor videos")
    chosen, files = source
    if chosen is transitions_csv.FORMAT and path.name == two_csv.TRANSITIONS and not format:
        videos_table = path.with_name(two_csv.VIDEOS)
        chosen, files = (two_csv.FORMAT, [videos_table]) if videos_table.exists() else source
    dataset = _read(path, chosen, files)
    if isinstance(dataset, Run):
        dataset = dataset.as_labels()
    if not dataset.videos:
        raise InputError(path, "names no video")
    if chosen is parquet.FORMAT and files[0].with_name(parquet.VIDEOS).exists():
        return validated(dataset, wide_cuts=True)  # kinds and lengths were settled when it was ingested
    dataset = validated(dataset, wide_cuts=chosen.window_level)
    dataset = replace(dataset, videos=tuple(map(flag_past_end, dataset.videos)))
    if path.is_dir() and not any(video.path for video in dataset.videos):
        return video_files.attached(dataset, path, required=False)
    return dataset


def load_run(path: RunLike, *, format: str | None = None, threshold: float | None = None) -> Run:
    """A run from any result, ours or a peer's. Every function that takes a run comes through here.

    Args:
        path: A file or a folder of them, whose stem names the run. Or a run, a dataset, a `Detection`,
            several of those, or what `detect_videos` returned.
        format: The format of the files, where it is ambiguous.
        threshold: Replaces the run's own. Failing both, per-frame scores are cut at 0.5 and all rows count.
    """
    runs = load_runs(path, format=format, threshold=threshold)
    if len(runs) > 1:
        raise InputError(
            str(path), f"holds {len(runs)} runs where one is needed; `sbdkit score` takes it as a RUN"
        )
    return runs[0]


def load_runs(source: RunLike, *, format: str | None = None, threshold: float | None = None) -> list[Run]:
    """As `load_run`, but a TRECVID submission may hold several."""
    check_threshold(threshold)
    if not isinstance(source, str | os.PathLike):
        return [_as_run(getattr(source, "run", source), threshold)]
    path, token = Path(source), format_option.set("--run-format")
    try:
        if not (found := _source(path, format, None, outputs=True)):
            raise InputError(path, "holds no run in a known format")
        parts: list[Dataset] = []
        if found == (trecvid.SUBMISSION, [path]):
            parts += [
                Run(run.name, _without_repeats([(each, path) for each in run.videos]))
                for run in trecvid.read_submissions(path)
            ]
        else:
            parts.append(_read(path, *found))
    finally:
        format_option.reset(token)
    runs = [_as_run(validated(with_unchecked(part), wide_cuts=True), threshold) for part in parts]
    for run in runs:
        report_problems(run, strict=False)
    return runs


def _as_run(source: Dataset | Video | Iterable[Video], threshold: float | None) -> Run:
    if isinstance(source, Run) and threshold in (None, source.threshold):
        return source
    if isinstance(source, Dataset):
        return Run(source.name, source.videos, threshold=threshold)
    videos = list(source) if isinstance(source, Iterable) else [source]
    if strangers := [each for each in videos if not isinstance(each, Video)]:
        raise UsageError(f"{shown(strangers[0])} is not a run, a detection or the path of either")
    if len({video.id for video in videos}) < len(videos):
        raise UsageError("two detections have the same video id; give each its own `video_id`")
    run = Run("run", videos, threshold=threshold)
    return Run(run.detector or run.name, run.videos)


def names_its_videos(path: PathLike, format: str | None) -> bool:
    """False for a file that is about one video and does not say which."""
    if not Path(path).is_file():
        return True
    chosen = formats.format_named(format) if format else formats.format_of_file(Path(path))
    if chosen in timelines.FORMATS:  # which video it is for was settled when it was read
        return True
    return (
        has_video_column(Path(path)) if chosen.name in ("csv", "shots-csv") else not chosen.named_after_video
    )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not math.isfinite(threshold):
        raise UsageError(f"the threshold must be a finite number, not {threshold}")


def _source(
    path: Path, format: str | None, expected: str | None, *, outputs: bool
) -> tuple[Format, list[Path]] | None:
    named, hint = (formats.format_named(name) if name else None for name in (format, expected))
    if path.is_dir():
        return formats.files_in(path, named=named, expected=hint, outputs=outputs)
    if not path.is_file():
        raise InputError(path, "no such file or folder")
    return named or formats.format_of_file(path, hint), [path]


def _read(path: Path, chosen: Format, files: list[Path]) -> Dataset:
    parts = [chosen.read(file) for file in files]
    if len({part.threshold for part in parts if isinstance(part, Run)}) > 1:
        raise InputError(path, "holds runs with different thresholds; name one file")
    top = Path(os.path.commonpath([file.parent for file in files]))
    listed: list[tuple[Video, Path]] = []
    for file, part in zip(files, parts, strict=True):
        nested = chosen.named_after_video and file.parent != top
        prefix = f"{file.parent.relative_to(top).as_posix()}/" if nested else ""
        listed += [(replace(video, id=prefix + video.id) if nested else video, file) for video in part.videos]
    videos = (
        chosen.merge([video for video, _ in listed])
        if chosen.merge
        else _without_repeats(_splits_apart(listed))
    )
    return replace(
        parts[0], name=path.resolve().name if path.is_dir() else parts[0].name, videos=tuple(videos)
    )


def _splits_apart(listed: list[tuple[Video, Path]]) -> list[tuple[Video, Path]]:
    """Splits have their own folders of videos, so a name that is in several gets the split's before it."""
    splits = Counter(name for name, _ in {(video.id, video.split) for video, _ in listed})
    return [
        (
            replace(video, id=f"{video.split}/{video.id}") if video.split and splits[video.id] > 1 else video,
            file,
        )
        for video, file in listed
    ]


def _without_repeats(listed: list[tuple[Video, Path]]) -> list[Video]:
    kept: dict[str, tuple[Video, Path]] = {}
    for video, file in listed:
        first, first_file = kept.setdefault(video.id, (video, file))
        # Per-frame scores may give no rows, so an empty repeat in another file cannot be known to agree.
        comparable = video.rows or file == first_file
        if first is not video and not (comparable and _spans(first) == _spans(video)):
            where = "earlier in the file" if file == first_file else f"in {first_file}"
            raise InputError(file, f"the video {shown(video.id)} also appears {where}, with other rows")
    if repeats := len(listed) - len(kept):
        warn(f"{listed[0][1].name}: {repeats} videos are listed again with the same rows, and count once")
    return [video for video, _ in kept.values()]


def _spans(video: Video) -> list[tuple[object, ...]]:
    return [row[:4] for row in video.rows]

"""From annotations to a manifest in the workspace."""

import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, SbdkitWarning, UsageError, warn
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import archives, cards, comparison, formats, video_files
from sbdkit.datasets.cards import Card
from sbdkit.datasets.loading import PathLike, read_annotations
from sbdkit.datasets.readers import parquet, two_csv, ucf101
from sbdkit.datasets.validation import report_overlaps, report_problems

_NAME = re.compile(r"\w[\w .+-]{0,99}(?<![ .])")
_LISTS_OF_VIDEOS = (parquet.FORMAT, two_csv.FORMAT, ucf101.FORMAT)
_TABLES = (parquet.VIDEOS, parquet.TRANSITIONS)
_TIMEOUT_SECONDS = 30


def ingest(
    name: str,
    path: PathLike | None = None,
    *,
    format: str | None = None,
    videos: PathLike | None = None,
    strict: bool = False,
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """Read annotations, check them against their card and the `videos`, and write `manifests/NAME/`.

    Args:
        name: The dataset's name in the workspace.
        path: Without one, the videos are added to the manifest, or the card's files are downloaded.
        format: The format of the annotations, where it is ambiguous.
        videos: A folder with the videos, each of which is decoded.
        strict: Write nothing if a row cannot be right or a video file is missing.
        overwrite: Also replace a manifest that `ingest` did not write, or that somebody has changed.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        workers: The number of processes that decode. By default one a core.
        progress: Called with a step's name, the videos or files done and their total.
    """
    if not _NAME.fullmatch(name) or name.lower() == cards.FOLDER:
        raise UsageError(
            f"'{name}' cannot name a dataset: the name comes first and the path second, as in "
            f"`sbdkit ingest NAME PATH`, and is a word other than '{cards.FOLDER}'"
        )
    folder = Workspace.find(workspace).manifests / name
    existed = (folder / parquet.VIDEOS).exists()
    keeps_labels = existed and videos and path is None
    card = cards.load_card(name, workspace)
    if path is not None:
        dataset = _read_as_delivered(Path(path), format, card, videos)
        _report_unread(Path(path), dataset)
    elif keeps_labels:
        dataset = read_annotations(folder)
    else:
        dataset = _downloaded(name, card, format, progress)
    dataset, written = replace(dataset, name=name), Written(folder, "ingest")
    if not keeps_labels:
        written.adopt(_TABLES if existed and _holds_labels(folder, dataset) else ())
        for table in _TABLES:
            written.check(table, overwrite)
    card = card or cards.card_for(dataset, workspace)
    if videos:
        dataset = _with_videos(dataset, Path(videos), card)
    _report_missing_files(dataset, strict)
    if videos:
        dataset = comparison.measured(dataset, workers, progress)
    report_problems(dataset, strict=strict)
    report_overlaps(dataset)
    for difference in comparison.differences(dataset, card) if card else ():
        warn(difference)
    is_ours = not keeps_labels or all(map(written.is_unchanged, _TABLES))  # videos do not make it so
    parquet.write_dataset(dataset, folder)
    written.record(_TABLES if is_ours else ())
    if existed and not keeps_labels:
        warn(f"the earlier manifest in {folder} is replaced")
    return dataset


def ingest_delivery(
    name: str, folder: Path, format: str | None, workspace: Workspace, workers: int | None, progress: Progress
) -> None:
    """Ingest the labels and videos that lie anywhere in a folder, unless the manifest has just those."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    card, manifest = cards.load_card(name, workspace), workspace.manifests / name
    stored = read_annotations(manifest) if (manifest / parquet.VIDEOS).exists() else None
    with warnings.catch_warnings(action="ignore", category=SbdkitWarning):  # `ingest` gives them
        found = _read_as_delivered(folder, format, card, folder)
        has_labels, has_videos = _is_labelled(found), bool(video_files.files_by_id(folder))
        if not has_labels and not stored and not (card and card.downloads):
            wanted = f": get {card.files[0]}" if card and card.files else ""
            raise InputError(folder, f"holds videos, but no labels of {name}{wanted}")
        if stored and (not has_labels or _holds_labels(manifest, found)):
            if not has_videos or _files(_with_videos(stored, folder, card)) == _files(stored):
                return
            has_labels = False
    path, videos = folder if has_labels else None, folder if has_videos else None
    ingest(name, path, format=format, videos=videos, workspace=workspace, workers=workers, progress=progress)


def _read_as_delivered(path: Path, format: str | None, card: Card | None, videos: PathLike | None) -> Dataset:
    """Labels that are unpacked come first, so that an archive of videos is not searched without need."""
    expected = card.format if card else None
    if (card or format or path.is_file()) and not _has_labels(path):
        with tempfile.TemporaryDirectory(prefix="sbdkit-") as scratch:
            for archive in archives.archives_in(path):
                archives.unpack_annotations(archive, Path(scratch))
            if _has_labels(Path(scratch)):
                try:
                    return read_annotations(Path(scratch), format=format, expected=expected)
                except InputError as error:
                    raise InputError(path, str(error).replace(scratch, "(unpacked)")) from error
    with video_files.for_timelines(path, videos):
        return read_annotations(path, format=format, expected=expected)


def _has_labels(folder: Path) -> bool:
    return any(each and not each.is_output for each in map(formats.recognise, formats.candidates(folder)))


def _with_videos(dataset: Dataset, folder: Path, card: Card | None) -> Dataset:
    names = {each.id: each.file for part in card.parts for each in part.videos if each.file} if card else {}
    return video_files.attached(dataset, folder, other_names=names)


def _is_labelled(dataset: Dataset) -> bool:
    return any(video.labelled for video in dataset.videos)


def _files(dataset: Dataset) -> list[Path | None]:
    return [video.path and video.path.resolve() for video in dataset.videos]


def _holds_labels(folder: Path, dataset: Dataset) -> bool:
    """Whether the manifest has just these, so that replacing it loses none, wherever it was made."""
    try:
        stored = read_annotations(folder)
    except InputError:
        return False
    old, new = (
        {video.id: [row[:3] for row in video.rows] for video in each.videos} for each in (stored, dataset)
    )
    return old == new


def _downloaded(name: str, card: cards.Card | None, format: str | None, progress: Progress) -> Dataset:
    if not card or not card.downloads:
        source = f" {card.where}" if card else ""
        raise UsageError(f"no download is known for {name}: run `sbdkit ingest {name} PATH`.{source}")
    with tempfile.TemporaryDirectory(prefix="sbdkit-") as scratch:
        download(card, Path(scratch), progress)
        return read_annotations(Path(scratch), format=format or card.format)


def _report_unread(path: Path, dataset: Dataset) -> None:
    """Beside videos, a table may be a detector's output, so it is not taken for labels unasked."""
    if path.is_dir() and not _is_labelled(dataset):
        files = formats.candidates(path)
        if names := [file.name for file in files if formats.recognise(file) not in _LISTS_OF_VIDEOS]:
            warn(f"{path} is taken as unlabelled; if {a_few(names)} holds labels, give that file as the path")


def _report_missing_files(dataset: Dataset, strict: bool) -> None:
    missing = [str(video.path) for video in dataset.videos if video.path and not video.path.exists()]
    if missing and strict:
        raise InputError(missing[0], "no such file")
    if missing:
        warn(f"{len(missing)} of {len(dataset.videos)} video files are missing: {a_few(missing)}")


def download(card: Card, folder: Path, progress: Progress = no_progress) -> None:
    """Put the card's files into `folder`, with zip archives unpacked."""
    import pooch

    names = [PurePosixPath(urlsplit(each.url).path).name for each in card.downloads]
    # pooch logs to standard error whenever it has a file to fetch, and the library must not print.
    pooch.get_logger().addFilter(_quiet)
    try:
        for done, (each, name) in enumerate(zip(card.downloads, names, strict=True)):
            progress("Downloading", done, len(names))
            try:
                pooch.retrieve(
                    each.url,
                    f"sha256:{each.sha256}",
                    fname=name,
                    path=folder,
                    downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
                    processor=pooch.Unzip() if name.lower().endswith(".zip") else None,
                )
            except OSError as error:
                raise InputError(
                    each.url, f"cannot be downloaded ({_reason(error)}); {_by_hand(card)}"
                ) from error
            except ValueError as error:
                raise InputError(each.url, f"does not have the card's checksum; {_by_hand(card)}") from error
    finally:
        pooch.get_logger().removeFilter(_quiet)
    progress("Downloading", len(names), len(names))


def _quiet(_: object) -> bool:
    return False


def _reason(error: OSError) -> str:
    response = getattr(error, "response", None)
    return error.strerror or type(error).__name__ if response is None else f"HTTP {response.status_code}"


def _by_hand(card: Card) -> str:
    return f"with a copy of your own, run `sbdkit ingest {card.name} PATH`"

"""From annotations to a manifest in the workspace."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.wording import a_few
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import cards, comparison, formats, video_files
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
        with video_files.for_timelines(Path(path), videos):
            dataset = read_annotations(Path(path), format=format, expected=card.format if card else None)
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
        file_names = (
            {each.id: each.file for part in card.parts for each in part.videos if each.file} if card else {}
        )
        dataset = video_files.attached(dataset, Path(videos), other_names=file_names)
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
    if path.is_dir() and not any(video.labelled for video in dataset.videos):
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

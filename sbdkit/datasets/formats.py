"""The known formats, and which of them a file or a folder holds."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.datasets import records, timelines
from sbdkit.datasets.readers import (
    autoshot,
    clipshots,
    deepsbd_windows,
    frame_scores,
    parquet,
    scene_lists,
    shot_list,
    transitions_csv,
    trecvid,
    two_csv,
    ucf101,
)
from sbdkit.datasets.readers.base import Format, format_option
from sbdkit.datasets.text import parse_json, plain_name, read_start, read_text

# The first format that recognises a file has it, so the less particular ones come last.
FORMATS = {
    each.name: each
    for each in (
        parquet.FORMAT,
        frame_scores.NPZ,
        *timelines.FORMATS,
        trecvid.REFERENCE,
        trecvid.SUBMISSION,
        records.JSON,
        autoshot.JSON,
        clipshots.LABELS,
        clipshots.PREDICTIONS,
        transitions_csv.FORMAT,
        two_csv.FORMAT,
        scene_lists.SHOTS_CSV,
        scene_lists.PYSCENEDETECT,
        scene_lists.TRANSNETV2_PYTORCH,
        ucf101.FORMAT,
        deepsbd_windows.FORMAT,
        autoshot.LIST,
        frame_scores.TRANSNETV2,
        shot_list.TRANSNETV2_SCENES,
        shot_list.MASTER_SHOTS,
        shot_list.SHOTS,
        shot_list.TRANSITIONS,
    )
}
_BARE_LISTS = {shot_list.SHOTS, shot_list.MASTER_SHOTS, shot_list.TRANSITIONS, shot_list.TRANSNETV2_SCENES}
_SUFFIXES = {suffix for each in FORMATS.values() for suffix in each.suffixes}
_COMPANION = re.compile(r"(?i).*readme.*|licen[sc]e|notes|credits|copying")
_PERHAPS_COMPANION = re.compile(r"(?i)(licen[sc]e|notes|classind|sums)\b")
_RAI_SCENES = re.compile(r"scenes_[0-9]+")
_START_SIZE = 16_384


def format_named(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise UsageError(f"unknown format '{name}'; the formats are {', '.join(sorted(FORMATS))}")
    return FORMATS[name.lower()]


def recognise(file: Path) -> Format | None:
    start = re.sub(r"\r+\n?", "\n", read_start(file, _START_SIZE).decode("utf-8-sig", "replace"))
    name = plain_name(file.absolute())
    suffix = name.suffix.lower()
    return next(
        (
            each
            for each in FORMATS.values()
            if (suffix in each.suffixes or suffix not in _SUFFIXES) and each.recognises(name, start)
        ),
        None,
    )


def format_of_file(file: Path, expected: Format | None = None) -> Format:
    """`expected` is a hint, which settles what a bare list means."""
    found = recognise(file)
    if found in _BARE_LISTS and _RAI_SCENES.fullmatch(file.stem):
        raise InputError(
            file,
            f"named like RAI's scenes, which are not shots; say {format_option.get()} shots if it is",
        )
    if found:
        return expected if expected and {found, expected} <= _BARE_LISTS else found
    if file.suffix.lower() == ".parquet":
        return parquet.FORMAT
    suffix = plain_name(file).suffix.lower()
    if suffix in _SUFFIXES and not (text := read_text(file).strip()):
        raise InputError(file, "the file is empty")
    if suffix == ".json":
        parse_json(text, file)  # a slip in the syntax is the likelier cause, and this names it
    hint = " (a CSV needs the columns video, kind, pre_frame and post_frame)" if suffix == ".csv" else ""
    raise InputError(file, f"not in a known format{hint}; name one with {format_option.get()}")


def files_in(
    folder: Path, *, named: Format | None, expected: Format | None, outputs: bool
) -> tuple[Format, list[Path]] | None:
    """The annotation files of a folder and their format, or None if it has none.

    `named` is the user's choice and `expected` a hint. Detectors' outputs count only if `outputs` is set.
    """
    for file in sorted(folder.iterdir()):
        ours = {parquet.VIDEOS: parquet.FORMAT, two_csv.VIDEOS: two_csv.FORMAT}.get(file.name.lower())
        if ours and named in (None, ours, transitions_csv.FORMAT):
            return ours, [file]
    found: dict[Format | None, list[Path]] = {}
    for file in candidates(folder):
        each = recognise(file)
        if each in _BARE_LISTS and not named and _RAI_SCENES.fullmatch(file.stem):
            warn(f"{file} is left out: it is named like RAI's lists of scenes, which are not shots")
            continue
        wanted = named or expected
        if wanted in _BARE_LISTS and each in _BARE_LISTS:
            each = wanted
        if not each or not each.is_output or outputs or each is named or file.name == two_csv.TRANSITIONS:
            found.setdefault(each, []).append(file)
    unknown = found.pop(None, [])
    if not (chosen := named or _only_format(folder, found, expected)):
        return None
    files = found.get(chosen, [])
    # A file that looks like the others from outside is read too, so that its fault is reported.
    suffixes = {plain_name(file).suffix.lower() for file in files} or set(chosen.suffixes)
    folders = {file.parent for file in files} or {folder}
    files += [
        file for file in unknown if plain_name(file).suffix.lower() in suffixes and file.parent in folders
    ]
    if not files:
        raise InputError(folder, f"holds no file in the format {chosen.name}")
    return chosen, sorted(files, key=natural_order)


def _only_format(
    folder: Path, found: dict[Format | None, list[Path]], expected: Format | None
) -> Format | None:
    formats = [each for each in found if each]
    # Timelines beside a run were most likely written with it, and say less.
    formats = [each for each in formats if each not in timelines.FORMATS] or formats
    if expected in formats:
        return expected
    if set(formats) == {frame_scores.TRANSNETV2, shot_list.TRANSNETV2_SCENES}:
        return frame_scores.TRANSNETV2  # TransNetV2 writes both, and the scores say more
    if len(formats) > 1:
        seen = ", ".join(f"{each.name} ({found[each][0].relative_to(folder)})" for each in formats)
        raise InputError(
            folder, f"holds several formats: {seen}; name one file, or choose with {format_option.get()}"
        )
    return formats[0] if formats else None


def candidates(folder: Path) -> Iterator[Path]:
    """Files that may be annotations. A subfolder that is a dataset of ours is not part of this one."""
    for root, folders, names in os.walk(folder):
        if root != os.fspath(folder) and {parquet.VIDEOS, two_csv.VIDEOS} & set(names):
            names.clear()
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if may_be_annotations(file := Path(root, name)) and not _is_companion(file):
                yield file


def may_be_annotations(file: Path) -> bool:
    return file.name[0] not in ".~" and plain_name(file).suffix.lower() in _SUFFIXES


def _is_companion(file: Path) -> bool:
    """Only its content tells `release notes.txt` from the shots of `Keynotes` or `Licence to Kill`."""
    stem = plain_name(file).stem
    return bool(_COMPANION.fullmatch(stem) or (_PERHAPS_COMPANION.search(stem) and not recognise(file)))


def natural_order(path: Path) -> list[str]:
    return list(map(in_natural_order, path.parts))


def in_natural_order(name: str) -> str:
    """A key that puts `RAI-2` before `RAI-10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)

"""A score for every frame: `.npz` keyed by video, and TransNetV2's predictions file."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.core.errors import InputError
from sbdkit.core.ids import ids_of_names, without_video_suffix
from sbdkit.core.results import UNCUT, Detection, Run
from sbdkit.core.transitions import DEFAULT_THRESHOLD
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.text import optional_number, plain_name, read_text, shown

MAX_ARCHIVE_BYTES = 4 * 2**30  # bytes, unpacked: a billion frames
_SCORE_ROW = re.compile(r"\s*[01]\.[0-9]+(e-?[0-9]+)?\s+[0-9]\.[0-9]")


def _run(path: Path, arrays: Mapping[str, Any], detector: str | None = None) -> Run:
    scores = {}
    for video, array in arrays.items():
        is_numeric = isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
        if not is_numeric or array.ndim == 0 or array.size not in array.shape:
            raise InputError(path, f"the video {shown(video)} must have one number for each frame")
        if not np.isfinite(array).all():
            raise InputError(path, f"the video {shown(video)} has a score that is not a finite number")
        scores[video] = array.astype(np.float32).ravel()
    videos = (
        Detection(video, frames=len(values), frame_scores=values, cut_at=UNCUT)
        for video, values in scores.items()
    )
    return Run(plain_name(path).stem, videos, detector=detector, threshold=DEFAULT_THRESHOLD)


def read_npz(path: Path) -> Run:
    try:
        with zipfile.ZipFile(path) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > MAX_ARCHIVE_BYTES:
                raise InputError(path, f"unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(zip(ids_of_names(archive.files), archive.values(), strict=True))
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(path, f"not an .npz file of plain numbers ({error})") from error
    return _run(path, arrays)


def read_transnetv2(path: Path) -> Run:
    """Of the two columns, the first marks one frame of each transition, and is what TransNetV2 cuts by."""
    scores = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if cells := line.split():
            score = optional_number(cells[0], "a score", path, number)
            if score is None or not 0 <= score <= 1 or len(cells) > 2:
                raise InputError(path, f"expected two scores between 0 and 1, not {shown(line)}", number)
            scores.append(score)
    if not scores:
        raise InputError(path, "no scores")
    video = without_video_suffix(re.sub(r"(?i)\.predictions$", "", plain_name(path).stem))
    return _run(path, {video: np.array(scores)}, "transnetv2")


NPZ = Format("npz", (".npz",), lambda path, _: path.suffix.lower() == ".npz", read_npz, is_output=True)
TRANSNETV2 = Format(
    "transnetv2-predictions",
    (".txt",),
    lambda path, start: path.name.lower().endswith(".predictions.txt") or _is_scores(start),
    read_transnetv2,
    is_output=True,
    named_after_video=True,
)


def _is_scores(start: str) -> bool:
    """A list of shots saved as floats has whole numbers only."""
    return bool(_SCORE_ROW.match(start) and re.search(r"\b0\.0*[1-9]|e-0*[1-9]", start))

"""How a detector's score moves when the same videos are encoded worse, or differently."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Video
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors import DEFAULT_DETECTOR, load_detector
from sbdkit.detectors.scanning import detect
from sbdkit.experiments.measuring import labelled_videos, long_gradual_recall
from sbdkit.experiments.pages import Experiment
from sbdkit.reporting.table import Cell, Table
from sbdkit.scoring import score
from sbdkit.synth.edits.edit import retime
from sbdkit.video import Size, VideoReader, write_video

Pixels = NDArray[np.uint8]

_LONG_SIDE = 256


class Change(NamedTuple):
    picture: Callable[[Pixels], Pixels] = np.asarray
    rate: int | None = None
    crf: int = 23


def _add_borders(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    small = cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    left, top = width // 4, height // 4
    return np.pad(small, ((top, height - len(small) - top), (left, width - small.shape[1] - left), (0, 0)))


CHANGES = {
    "unchanged": None,
    "60 frames a second, by repeating frames": Change(rate=60),
    "black borders on three quarters of the frame": Change(_add_borders),
    "a quarter of the brightness": Change(lambda pixels: pixels // np.uint8(4)),
    "a very low bit rate (CRF 40)": Change(crf=40),
}


def robustness(
    reference: str,
    model: str = DEFAULT_DETECTOR,
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Score a detector on labelled videos as they are, and after each of `CHANGES`."""
    dataset = labelled_videos(reference, Workspace.find(workspace))
    detector = load_detector(model, device=device, workspace=workspace)
    rows: list[list[Cell]] = []
    f1s = []
    for name, change in CHANGES.items():
        labelled, found = [], []
        with tempfile.TemporaryDirectory() as scratch:
            for done, original in enumerate(dataset.videos, 1):
                video = _encode(original, change, Path(scratch) / "changed.mp4") if change else original
                assert video.path
                labelled.append(video)
                found.append(replace(video, rows=tuple(detect(video.path, detector).transitions)))
                progress(name, done, len(dataset.videos))
        truth, run = (replace(dataset, videos=tuple(each)) for each in (labelled, found))
        result = score(truth, run, "transnet")
        counts = result.total["all"]
        f1s.append(result.f1 or 0)
        rows.append([name, f1s[-1], f1s[-1] - f1s[0], counts.fn, counts.fp, long_gradual_recall(result)])
    columns = ["Videos", "F1", "change", "misses", "false alarms", "long gradual recall"]
    method = (
        f"{detector.name} (weights {detector.weights_hash[:8]}, threshold {detector.threshold}) on the "
        f"{len(dataset.videos)} videos of {dataset.name}, protocol transnet. Changed videos are H.264 at "
        f"CRF 23 unless stated, {_LONG_SIDE} pixels on the long side."
    )
    return Experiment("robustness", "Robustness", [method], Table("Robustness", columns, rows))


def _encode(video: Video, change: Change, path: Path) -> Video:
    assert video.path
    copies: list[int] = []

    with VideoReader(video.path) as reader:
        size = Size(*(2 * max(2, round(side * _LONG_SIDE / 2 / max(reader.size))) for side in reader.size))
        rate = Fraction(change.rate or reader.rate)
        stretch = rate / reader.rate

        def repeated(pixels: Pixels) -> list[Pixels]:
            copies.append(int((len(copies) + 1) * stretch) - int(len(copies) * stretch))
            return [change.picture(pixels)] * copies[-1]

        originals = (pixels for batch in reader.batches(size) for pixels in batch.pixels)
        write_video(path, (each for pixels in originals for each in repeated(pixels)), rate, crf=change.crf)
    shown = np.repeat(np.arange(len(copies)), copies)
    rows = retime([*video.transitions, *video.ignore_ranges], shown)
    return replace(
        video, rows=tuple(sorted(rows, key=lambda row: row.pre_frame)), path=path, frames=len(shown)
    )

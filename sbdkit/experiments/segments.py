"""The controlled experiments: single segments that join two UCF101 clips."""

import re
from dataclasses import replace

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support

from sbdkit.core.errors import SbdkitError, UsageError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.transitions import Kind
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors import load_detector
from sbdkit.detectors.deepsbd.detector import DeepSbdDetector
from sbdkit.detectors.liu.detector import LiuDetector, propose
from sbdkit.detectors.liu.evidence import X_MISFIT
from sbdkit.detectors.liu.motion import measure_frames
from sbdkit.experiments.pages import QUOTED, SOURCE_OF_QUOTES, Experiment, describe_model, load_deepsbd
from sbdkit.reporting.table import Cell, Table
from sbdkit.synth import Label, SegmentDataset, Segments, load_source, plan_segments
from sbdkit.video import FrameBatch

PAPER_SEGMENTS = 53_324
PUBLISHED = {
    Label.GRADUAL: (0.989, 0.995, 0.992),
    Label.SHARP: (0.984, 0.999, 0.992),
    Label.WIPE: (0.976, 0.936, 0.956),
}
_UCF101_CLIP = re.compile(r"v_\w+_g\d+_c\d+$", re.IGNORECASE)
_NEVER = -1e9  # the score of a segment in which a detector proposes nothing


def ucf101(
    source: str,
    model: str = "deepsbd",
    count: int = PAPER_SEGMENTS,
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Precision, recall and F of each class on UCF101_SBD (the paper's Table XII)."""
    detector, segments = _prepare(source, model, count, device, Workspace.find(workspace), progress)
    truth, said = segments.rows["label"], _leads(detector, segments, progress).argmax(axis=1)
    ratios = np.transpose(
        precision_recall_fscore_support(truth, said, labels=list(Label), zero_division=0)[:3]
    )
    rows: list[list[Cell]] = [
        [
            label.name.lower(),
            *ratios[label].tolist(),
            *PUBLISHED.get(label, [None] * 3),
            *np.bincount(said[truth == label], minlength=len(Label)).tolist(),
        ]
        for label in Label
    ]
    columns = [(group, ratio) for group in ("Measured", QUOTED) for ratio in "PRF"]
    columns += [("Labelled as", label.name.lower()) for label in Label]
    table = Table("UCF101_SBD", ["Class", *columns], rows, SOURCE_OF_QUOTES)
    return Experiment("ucf101", table.title, [describe_model(detector), _describe(segments)], table)


def wipes(
    source: str,
    model: str = "deepsbd",
    count: int = PAPER_SEGMENTS,
    *,
    baseline: str = "liu",
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Precision against recall for wipes: DeepSBD, Liu and Liu+ (the paper's Figure 6b)."""
    if not isinstance(liu := load_detector(baseline, workspace=workspace), LiuDetector):
        raise UsageError(f"'{baseline}' is not a Liu-style model: use liu, or a folder that tuning wrote")
    detector, segments = _prepare(source, model, count, device, Workspace.find(workspace), progress)
    leads, fits = _leads(detector, segments, progress), _x_fits(liu, segments, progress)
    scores = {
        "DeepSBD": leads[:, Label.WIPE] - leads[:, : Label.WIPE].max(axis=1),
        "Liu-style+": np.where(np.isin(leads.argmax(axis=1), (Label.GRADUAL, Label.SHARP)), _NEVER, fits),
        "Liu-style": fits,
    }
    truth = segments.rows["label"] == Label.WIPE
    figure = Figure(figsize=(5, 4.4), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xlabel": "recall", "ylabel": "precision", "xlim": (0, 1), "ylim": (0, 1.02)}
    )
    rows: list[list[Cell]] = []
    for name, values in scores.items():
        precision, recall, thresholds = precision_recall_curve(truth, values)
        precision, recall = precision[:-1][thresholds > _NEVER], recall[:-1][thresholds > _NEVER]
        axes.plot(recall, precision, label=name)
        best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9), initial=0)
        area = -np.diff(recall, append=0) @ precision
        rows.append([name, float(area), float(best), PUBLISHED[Label.WIPE][2] if name == "DeepSBD" else None])
    axes.plot(*PUBLISHED[Label.WIPE][1::-1], "k*", label="DeepSBD, quoted")
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    columns: list[str | tuple[str, str]] = [
        "Detector",
        ("Measured", "average precision"),
        ("Measured", "best F"),
        (QUOTED, "F"),
    ]
    table = Table("Wipes", columns, rows, f"{SOURCE_OF_QUOTES} For Liu and Liu+ the paper gives only curves.")
    baselines = (
        "The Liu-style score is the best fit to an X anywhere in the segment, without the SVM. "
        "The + variant leaves out the segments that DeepSBD labels sharp or gradual."
    )
    return Experiment(
        "wipes", table.title, [describe_model(detector), _describe(segments), baselines], table, figure
    )


def _prepare(
    source: str, model: str, count: int, device: str, workspace: Workspace, progress: Progress
) -> tuple[DeepSbdDetector, Segments]:
    detector = load_deepsbd(model, device, workspace)
    if detector.classifier.network.settings.classes < len(Label):
        raise UsageError(f"'{model}' has no class for wipes: train it with classes = {len(Label)}")
    footage = load_source(source, workspace=workspace, progress=progress)
    clips = tuple(video for video in footage.videos if _UCF101_CLIP.search(video.id))
    if not clips:
        raise SbdkitError(f"{source} has no UCF101 clip, which would be named like v_Archery_g01_c01")
    return detector, plan_segments(replace(footage, videos=clips), "ucf101-sbd", count, test_share=1)


def _describe(segments: Segments) -> str:
    clips = np.unique(segments.rows["old_clip"])
    return (
        f"The test set is {len(segments):,} segments in four equal classes, composited at each detector's "
        f"frame size from {len(clips):,} UCF101 clips of the test split. The paper's has about 53,300. "
        "The wipes use the same 196 mattes as training does."
    )


def _leads(detector: DeepSbdDetector, segments: Segments, progress: Progress) -> NDArray[np.float32]:
    """How far each class leads "none", for each segment."""
    rendered = SegmentDataset(segments, size=detector.frame_size)
    leads = []
    for start in range(0, len(rendered), detector.batch_windows):
        stop = min(start + detector.batch_windows, len(rendered))
        windows = torch.stack([rendered[index][0] for index in range(start, stop)])
        leads.append(detector.classifier(windows)[detector.stages.classifier].numpy())
        progress("DeepSBD", stop, len(rendered))
    return np.concatenate(leads)


def _x_fits(liu: LiuDetector, segments: Segments, progress: Progress) -> NDArray[np.float64]:
    rendered = SegmentDataset(segments, size=liu.frame_size)
    fits = np.full(len(rendered), _NEVER)
    for index in range(len(rendered)):
        # One more frame, or the detector's span of 16 would not fit and a long wipe would be judged in part.
        pixels = np.pad(rendered[index][0].numpy(), ((0, 1), (0, 0), (0, 0), (0, 0)), "edge")
        (measures,) = measure_frames([FrameBatch(pixels, np.arange(len(pixels)), np.zeros(len(pixels)))])
        for proposals in propose(measures, liu.settings, [Kind.WIPE]):
            fits[index] = -proposals.evidence[:, X_MISFIT].min()
        progress("Liu-style", index + 1, len(rendered))
    return fits

"""What conv5 makes of each class of segment (the paper's Figure 9)."""

from dataclasses import replace

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.experiments.pages import Experiment, describe_model, load_deepsbd
from sbdkit.synth import Label, SegmentDataset, Segments, load_source, plan_segments

MAX_FILTERS = 32
FILTERS_A_ROW = 8
_PLANNED = 800  # enough that each class has a transition of the wanted length near the middle
_SPANS = {Label.NONE: (15, 16), Label.GRADUAL: (2, 13), Label.SHARP: (7, 8), Label.WIPE: (2, 13)}


def responses(
    source: str | None = None,
    model: str = "deepsbd",
    seed: int = 0,
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Join the same two shots in each way, and draw the filters' responses. Footage is built in."""
    detector = load_deepsbd(model, device, Workspace.find(workspace))
    footage = load_source(source, workspace=workspace, progress=progress)
    segments = _one_of_each(plan_segments(footage, "ucf101-sbd", _PLANNED, seed=seed, test_share=0))
    rendered = SegmentDataset(segments, size=detector.frame_size)
    windows = torch.stack([rendered[label][0] for label in Label])
    maps = detector.classifier.network.conv5_from(windows.to(device)).mean(dim=3).cpu().numpy()
    maps = maps[:, np.argsort(-maps.max(axis=(0, 2, 3)), kind="stable")[:MAX_FILTERS]]

    figure = Figure(figsize=(12, 4.6), layout="constrained")
    strips, grids = figure.subplots(
        2, len(Label), height_ratios=(1, 6), subplot_kw={"xticks": [], "yticks": []}
    )
    for label, strip, grid in zip(Label, strips, grids, strict=True):
        strip.imshow(np.hstack(list(windows[label, ::3].numpy())))
        strip.set_title(label.name.lower())
        _draw_filters(grid, maps[label], top=float(np.percentile(maps, 99.5)))
    method = (
        f"The same two shots, from {footage.name}, are joined in each way. Under their frames are "
        f"the {maps.shape[1]} conv5 filters that respond most, a cell each, on one scale. In a cell time "
        "runs downwards and the picture's width across; its height is averaged. In the paper a cut is a "
        "bright horizontal line, a gradual as a smear, and no transition as no pattern."
    )
    return Experiment("responses", "Responses of conv5", [describe_model(detector), method], figure=figure)


def _one_of_each(segments: Segments) -> Segments:
    chosen = []
    for label, (pre, post) in _SPANS.items():
        misfit = abs(segments.rows["pre_frame"] - pre) + abs(segments.rows["post_frame"] - post)
        chosen.append(np.where(segments.rows["label"] == label, misfit, np.inf).argmin())
    rows = segments.rows[chosen]
    for field in ("old_clip", "old_frame", "new_clip", "new_frame"):
        rows[field] = rows[field][Label.SHARP]
    return replace(segments, rows=rows)


def _draw_filters(axes: Axes, maps: NDArray[np.float32], top: float) -> None:
    _, times, width = maps.shape
    cells = np.pad(maps, ((0, -len(maps) % FILTERS_A_ROW), (0, 0), (0, 0))).reshape(
        -1, FILTERS_A_ROW, times, width
    )
    mosaic = cells.transpose(0, 2, 1, 3).reshape(len(cells) * times, -1)
    axes.imshow(
        mosaic, cmap="inferno", vmin=0, vmax=top, aspect="auto", extent=(0, FILTERS_A_ROW, len(cells), 0)
    )
    axes.hlines(range(len(cells) + 1), 0, FILTERS_A_ROW, "limegreen", linewidth=1)
    axes.vlines(range(FILTERS_A_ROW + 1), 0, len(cells), "limegreen", linewidth=1)

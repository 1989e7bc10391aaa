"""The real-time factor against the batch size."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.deepsbd.detector import DeepSbdDetector
from sbdkit.detectors.deepsbd.settings import WINDOW_STRIDE
from sbdkit.experiments.pages import QUOTED, SOURCE_OF_QUOTES, Experiment, describe_model, load_deepsbd
from sbdkit.reporting.table import Table
from sbdkit.video import FrameBatch

BATCH_SIZES = (1, 2, 5, 10, 20, 50, 100)
PUBLISHED = {1: "11.2", 10: "16", 100: "19.3"}
FRAME_RATE = 25
REPEATS = 3


def speed(
    model: str = "deepsbd",
    windows: int = 400,
    batch_sizes: Sequence[int] = BATCH_SIZES,
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Seconds of video for each second spent in the detector, at each batch size."""
    detector = load_deepsbd(model, device, Workspace.find(workspace))
    frames = windows * WINDOW_STRIDE
    # The network does the same work whatever it is shown.
    pixels = np.random.default_rng(0).integers(256, size=(frames, *detector.frame_size, 3), dtype=np.uint8)
    video = FrameBatch(pixels, np.arange(frames), np.arange(frames) / FRAME_RATE)
    factors = []
    for size in batch_sizes:
        seconds = min(_seconds(replace(detector, batch_windows=size), video, device) for _ in range(REPEATS))
        factors.append(frames / FRAME_RATE / seconds)
        progress("Timing", len(factors), len(batch_sizes))

    figure = Figure(figsize=(5, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.semilogx(batch_sizes, factors, marker="o")
    axes.set(xlabel="windows in a batch", ylabel="times real time", ylim=(0, 1.1 * max(factors)))
    axes.set_xticks(batch_sizes, map(str, batch_sizes))
    axes.grid(alpha=0.3)
    rows = [
        [str(size), f"{factor:.1f}", PUBLISHED.get(size)]
        for size, factor in zip(batch_sizes, factors, strict=True)
    ]
    columns = ["Batch", f"Measured, {device}", f"{QUOTED}, full width on a Titan X"]
    clock = "CPU time, so a factor is for one core" if device == "cpu" else "wall-clock time"
    method = (
        f"A factor is seconds of video at {FRAME_RATE} frames a second, over the seconds that the detector "
        f"takes on {frames:,} frames of noise in memory: the best of {REPEATS} runs, without decoding. "
        f"It counts {clock}."
    )
    table = Table("Real-time factor against batch size", columns, rows, SOURCE_OF_QUOTES)
    return Experiment("speed", table.title, [describe_model(detector), method], table, figure)


def _seconds(detector: DeepSbdDetector, video: FrameBatch, device: str) -> float:
    clock = time.process_time if device == "cpu" else time.perf_counter
    began = clock()
    list(detector.scan([video]))
    return max(clock() - began, 1e-6)

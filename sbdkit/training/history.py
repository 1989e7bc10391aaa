"""The log and the plot of a training."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from sbdkit.core.files import atomic_file, write_text


class LogEntry(NamedTuple):
    step: int
    loss: float  # the mean since the entry before
    validation_f1: float | None
    cpu_seconds: float


def write_history(folder: Path, history: Sequence[LogEntry]) -> None:
    rows = [
        LogEntry._fields,
        *(["" if value is None else f"{value:.8g}" for value in entry] for entry in history),
    ]
    write_text(folder / "training.csv", "".join(",".join(row) + "\n" for row in rows))

    steps, losses, scores, _ = zip(*history, strict=True)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, values, label in zip(
        figure.subplots(1, 2), (losses, scores), ("loss", "validation F1"), strict=True
    ):
        axes.plot(steps, values, marker=".")
        axes.set(xlabel="step", ylabel=label)
        axes.grid(alpha=0.3)
    with atomic_file(folder / "training.png") as scratch:
        figure.savefig(scratch, dpi=90)

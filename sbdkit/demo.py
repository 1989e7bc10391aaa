"""The whole loop with no outside files: film photographs, edit it, detect, score and report."""

import os
from collections.abc import Sequence
from pathlib import Path

from sbdkit.core.progress import Progress, no_progress
from sbdkit.reporting import Report, write_report
from sbdkit.scoring import score_runs
from sbdkit.synth import Editing, load_source, write_videos

NOTE = (
    "The footage is synthetic: camera moves over photographs, edited by "
    "the planner that the fast detector was trained with. These scores show the tools at work. They do not "
    "measure accuracy on real video."
)
_SEED = 0
_DISTRACTIONS = 0.4  # the usual rate is meant for training, and leaves some videos hard to watch


def run_demo(
    folder: str | os.PathLike[str] = "sbdkit-demo",
    detectors: Sequence[str] = ("fast", "histogram"),
    *,
    videos: int = 4,
    frames: int = 600,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Write `synthetic/` (videos and labels), `workspace/` (runs) and `report/` into `folder`."""
    folder = Path(folder)
    dataset, workspace = folder / "synthetic", folder / "workspace"
    footage = load_source(progress=progress)
    write_videos(
        footage,
        dataset,
        videos,
        Editing(frames, distractions=_DISTRACTIONS),
        seed=_SEED,
        overwrite=True,
        progress=progress,
    )
    scores, failures = score_runs(dataset, detectors=detectors, workspace=workspace, progress=progress)
    if failures:
        raise failures[0]
    title = "sbdkit demo, on synthetic footage"
    return write_report(
        scores,
        folder / "report",
        title=title,
        note=NOTE,
        overwrite=overwrite,
        workspace=workspace,
        progress=progress,
    )

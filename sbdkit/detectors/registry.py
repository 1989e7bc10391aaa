"""From a detector's name, or a trained model's folder, to the detector."""

import os
from importlib import import_module
from pathlib import Path

from sbdkit.core.errors import UsageError
from sbdkit.core.optional import optional_imports
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.base import Detector
from sbdkit.detectors.model_folder import MODEL_FILE, read_model_info

DEFAULT_DETECTOR = "fast"

# Each module has `load(folder: Path | None, device: str) -> Detector`, and is imported only when asked for.
DETECTORS = {
    "fast": "sbdkit.detectors.fast.detector",
    "deepsbd": "sbdkit.detectors.deepsbd.detector",
    "histogram": "sbdkit.detectors.histogram.detector",
    "liu": "sbdkit.detectors.liu.detector",
    "liu+": "sbdkit.detectors.liu.plus",
}


@optional_imports()
def load_detector(
    name: str | os.PathLike[str] = DEFAULT_DETECTOR, *, device: str = "cpu", workspace: WorkspaceLike = None
) -> Detector:
    """A built-in detector, a trained model's folder, or a model under the workspace's `baselines/`."""
    if isinstance(name, str) and name in DETECTORS:
        return import_module(DETECTORS[name]).load(None, device)
    for folder in (Path(name), Workspace.find(workspace).baselines / name):
        if (folder / MODEL_FILE).is_file():
            network = read_model_info(folder, known_networks=DETECTORS).network
            return import_module(DETECTORS[network]).load(folder, device)
    raise UsageError(
        f"no detector '{name}': use {', '.join(DETECTORS)}, or a trained model's folder (with {MODEL_FILE})"
    )

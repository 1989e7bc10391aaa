"""Find, synthesise and score shot boundaries in video.

Public names are imported on first use, so that `import sbdkit` stays cheap.
"""

from typing import TYPE_CHECKING

from sbdkit.core.lazy import lazy_names
from sbdkit.core.version import __version__ as __version__

if TYPE_CHECKING:
    from sbdkit.core.dataset import Dataset as Dataset
    from sbdkit.core.dataset import Run as Run
    from sbdkit.core.dataset import Video as Video
    from sbdkit.core.errors import InputError as InputError
    from sbdkit.core.errors import SbdkitError as SbdkitError
    from sbdkit.core.errors import SbdkitWarning as SbdkitWarning
    from sbdkit.core.errors import UsageError as UsageError
    from sbdkit.core.shots import Shot as Shot
    from sbdkit.core.transitions import Kind as Kind
    from sbdkit.core.transitions import Transition as Transition
    from sbdkit.datasets import ingest as ingest
    from sbdkit.datasets import load_dataset as load_dataset
    from sbdkit.datasets import load_run as load_run
    from sbdkit.detection import Detection as Detection
    from sbdkit.detection import detect as detect
    from sbdkit.detection import iter_transitions as iter_transitions
    from sbdkit.detectors import load_detector as load_detector
    from sbdkit.export.clips.split import Clip as Clip
    from sbdkit.export.clips.split import split as split
    from sbdkit.export.job import detect_to_files as detect_to_files
    from sbdkit.export.outputs import write_outputs as write_outputs
    from sbdkit.export.saved import apply_run as apply_run
    from sbdkit.export.saved import load_detections as load_detections
    from sbdkit.scoring import Score as Score
    from sbdkit.scoring import score as score
    from sbdkit.scoring import score_runs as score_runs

_PUBLIC = {
    "sbdkit.core.dataset": ("Dataset", "Run", "Video"),
    "sbdkit.core.errors": ("InputError", "SbdkitError", "SbdkitWarning", "UsageError"),
    "sbdkit.core.shots": ("Shot",),
    "sbdkit.core.transitions": ("Kind", "Transition"),
    "sbdkit.detection": ("Detection", "detect", "iter_transitions"),
    "sbdkit.datasets": ("ingest", "load_dataset", "load_run"),
    "sbdkit.detectors": ("load_detector",),
    "sbdkit.export.clips.split": ("Clip", "split"),
    "sbdkit.export.job": ("detect_to_files",),
    "sbdkit.export.outputs": ("write_outputs",),
    "sbdkit.export.saved": ("apply_run", "load_detections"),
    "sbdkit.scoring": ("Score", "score", "score_runs"),
}
__all__, __getattr__ = lazy_names(__name__, _PUBLIC)


def __dir__() -> list[str]:
    return __all__

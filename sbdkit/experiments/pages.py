"""An experiment's result, and its page under `reports/deepsbd/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sbdkit.core.errors import UsageError
from sbdkit.core.files import atomic_file, write_text
from sbdkit.core.workspace import Workspace
from sbdkit.detectors import load_detector
from sbdkit.detectors.deepsbd.detector import DeepSbdDetector
from sbdkit.detectors.deepsbd.settings import NetworkSettings
from sbdkit.reporting.table import Table, markdown_table, markdown_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUOTED = "Quoted"
SOURCE_OF_QUOTES = "Quoted figures are from Hassanien et al. (2017), and were not measured here."


@dataclass(frozen=True, slots=True)
class Experiment:
    name: str  # as in `sbdkit experiment NAME`
    title: str
    method: Sequence[str]  # paragraphs
    table: Table | None = None
    figure: "Figure | None" = None

    def write(self, folder: Path) -> Path:
        """Write NAME.md, with NAME.png if there is a figure, and give the page's path."""
        parts = [f"# {self.title}", f"Written by `sbdkit experiment {self.name}`."]
        parts += map(markdown_text, self.method)
        if self.table:
            parts.append(markdown_table(self.table))
        if self.figure:
            with atomic_file(folder / f"{self.name}.png") as scratch:
                self.figure.savefig(scratch, dpi=100)
            parts.append(f"![{self.title}]({self.name}.png)")
        page = folder / f"{self.name}.md"
        write_text(page, "\n\n".join(parts) + "\n")
        return page


def load_deepsbd(name: str, device: str, workspace: Workspace) -> DeepSbdDetector:
    detector = load_detector(name, device=device, workspace=workspace)
    if not isinstance(detector, DeepSbdDetector):
        raise UsageError(
            f"'{name}' is not a DeepSBD model: use deepsbd, or a folder trained from its recipes"
        )
    return detector


def describe_network(shape: NetworkSettings) -> str:
    return (
        f"C3D_sbd at {shape.width:g} of the paper's width, with {shape.classes} classes, "
        f"on {shape.side}×{shape.side} frames."
    )


def describe_model(detector: DeepSbdDetector) -> str:
    shape = detector.classifier.network.settings
    return f"The model is {detector.name} (weights {detector.classifier_hash[:8]}): {describe_network(shape)}"

"""Runs filed in the workspace: `runs/DATASET/RUN/` holds the run, and a record of how it was scored."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from sbdkit.core.dataset import Dataset, Run
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import write_text
from sbdkit.core.workspace import Workspace
from sbdkit.datasets import load_dataset, load_run, write_run
from sbdkit.datasets.readers.base import FORMAT_VERSION, check_version
from sbdkit.scoring.protocols import make_protocol
from sbdkit.scoring.reference import Reference
from sbdkit.scoring.result import Score
from sbdkit.scoring.scorer import score_against

RECORD_FILE = "scoring.json"


@dataclass(frozen=True, slots=True)
class Labels:
    """Where a reference is, so that reports follow corrections to it."""

    location: str  # a name in the workspace, or an absolute path
    format: str | None = None

    @classmethod
    def of(cls, given: str | os.PathLike[str], format: str | None, workspace: Workspace) -> Self:
        path = Path(given)
        is_name = not format and os.fspath(given) == path.name and (workspace.manifests / path).is_dir()
        return cls(os.fspath(path if is_name or not path.exists() else path.resolve()), format)

    def load(self, workspace: Workspace) -> Dataset:
        return load_dataset(self.location, format=self.format, workspace=workspace)


@dataclass(frozen=True, slots=True)
class Request:
    """One way in which a run was scored."""

    protocol: str
    settings: dict[str, int]
    videos: list[str] | None
    threshold: float | None

    def score(self, reference: Reference, run: Run) -> Score:
        return score_against(reference, run, make_protocol(self.protocol, **self.settings), self.threshold)

    def at_own_threshold(self) -> "Request":
        return replace(self, threshold=None)


@dataclass(frozen=True, slots=True)
class Record:
    labels: Labels
    detector: str | None  # how to make the run again; None for one that came as a file
    requests: list[Request]


@dataclass(frozen=True, slots=True)
class RunFolder:
    path: Path

    @classmethod
    def of(cls, workspace: Workspace, dataset: str, run: str) -> Self:
        for name in (dataset, run):
            if name in ("", "..") or Path(name).name != name:
                raise UsageError(f"'{name}' cannot name a folder under {workspace.runs}: rename its file")
        return cls(workspace.runs / dataset / run)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def dataset(self) -> str:
        return self.path.parent.name

    @property
    def run_file(self) -> Path:
        return self.path / f"{self.name}.parquet"

    def exists(self) -> bool:
        return self.run_file.is_file()

    def read_run(self) -> Run:
        return load_run(self.run_file)

    def write_run(self, run: Run) -> None:
        write_run(run, self.run_file)

    def read_record(self) -> Record | None:
        """None for a run that has not been scored."""
        path = self.path / RECORD_FILE
        if not path.exists():
            return None
        try:
            fields = json.loads(path.read_bytes())
            check_version(fields, path)
            requests = [Request(**request) for request in fields["requests"]]
            return Record(Labels(**fields["labels"]), fields["detector"], requests)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(path, f"damaged ({error}); delete it and score the run again") from error

    def write_record(self, record: Record) -> None:
        fields = {"format_version": FORMAT_VERSION, **asdict(record)}
        write_text(self.path / RECORD_FILE, json.dumps(fields, indent=2) + "\n")


def stored_runs(workspace: Workspace, dataset: str | None = None) -> list[RunFolder]:
    """The runs filed for one dataset, or for all."""
    parents = workspace.runs.glob("*") if dataset is None else [workspace.runs / dataset]
    folders = (RunFolder(path) for parent in sorted(parents) for path in sorted(parent.glob("*")))
    return [folder for folder in folders if folder.exists()]

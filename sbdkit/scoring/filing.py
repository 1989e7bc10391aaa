"""A run filed in the workspace: `runs/DATASET/RUN/` holds it, and a record of how it was made and scored.

Detectors are imported late, because files are scored without a decoder.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError, SbdkitError, UsageError, warn
from sbdkit.core.files import remove_journal, write_text
from sbdkit.core.progress import Progress
from sbdkit.core.results import Run
from sbdkit.core.version import check_format
from sbdkit.core.workspace import Workspace
from sbdkit.datasets import load_run, write_run
from sbdkit.scoring.reference import Reference

if TYPE_CHECKING:
    from sbdkit.detectors.base import DetectorSpec

FORMAT_VERSION = 1
RECORD_FILE = "scoring.json"
_JOURNAL = ".resume"


class Labels(NamedTuple):
    """Where a reference is, so that reports follow corrections to it."""

    location: str  # a name in the workspace, or an absolute path
    format: str | None = None


class ScoreRequest(NamedTuple):
    """One way in which a run was scored."""

    protocol: str
    settings: dict[str, int]
    videos: list[str] | None
    threshold: float | None


@dataclass
class FiledRun:
    folder: Path
    labels: Labels | None = None  # None until it has been scored
    detector: str | None = None  # how to make it again; None for one that came as a file
    requests: list[ScoreRequest] = field(default_factory=list)

    @classmethod
    def open(cls, workspace: Workspace, dataset: str, run: str) -> Self:
        for name in (dataset, run):
            if name in ("", "..") or Path(name).name != name:
                raise UsageError(f"'{name}' cannot name a folder under {workspace.runs}: rename it")
        if not (path := workspace.runs / dataset / run / RECORD_FILE).exists():
            return cls(path.parent)
        try:
            record = json.loads(path.read_bytes())
            check_format(record.get("format_version", 1), FORMAT_VERSION, path)
            requests = [ScoreRequest(**each) for each in record["requests"]]
            return cls(path.parent, Labels(**record["labels"]), record["detector"], requests)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(path, f"damaged ({error}); delete it and score the run again") from error

    @classmethod
    def all(cls, workspace: Workspace, dataset: str | None = None) -> list[Self]:
        parents = workspace.runs.glob("*") if dataset is None else [workspace.runs / dataset]
        folders = (each for parent in sorted(parents) for each in sorted(parent.glob("*")))
        return [cls.open(workspace, *each.parts[-2:]) for each in folders if cls(each).file.is_file()]

    @property
    def file(self) -> Path:
        return self.folder / f"{self.folder.name}.parquet"

    @cached_property
    def run(self) -> Run:
        return load_run(self.file) if self.file.is_file() else Run(self.folder.name, ())

    def save(self, run: Run, labels: Labels, requests: list[ScoreRequest]) -> None:
        """Keep the run with these requests, and with the earlier ones that still apply."""
        earlier, old, new = self.requests, _content(self.run), _content(run)
        if self.labels and self.labels.location != labels.location:
            warn(f"{self.folder} now belongs to the labels {labels.location}, not {self.labels.location}")
            earlier = [request for request in earlier if request.videos is None]
        if not old.items() <= new.items():
            warn(f"replacing the stored run {self.folder}")
            # Earlier thresholds were chosen for other scores, and a detector run on fewer videos than
            # before must not be charged with misses in the others.
            is_narrower = self.detector and old.keys() - new.keys()
            earlier = [] if is_narrower else [request._replace(threshold=None) for request in earlier]
        if run is not self.run:
            write_run(run, self.file)
        # A run stands once in each table, so a new threshold replaces the old.
        earlier = [each for each in earlier if all(each[:3] != request[:3] for request in requests)]
        self.run, self.labels, self.requests = run, labels, [*earlier, *requests]
        record = {"format_version": FORMAT_VERSION, "labels": labels._asdict(), "detector": self.detector}
        record["requests"] = [request._asdict() for request in self.requests]
        write_text(self.folder / RECORD_FILE, json.dumps(record, indent=2) + "\n")
        remove_journal(self.folder / _JOURNAL)

    def own_detector(self, device: str, workspace: Workspace) -> "DetectorSpec | None":
        """None if it has gone, or is the user's own code: only their own `-d` may name that."""
        with suppress(SbdkitError):
            if self.detector:
                from sbdkit.detectors.scanning import detector_spec

                return detector_spec(self.detector, device, workspace, allow_code=False)
        return None

    def staleness(self, dataset: Dataset, workspace: Workspace) -> list[str]:
        """A warning if its videos or its detector have changed since it was made."""
        if not self.detector or not self.labels:
            return []
        from sbdkit.jobs.inputs import list_videos

        run, spec = self.run, self.own_detector("cpu", workspace)
        stamps = {file.id: file.stamp for file in list_videos(dataset)}
        is_same = not spec or (run.weights_hash, run.threshold) == (spec.weights_hash, spec.threshold)
        if is_same and all(stamps.get(video.id) in (None, video.stamp) for video in run.videos):
            return []
        labels = (
            "PATH" if Path(self.labels.location).is_absolute() else self.labels.location
        )  # it may be published
        command = f"sbdkit score --gt {labels}{'' if spec else ' -d DETECTOR'}"
        return [
            f"{run.name} is out of date: its videos or detector have changed since. `{command}` renews it"
        ]

    def renewed(
        self, spec: "DetectorSpec", reference: Reference, device: str, workers: int | None, progress: Progress
    ) -> tuple[Run, list[InputError]]:
        """Decode only the videos for which no stored result holds. One that has gone keeps its result."""
        from sbdkit.detectors.scanning import Options
        from sbdkit.jobs.detecting import detect_videos
        from sbdkit.jobs.inputs import list_videos

        made = spec.weights_hash, spec.threshold, Options(device=device).settings
        ids = {video.id for video in reference.dataset.videos}
        current = (
            each for each in self.run.videos if (each.weights_hash, each.threshold, each.settings) == made
        )
        kept = {each.id: each for each in current if each.id in ids}
        files = (file for file in list_videos(reference.videos) if file.place)
        stale = [
            file for file in files if file.id not in kept or file.stamp not in (None, kept[file.id].stamp)
        ]
        if not stale and len(kept) == len(self.run.videos):
            return self.run, []
        run, failures = detect_videos(
            stale, spec, device=device, journal=self.folder / _JOURNAL, workers=workers, progress=progress
        )
        for file in stale:
            kept.pop(file.id, None)
        kept |= {each.id: each for each in run.videos}
        return Run(self.folder.name, map(kept.__getitem__, sorted(kept))), [each.error for each in failures]


def _content(run: Run) -> dict[str, object]:
    return {
        each.id: (each.weights_hash, each.threshold, [row[:4] for row in each.rows]) for each in run.videos
    }

"""From the runs and detectors that a user names to runs in the workspace."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.dataset import Dataset, Run, Video
from sbdkit.core.errors import InputError, SbdkitError, UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.progress import Progress
from sbdkit.core.workspace import Workspace
from sbdkit.datasets.loading import PathLike, load_runs
from sbdkit.detectors import DEFAULT_DETECTOR, DETECTORS, load_detector
from sbdkit.scoring.store import Labels, Record, Request, RunFolder, stored_runs


class Entry(NamedTuple):
    folder: RunFolder
    source: str  # as the user gave it
    run: Run | None = None  # from a file
    detector: str | None = None


@dataclass
class Filer:
    labels: Labels
    dataset: Dataset
    selected: list[Video]
    workspace: Workspace
    device: str
    progress: Progress
    failures: list[InputError] = field(default_factory=list)

    def given(self, run: PathLike, format: str | None, threshold: float | None) -> list[Entry]:
        source = os.fspath(run)
        stored = {folder.name: folder for folder in stored_runs(self.workspace, self.dataset.name)}
        if not Path(run).exists() and source in stored:
            return [self._of_stored(stored[source])]
        return [self._of_file(source, each) for each in load_runs(run, format=format, threshold=threshold)]

    def of_detector(self, detector: PathLike) -> Entry:
        given = name = os.fspath(detector)
        if not (isinstance(detector, str) and detector in DETECTORS):
            name = Path(detector).resolve().name
            detector = Path(detector).resolve() if Path(detector).is_dir() else detector
        return Entry(self._folder(name), given, detector=os.fspath(detector))

    def stored_or_default(self) -> list[Entry]:
        folders = filter(self._concerns_dataset, stored_runs(self.workspace, self.dataset.name))
        return [*map(self._of_stored, folders)] or [self.of_detector(DEFAULT_DETECTOR)]

    def file(self, entry: Entry, requests: list[Request]) -> Run:
        """Put the entry's run in its folder, with these requests and the earlier ones that still apply."""
        folder = entry.folder
        old = folder.read_run() if folder.exists() else None
        new = self._current_run(entry, old)
        earlier = self._earlier_requests(folder)
        if old is not None and new is not old and not _extends(new, old):
            warn(f"replacing the stored run {folder.path}")
            # Earlier thresholds were chosen for other scores, and a detector run on fewer videos than
            # before must not be charged with misses in the others.
            is_narrower = entry.detector and _content(old).keys() - _content(new).keys()
            earlier = [] if is_narrower else [request.at_own_threshold() for request in earlier]
        if new is not old:
            folder.write_run(new)
        # A run stands once in each table, so a new threshold replaces the old.
        tables = [request.at_own_threshold() for request in requests]
        earlier = [request for request in earlier if request.at_own_threshold() not in tables]
        folder.write_record(Record(self.labels, entry.detector, [*earlier, *requests]))
        return new

    def _earlier_requests(self, folder: RunFolder) -> list[Request]:
        if not (record := folder.read_record()):
            return []
        if record.labels.location == self.labels.location:
            return record.requests
        warn(f"{folder.path} now belongs to the labels {self.labels.location}, not {record.labels.location}")
        return [request for request in record.requests if request.videos is None]

    def _concerns_dataset(self, folder: RunFolder) -> bool:
        """Labels given by path may share their file's name, and nothing else, with others scored before."""
        if (record := folder.read_record()) and record.labels == self.labels:
            return True
        ids = (video.id for video in folder.read_run().videos)
        return bool(match_ids(ids, (video.id for video in self.dataset.videos)))

    def _current_run(self, entry: Entry, old: Run | None) -> Run:
        if entry.detector:
            return self._detected(entry, entry.detector, old)
        run = entry.run or old
        assert run is not None
        return run

    def _detected(self, entry: Entry, detector: str, old: Run | None) -> Run:
        from sbdkit.scoring.detecting import bring_up_to_date, has_file  # files are scored without a decoder

        ids = {video.id for video in self.dataset.videos}
        if old and any(video.id not in ids for video in old.videos):
            old = replace(old, videos=tuple(video for video in old.videos if video.id in ids))
        run, failures = bring_up_to_date(
            old,
            entry.folder.name,
            detector,
            self.selected,
            device=self.device,
            workspace=self.workspace,
            progress=self.progress,
        )
        if run.videos:
            self.failures += failures
            return run
        if any(map(has_file, self.selected)):
            raise failures[-1]
        name = self.dataset.name
        raise SbdkitError(
            f"{entry.source} has no current run on {name}, whose videos are not here: supply them with "
            f"`sbdkit ingest {name} PATH --videos DIR`, or a run with `sbdkit score --gt {name} RUN`"
        )

    def _of_file(self, source: str, run: Run) -> Entry:
        folder = self._folder(run.name)
        if folder.exists() and any(map(Path(source).samefile, (folder.path, folder.run_file))):
            return self._of_stored(folder)
        return Entry(folder, source, run=run)

    def _of_stored(self, folder: RunFolder) -> Entry:
        """A detector's run is made again if it is out of date, unless its model has gone."""
        detector = record.detector if (record := folder.read_record()) else None
        try:
            if detector:
                load_detector(detector, workspace=self.workspace)
        except UsageError:
            warn(f"the model {detector} is gone, so {folder.name} is scored as it was stored")
            detector = None
        return Entry(folder, folder.name, detector=detector)

    def _folder(self, run: str) -> RunFolder:
        return RunFolder.of(self.workspace, self.dataset.name, run)


def refuse_repeated_names(entries: list[Entry]) -> None:
    uses = Counter(entry.folder.name.casefold() for entry in entries)
    if clashing := [entry.source for entry in entries if uses[entry.folder.name.casefold()] > 1]:
        raise UsageError(f"{' and '.join(clashing)} would be filed under one name: rename one of them")


def _content(run: Run) -> dict[str, list[tuple[object, ...]]]:
    return {video.id: [row[:4] for row in video.rows] for video in run.videos}


def _extends(new: Run, old: Run) -> bool:
    """Whether the new run holds all that the old one did."""
    made_alike = (new.weights_hash, new.threshold) == (old.weights_hash, old.threshold)
    return made_alike and _content(old).items() <= _content(new).items()

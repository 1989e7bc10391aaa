"""The labels that a run is scored against, and how much of their dataset they are."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import SbdkitError, UsageError
from sbdkit.core.files import real_path
from sbdkit.core.ids import match_ids
from sbdkit.core.results import Detection, Run
from sbdkit.core.transitions import Kind
from sbdkit.core.wording import a_few, counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.cards import Card, card_for
from sbdkit.datasets.formats import in_natural_order
from sbdkit.datasets.validation import flag_past_end
from sbdkit.scoring.matching import SPLIT_WITHOUT_CUTS

MAX_QUIET_IGNORE_SHARE = 0.1  # of all frames
NO_VALUE = "(none)"
_COLUMNS = ("split", "group", "category", "labelled_by", "frames", "width", "height")


@dataclass(frozen=True, eq=False)
class Reference:
    dataset: Dataset
    videos: list[Video]  # those that are scored
    workspace: Workspace
    past_end: tuple[str, ...] = ()  # the labels that `within` has flagged

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        names: Collection[str] | None,
        workspace: WorkspaceLike,
        split: str | None = None,
    ) -> Self:
        """The labelled videos, or those of them that are named or in the split."""
        dataset = dataset.as_labels() if isinstance(dataset, Run) else dataset
        if split is not None:
            if names:
                raise UsageError("name videos or a split, not both")
            if not (
                names := [video.id for video in dataset.videos if video.split == split and video.labelled]
            ):
                splits = a_few(sorted({video.split for video in dataset.videos if video.split})) or "none"
                raise UsageError(
                    f"{dataset.name} has no labelled videos in a split '{split}'; its splits: {splits}"
                )
        return cls(
            dataset, _select(dataset, [names] if isinstance(names, str) else names), Workspace.find(workspace)
        )

    def within(self, runs: Iterable[Run]) -> Self:
        """With the labels flagged that lie past the end of a video which one of the runs decoded whole.

        A run on a shorter copy says nothing of the labels, so it must be of any file that the dataset has.
        """
        lengths: dict[str, int] = {}
        files = {video.id: video.path for video in self.dataset.videos}
        for run in runs:
            found = {each.id: each for each in run.videos}
            if any(each.reached_end for each in run.videos):
                for name, other in match_ids([video.id for video in self.dataset.videos], found).items():
                    each = found[other]
                    if each.reached_end and not each.warnings and _may_be_of(each, files[name]):
                        lengths[name] = max(lengths.get(name, 0), len(each.timeline))
        videos, past_end = [], []
        for video in self.videos:
            frames = lengths.get(video.id)
            late = [row for row in video.transitions if row.post_frame >= frames] if frames else []
            past_end += [f"{video.id} ({row.pre_frame}, {row.post_frame})" for row in late]
            videos.append(flag_past_end(replace(video, frames=frames)) if late else video)
        return replace(self, videos=videos, past_end=tuple(past_end))

    @cached_property
    def warnings(self) -> list[str]:
        """What the labels leave unscored."""
        found = []
        if self.past_end:
            found.append(
                f"labels past the end of their video are flagged and left out: {a_few(self.past_end)}"
            )
        if cutless := sum(video.split == SPLIT_WITHOUT_CUTS for video in self.videos):
            how_many = counted(cutless, "video")
            found.append(
                f"the split {SPLIT_WITHOUT_CUTS} ({how_many}) labels no cuts: only graduals are scored"
            )
        ignored = total = 0
        for video in self.videos:
            frames, reached = video.frames or max((row.post_frame + 1 for row in video.rows), default=0), 0
            for row in sorted(video.ignore_ranges, key=lambda row: row.pre_frame):
                stop = min(row.post_frame + 1, frames)
                ignored, reached = ignored + max(0, stop - max(row.pre_frame, reached)), max(reached, stop)
            total += frames
        if ignored > MAX_QUIET_IGNORE_SHARE * total:
            found.append(
                f"{ignored / total:.0%} of the frames are in ignore ranges, where no false alarm counts"
            )
        return [f"{self.dataset.name}: {text}" for text in found]

    @cached_property
    def _cells(self) -> dict[str, dict[str, str]]:
        """The videos table: by column, then by video, without the empty cells."""
        cells: dict[str, dict[str, str]] = {}
        for video in self.videos:
            known = {name: getattr(video, name) for name in _COLUMNS} | {"video": video.id, "fps": video.rate}
            for column, value in {**known, **video.extra}.items():
                if value not in (None, ""):
                    cells.setdefault(_column_key(column), {})[video.id] = str(value).strip()
        return cells

    def columns_among(self, columns: Iterable[str]) -> list[str]:
        return [column for column in dict.fromkeys(columns) if _column_key(column) in self._cells]

    def groups(self, column: str) -> dict[str, list[str]]:
        """The videos' ids by their value in a column. Values that differ only in letter case are one."""
        if (cells := self._cells.get(_column_key(column))) is None:
            known = a_few(sorted(self._cells), 20)
            raise UsageError(
                f"the videos of {self.dataset.name} have no column '{column}'; they have {known}"
            )
        groups: dict[str, list[str]] = {}
        spellings: dict[str, str] = {}
        for video in self.videos:
            value = cells.get(video.id, NO_VALUE)
            groups.setdefault(spellings.setdefault(value.casefold(), value), []).append(video.id)
        order = sorted(groups, key=lambda value: (value == NO_VALUE, in_natural_order(value.casefold())))
        return {value: groups[value] for value in order}

    @cached_property
    def card(self) -> Card | None:
        return card_for(self.dataset, self.workspace)

    @cached_property
    def whole_size(self) -> int:
        """The number of videos in the dataset, which its card may know to be more than we have."""
        labelled = sum(video.labelled for video in self.dataset.videos)
        on_card = self.card.coverage(self.videos) if self.card else None
        return (
            max(labelled, on_card.total + on_card.others)
            if on_card and on_card.found and on_card.total
            else labelled
        )

    @property
    def is_partial(self) -> bool:
        return len(self.videos) < self.whole_size

    @property
    def whole_part(self) -> str | None:
        """The card's name for these videos, such as "test", if they are exactly one of its parts."""
        on_card = self.card.coverage(self.videos) if self.card else None
        return on_card.parts[0].name if on_card and on_card.is_whole and len(on_card.parts) == 1 else None

    @property
    def coverage(self) -> str:
        """Such as "42 videos", or "1 of 17 videos"."""
        whole = f"{self.whole_size} video{'s' * (self.whole_size != 1)}"
        return f"{len(self.videos)} of {whole}" if self.is_partial else whole

    @cached_property
    def labels_hash(self) -> str:
        """The same for the same labels, whatever their file's format or order."""
        digest = hashlib.sha256()
        for video in sorted(self.videos, key=lambda video: video.id.casefold()):
            sound = (row for row in video.rows if not row.problem)
            rows = sorted(f"{row.pre_frame} {row.post_frame} {row.kind!s}" for row in sound)
            rows += [SPLIT_WITHOUT_CUTS] * (video.split == SPLIT_WITHOUT_CUTS)
            digest.update("\n".join([video.id.casefold(), *rows, "\n"]).encode(errors="backslashreplace"))
        return digest.hexdigest()[:10]


def check_columns(references: Sequence[Reference], columns: Iterable[str]) -> None:
    """Each must be in the videos table of at least one set."""
    for column in columns:
        if not any(reference.columns_among([column]) for reference in references):
            references[0].groups(column)  # says which there are


def _column_key(column: str) -> str:
    return "_".join(column.casefold().replace("-", " ").split())


def _may_be_of(found: Detection, file: Path | None) -> bool:
    if file is None or not file.exists():
        return True
    if found.stamp and file.is_file():
        return not replace(found, path=file).has_another_file
    return isinstance(found.path, Path) and real_path(found.path) == real_path(file)


def _select(dataset: Dataset, names: Collection[str] | None) -> list[Video]:
    labelled = [video for video in dataset.videos if video.labelled]
    if not labelled:
        raise SbdkitError(
            f"{dataset.name} has no labelled videos, so there is nothing to score against: "
            "put a transitions.csv (video,kind,pre_frame,post_frame) beside them"
        )
    if names:
        matched = match_ids(list(dict.fromkeys(names)), [video.id for video in labelled])
        if unknown := [name for name in names if name not in matched]:
            known = a_few([video.id for video in labelled])
            raise UsageError(f"{dataset.name} has no labelled video {a_few(unknown)}; it has {known}")
        wanted = set(matched.values())
        labelled = [video for video in labelled if video.id in wanted]
    if any(row.kind is Kind.UNKNOWN for video in labelled for row in video.rows):
        raise SbdkitError(
            f"{dataset.name} holds master shots, whose joins are of unknown kind: "
            "it serves as source footage and cannot be scored against"
        )
    return labelled

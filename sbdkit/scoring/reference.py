"""The labels that a run is scored against, and how much of their dataset they are."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import SbdkitError, UsageError, warn
from sbdkit.core.ids import match_ids
from sbdkit.core.transitions import Kind
from sbdkit.core.wording import a_few, counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.cards import Card, card_for

SPLIT_WITHOUT_CUTS = "only_gradual"  # of ClipShots


@dataclass(frozen=True, eq=False)
class Reference:
    dataset: Dataset
    videos: list[Video]  # those that are scored
    workspace: Workspace

    @classmethod
    def of(cls, dataset: Dataset, names: Collection[str] | None, workspace: WorkspaceLike) -> Self:
        """The labelled videos, or those of them that are named."""
        return cls(
            dataset, _select(dataset, [names] if isinstance(names, str) else names), Workspace.find(workspace)
        )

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
            digest.update("\n".join([video.id.casefold(), *rows, "\n"]).encode(errors="backslashreplace"))
        return digest.hexdigest()[:10]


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
    if cutless := sum(video.split == SPLIT_WITHOUT_CUTS for video in labelled):
        warn(
            f"{dataset.name}: the split {SPLIT_WITHOUT_CUTS} ({counted(cutless, 'video')}) labels no cuts, "
            "so true ones count as false alarms there; published scores use `--split test`"
        )
    if any(row.kind is Kind.UNKNOWN for video in labelled for row in video.rows):
        raise SbdkitError(
            f"{dataset.name} holds master shots, whose joins are of unknown kind: "
            "it serves as source footage and cannot be scored against"
        )
    return labelled

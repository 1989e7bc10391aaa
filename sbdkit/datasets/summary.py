"""What a dataset holds, in numbers, and what a workspace knows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitError, warn
from sbdkit.core.transitions import GRADUAL_KINDS, Kind
from sbdkit.core.wording import counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.cards import Card, all_cards, card_for, load_card
from sbdkit.datasets.loading import locate, read_annotations
from sbdkit.datasets.readers import parquet


class Counts(NamedTuple):
    """`transitions` are the sound ones: sharp, gradual and unknown together."""

    videos: int
    transitions: int
    sharp: int
    gradual: int
    unknown: int
    flagged: int
    ignored: int
    labelled_videos: int

    @classmethod
    def of(cls, videos: Sequence[Video]) -> Self:
        kinds = Counter(None if row.problem else row.kind for video in videos for row in video.rows)
        sound = kinds[Kind.SHARP], sum(kinds[kind] for kind in GRADUAL_KINDS), kinds[Kind.UNKNOWN]
        labelled = sum(video.labelled for video in videos)
        return cls(len(videos), sum(sound), *sound, kinds[None], kinds[Kind.IGNORE], labelled)


@dataclass(frozen=True, slots=True)
class Entry:
    """A dataset that is ingested, or has a card, or both."""

    name: str
    dataset: Dataset | None
    card: Card | None

    @property
    def coverage(self) -> str | None:
        """Such as "1 of 17 videos"."""
        if not self.dataset or not self.card or not self.card.parts:
            return None
        return str(self.card.coverage(self.dataset.videos))

    def headline(self) -> str:
        if not self.dataset:
            path = "" if self.card and self.card.downloads else " PATH"
            return f"{self.name}: not ingested; run `sbdkit ingest {self.name}{path}`"
        counts = Counts.of(self.dataset.videos)
        text = f"{self.name}: {self.coverage or counted(counts.videos, 'video')}"
        if not counts.labelled_videos:
            return f"{text}, unlabelled"
        kinds = "kinds unknown" if counts.unknown else f"{counts.sharp:,} sharp, {counts.gradual:,} gradual"
        text += f", {counted(counts.transitions, 'transition')} ({kinds})"
        text += f", {counted(counts.ignored, 'ignore range')}" if counts.ignored else ""
        return text + (f", {counted(counts.flagged, 'flagged row')}" if counts.flagged else "")

    def to_json(self) -> dict[str, Any]:
        """The counts of a dataset that is not ingested are its card's, and None where that has none."""
        counts: dict[str, int | None] = dict.fromkeys(Counts._fields)
        if self.dataset:
            counts = Counts.of(self.dataset.videos)._asdict()
        elif self.card and self.card.parts:
            for name in ("videos", "transitions", "sharp", "gradual"):
                quoted = [
                    part.video_count if name == "videos" else getattr(part, name) for part in self.card.parts
                ]
                counts[name] = None if None in quoted else sum(filter(None, quoted))
        return {
            "name": self.name,
            **counts,
            "ingested": self.dataset is not None,
            "title": self.card and self.card.title,
            "coverage": self.coverage,
        }


def describe_dataset(name_or_path: str, workspace: WorkspaceLike = None) -> Entry:
    try:
        path = locate(name_or_path, Workspace.find(workspace))
    except SbdkitError:
        if card := load_card(name_or_path, workspace):
            return Entry(card.name, None, card)
        raise
    dataset = read_annotations(path)
    return Entry(dataset.name, dataset, card_for(dataset, workspace))


def list_datasets(workspace: WorkspaceLike = None) -> list[Entry]:
    """What is ingested in the workspace, then the cards of what is not."""
    entries = []
    for table in sorted(Workspace.find(workspace).manifests.glob(f"[!.]*/{parquet.VIDEOS}")):
        try:
            entries.append(describe_dataset(table.parent.name, workspace))
        except InputError as error:
            warn(f"{error}; the dataset is not listed")
    taken = {entry.name.lower() for entry in entries}
    cards = (card for card in all_cards(workspace).values() if taken.isdisjoint([card.name, *card.aliases]))
    return entries + [Entry(card.name, None, card) for card in cards]

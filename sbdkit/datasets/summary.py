"""What a dataset holds, in numbers and as text, and what a workspace knows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitError, warn
from sbdkit.core.transitions import GRADUAL_KINDS, Kind
from sbdkit.core.wording import aligned, counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.cards import Card, PublishedScore, all_cards, card_for, load_card
from sbdkit.datasets.loading import locate, read_annotations
from sbdkit.datasets.readers import parquet
from sbdkit.datasets.validation import problems


class LabelCounts(NamedTuple):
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
class DatasetSummary:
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
        counts = LabelCounts.of(self.dataset.videos)
        text = f"{self.name}: {self.coverage or counted(counts.videos, 'video')}"
        if not counts.labelled_videos:
            return f"{text}, unlabelled"
        kinds = "kinds unknown" if counts.unknown else f"{counts.sharp:,} sharp, {counts.gradual:,} gradual"
        text += f", {counted(counts.transitions, 'transition')} ({kinds})"
        text += f", {counted(counts.ignored, 'ignore range')}" if counts.ignored else ""
        return text + (f", {counted(counts.flagged, 'flagged row')}" if counts.flagged else "")

    def to_json(self) -> dict[str, Any]:
        """The counts of a dataset that is not ingested are its card's, and None where that has none."""
        counts: dict[str, int | None] = dict.fromkeys(LabelCounts._fields)
        if self.dataset:
            counts = LabelCounts.of(self.dataset.videos)._asdict()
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


def describe_dataset(name_or_path: str, workspace: WorkspaceLike = None) -> DatasetSummary:
    try:
        path = locate(name_or_path, Workspace.find(workspace))
    except SbdkitError:
        if card := load_card(name_or_path, workspace):
            return DatasetSummary(card.name, None, card)
        raise
    dataset = read_annotations(path)
    return DatasetSummary(dataset.name, dataset, card_for(dataset, workspace))


def list_datasets(workspace: WorkspaceLike = None) -> list[DatasetSummary]:
    """What is ingested in the workspace, then the cards of what is not."""
    entries = []
    for table in sorted(Workspace.find(workspace).manifests.glob(f"[!.]*/{parquet.VIDEOS}")):
        try:
            entries.append(describe_dataset(table.parent.name, workspace))
        except InputError as error:
            warn(f"{error}; the dataset is not listed")
    taken = {entry.name.lower() for entry in entries}
    cards = (card for card in all_cards(workspace).values() if taken.isdisjoint([card.name, *card.aliases]))
    return entries + [DatasetSummary(card.name, None, card) for card in cards]


_COUNTS = ("videos", "transitions", "sharp", "gradual", "flagged")


def overview(entries: Sequence[DatasetSummary]) -> str:
    rows = [["Name", "State", *map(str.capitalize, _COUNTS), "Card"]]
    for entry in entries:
        fields = entry.to_json()
        state = (
            "ingested" if entry.dataset else "download" if entry.card and entry.card.downloads else "known"
        )
        counts = ["-" if fields[name] is None else f"{fields[name]:,}" for name in _COUNTS]
        rows.append([entry.name, state, *counts, fields["coverage"] or fields["title"] or ""])
    lines = aligned(rows, left=(0, 1, len(rows[0]) - 1))
    return "\n".join([*lines, "", "Counts of datasets that are not ingested are quoted from their cards."])


def details(entry: DatasetSummary) -> str:
    lines = [entry.headline()]
    if entry.dataset:
        lines += _contents(entry.dataset)
    if entry.card:
        lines += ["", *_card(entry.card)]
    return "\n".join(lines)


def _contents(dataset: Dataset) -> Iterator[str]:
    videos = dataset.videos
    tallies = {
        "Kinds": Counter(row.kind.value for video in videos for row in video.rows if not row.problem),
        "Splits": Counter(video.split for video in videos if video.split),
        "Labelled by": Counter(video.labelled_by for video in videos if video.labelled_by),
    }
    for title, tally in tallies.items():
        if tally:
            yield f"{title}: " + ", ".join(f"{name} {count:,}" for name, count in tally.most_common())
    present = sum(1 for video in videos if video.path and video.path.exists())
    yield f"Video files: {present:,} of {len(videos):,} present"
    yield from (f"Flagged: {problem}" for problem in problems(dataset))


def _card(card: Card) -> Iterator[str]:
    yield from (card.title, f"Credit: {card.credit}", f"Terms: {card.terms}", f"Where: {card.where}")
    yield from (f"Note: {note}" for note in card.notes)
    yield from quoted_counts(card)
    yield from (_score(score) for score in card.scores if score.headline)


def quoted_counts(card: Card) -> Iterator[str]:
    for part in card.parts:
        counts = {"videos": part.video_count, **{name: getattr(part, name) for name in _COUNTS[1:4]}}
        known = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count is not None)
        yield f"Quoted counts{f' of {part.name}' if part.name else ''}: {known} ({part.source})"


def _score(score: PublishedScore) -> str:
    figures = ", ".join(f"{name} {each.f1:.3f}" for name, each in score.total.items() if each.f1 is not None)
    rule = f"protocol {score.protocol or 'unknown'}" + (
        "" if score.average == "pooled" else ", mean over videos"
    )
    subject = f"{score.system} on {score.part}" if score.part else score.system
    return f"Quoted F1 of {subject}: {figures} ({rule}; {score.source})"

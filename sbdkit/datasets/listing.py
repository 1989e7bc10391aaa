"""Datasets and their cards as text for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sbdkit.core.dataset import Dataset
from sbdkit.core.wording import aligned
from sbdkit.datasets.cards import Card, PublishedScore
from sbdkit.datasets.summary import Entry
from sbdkit.datasets.validation import problems

_COUNTS = ("videos", "transitions", "sharp", "gradual", "flagged")


def overview(entries: Sequence[Entry]) -> str:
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


def details(entry: Entry) -> str:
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
    for part in card.parts:
        counts = {"videos": part.video_count, **{name: getattr(part, name) for name in _COUNTS[1:4]}}
        known = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count is not None)
        yield f"Quoted counts{f' of {part.name}' if part.name else ''}: {known} ({part.source})"
    yield from (_score(score) for score in card.scores if score.headline)


def _score(score: PublishedScore) -> str:
    figures = ", ".join(f"{name} {each.f1:.3f}" for name, each in score.total.items() if each.f1 is not None)
    rule = f"protocol {score.protocol or 'unknown'}" + (
        "" if score.average == "pooled" else ", mean over videos"
    )
    subject = f"{score.system} on {score.part}" if score.part else score.system
    return f"Quoted F1 of {subject}: {figures} ({rule}; {score.source})"

"""Figures that others have published, from the dataset's card. They never share a table with ours."""

from collections.abc import Iterable, Mapping

from sbdkit.datasets.cards import ByClass, Card, Figures, PublishedScore
from sbdkit.datasets.summary import quoted_counts
from sbdkit.reporting.boards import COUNT_HEADINGS
from sbdkit.reporting.table import Cell, Table, plain_table
from sbdkit.scoring.counts import ALL, GRADUAL, SHARP
from sbdkit.scoring.reference import Reference

WARNING = (
    "Quoted from their sources and not measured here. Figures under different protocols cannot be compared."
)
_CLASSES = (GRADUAL, SHARP, ALL)
_COLUMNS = [(name.capitalize(), heading) for name in _CLASSES for heading in COUNT_HEADINGS]


def quoted_totals(reference: Reference) -> Table | None:
    """Only beside a score of the very videos that they are the totals of."""
    published = reference.card.scores_beside(reference.videos) if reference.card else []
    return _totals(published, reference.whole_part) if published else None


def quoted_per_video(reference: Reference) -> list[Table]:
    """Single videos can stand beside ours even where we have only some of them."""
    if not reference.card:
        return []
    return _per_video(reference.card, reference.card.card_ids([video.id for video in reference.videos]))


def card_totals(card: Card) -> list[Table]:
    """A table for each part of the dataset that has any."""
    published = [score for score in card.scores if score.total and not score.subset]
    parts = dict.fromkeys(score.part for score in published)
    return [_totals([score for score in published if score.part == part], part) for part in parts]


def card_per_video(card: Card) -> list[Table]:
    return _per_video(card, {video: video for score in card.scores for video in score.videos})


def absent_dataset(card: Card, name: str) -> str:
    """What `score` prints in place of a score: what the set is, what was published, and how to get it."""
    blocks = [
        f"Nothing was scored: {name} is not in this workspace.",
        "\n".join([card.title, f"Credit: {card.credit}", *quoted_counts(card)]),
    ]
    if tables := card_totals(card):
        blocks += [WARNING, *(f"{plain_table(table)}\n{table.note}".strip() for table in tables)]
    files = [f"  - {file}" for file in card.files] or ["  - its labels and its videos"]
    steps = [
        f"To measure on it: {card.where}".rstrip(),
        "Put these anywhere under one folder. An archive of labels may stay packed.",
        *files,
        "Then run:",
        f"  sbdkit score --gt {name} --data FOLDER",
    ]
    return "\n\n".join([*blocks, "\n".join(steps)])


def _totals(published: list[PublishedScore], part: str | None) -> Table:
    rows = [
        [_system(score), score.protocol or "unknown", *_cells(score.total), score.source]
        for score in [score for score in published if score.headline] or published
    ]
    note = (f"These are totals for the part “{part}”. " if part else "") + _notes(published)
    table = Table("Quoted totals", ["System", "Protocol", *_COLUMNS, "Source"], rows, note.strip())
    return table.without_empty_columns()


def _per_video(card: Card, card_ids: Mapping[str, str]) -> list[Table]:
    tables = []
    for score in card.scores:
        if rows := [
            [video, *_cells(score.videos[key])] for video, key in card_ids.items() if key in score.videos
        ]:
            title = (
                f"Quoted per video: {score.system}, protocol {score.protocol or 'unknown'} ({score.source})"
            )
            tables.append(Table(title, ["Video", *_COLUMNS], rows).without_empty_columns())
    return tables


def _system(score: PublishedScore) -> str:
    return score.system if score.average == "pooled" else f"{score.system} (mean over videos)"


def _cells(row: ByClass) -> list[Cell]:
    """Ratios keep the digits that were printed, up to four."""
    figures = (figure for name in _CLASSES for figure in row.get(name, Figures()))
    return [f"{figure:.4g}" if isinstance(figure, float) else figure for figure in figures]


def _notes(published: Iterable[PublishedScore]) -> str:
    return " ".join(
        dict.fromkeys(f"{score.system}: {score.note}" for score in published if score.note and score.headline)
    )

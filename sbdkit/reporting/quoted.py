"""Figures that others have published, from the dataset's card. They never share a table with ours."""

from collections.abc import Iterable

from sbdkit.datasets.cards import ByClass, Figures, PublishedScore
from sbdkit.reporting.boards import COUNT_HEADINGS
from sbdkit.reporting.table import Cell, Table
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
    rows = [
        [_system(score), score.protocol or "unknown", *_cells(score.total), score.source]
        for score in [score for score in published if score.headline] or published
    ]
    scope = f"These are totals for the part “{reference.whole_part}”. " if reference.whole_part else ""
    note = (scope + _notes(published)).strip()
    table = Table("Quoted totals", ["System", "Protocol", *_COLUMNS, "Source"], rows, note)
    return table.without_empty_columns() if rows else None


def quoted_per_video(reference: Reference) -> list[Table]:
    """Single videos can stand beside ours even where we have only some of them."""
    if not reference.card:
        return []
    card_ids = reference.card.card_ids([video.id for video in reference.videos])
    tables = []
    for score in reference.card.scores:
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

"""What a report says, whatever it is written in."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from sbdkit.core.wording import a_few
from sbdkit.reporting import quoted
from sbdkit.reporting.boards import Board, boards_of, confusion_table, per_video_table
from sbdkit.reporting.figures import Plot, precision_recall_plot, reliability_plot
from sbdkit.reporting.table import Cell, Table
from sbdkit.scoring import Score
from sbdkit.scoring.reference import Reference


@dataclass(frozen=True, slots=True)
class Section:
    """One board."""

    board: Board
    leaderboard: Table
    tables: list[Table]
    plots: list[Plot]
    details: list[Table]  # a run each


@dataclass(frozen=True, slots=True)
class Chapter:
    """One set of labels."""

    title: str
    facts: str
    overview: Table | None
    sections: list[Section]
    quoted_totals: Table | None
    quoted_per_video: list[Table]


def outline(scores: Iterable[Score]) -> list[Chapter]:
    taken: set[str] = set()
    same_labels = groupby(
        boards_of(scores), lambda board: (board.best.dataset, board.best.reference.labels_hash)
    )
    return [_chapter(list(boards), taken) for _, boards in same_labels]


def _chapter(boards: list[Board], taken_names: set[str]) -> Chapter:
    reference = boards[0].best.reference
    runs = list(dict.fromkeys(score.run.name for board in boards for score in board.scores))
    styles = {run: number for number, run in enumerate(runs)}
    return Chapter(
        title=f"{reference.dataset.name}, {reference.coverage}",
        facts=_facts(reference),
        overview=_overview(boards, runs) if len(boards) > 1 else None,
        sections=[_section(board, _file_stem(board, taken_names), styles) for board in boards],
        quoted_totals=quoted.quoted_totals(reference),
        quoted_per_video=quoted.quoted_per_video(reference),
    )


def _section(board: Board, stem: str, styles: Mapping[str, int]) -> Section:
    tables = [
        board.by_class(),
        board.measures(),
        board.recall_by_kind(),
        board.recall_by_length(),
        board.thresholds(),
        board.provenance(),
    ]
    plots = [
        precision_recall_plot(f"{stem}-precision-recall", board.scores, styles),
        reliability_plot(f"{stem}-reliability", board.scores, styles),
    ]
    details = [make(score) for score in board.scores for make in (per_video_table, confusion_table)]
    return Section(
        board,
        board.leaderboard(),
        [table for table in tables if table and len(table.columns) > 1],
        [plot for plot in plots if plot],
        [table for table in details if table.rows],
    )


def _facts(reference: Reference) -> str:
    transitions = [row for video in reference.videos for row in video.transitions]
    gradual = sum(row.is_gradual for row in transitions)
    sentences = [
        f"{len(transitions):,} transitions: {len(transitions) - gradual:,} sharp and {gradual:,} gradual."
    ]
    if flagged := sum(bool(row.problem) for video in reference.videos for row in video.rows):
        sentences.append(f"Flagged rows, which are not scored: {flagged:,}.")
    if labellers := Counter(video.labelled_by for video in reference.videos if video.labelled_by):
        sentences.append(
            f"Videos by who labelled them: {a_few([f'{who} {n}' for who, n in labellers.most_common()])}."
        )
    if reference.is_partial:
        part = f"the part “{reference.whole_part}”" if reference.whole_part else "part"
        sentences.append(
            f"This is {part} of the dataset, so its scores cannot be compared with totals for the whole."
        )
    if reference.card:
        sentences.append(f"Credit: {reference.card.credit}")
    return " ".join(sentences)


def _overview(boards: Sequence[Board], runs: Sequence[str]) -> Table:
    f1s = [{score.run.name: score.f1 for score in board.scores} for board in boards]
    rows: list[list[Cell]] = [[run, *(f1.get(run) for f1 in f1s)] for run in runs]
    return Table("F under each protocol", ["Run", *(board.best.protocol.label for board in boards)], rows)


def _file_stem(board: Board, taken: set[str]) -> str:
    """Safe in a path, a link and LaTeX, and different for every board."""
    words = re.findall(r"[a-z0-9]+", f"{board.best.dataset[:60]} {board.best.protocol.name}".lower())
    stem = base = "-".join(words)
    number = 1
    while stem in taken:
        number += 1
        stem = f"{base}-{number}"
    taken.add(stem)
    return stem

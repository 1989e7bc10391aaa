"""What a report says, whatever it is written in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from sbdkit.core.wording import a_few
from sbdkit.datasets.cards import Card
from sbdkit.reporting import figures, quoted
from sbdkit.reporting.boards import Board, boards_of, confusion_table, per_video_table, side_by_side
from sbdkit.reporting.figures import Plot
from sbdkit.reporting.table import Cell, Table
from sbdkit.scoring import Score
from sbdkit.scoring.reference import Reference

TERMS = {
    "Reference": "A labelled transition. #T is their number.",
    "Sharp, gradual": "A cut; or a transition with blended frames, such as a dissolve, a fade or a wipe.",
    "Run": "What one detector found in the videos.",
    "Protocol": "The rule that matches detections with references.",
    "Threshold": "The lowest score at which a candidate counts as detected.",
    "TP, FP, FN": "Hits (true positives), false alarms (false positives) and misses (false negatives).",
    "Errors": "False alarms plus misses.",
    "P, R, F": "Precision, TP / (TP + FP); recall, TP / (TP + FN); and their harmonic mean, F1.",
    "FP/h": "False alarms in an hour of video.",
    "95% interval": "Where F falls in 95% of the sets drawn from these videos with replacement.",
    "p": "How often a gap in F as large arises when two runs trade videos at random. "
    "Below 0.05 it is called significant, without correction for the number of runs.",
    "IoU": "The frames that a detection and its reference share, over the frames that either covers.",
    "Exact cuts": "The share of the cuts found that are placed on the very frame.",
    "Average precision": "Precision over all thresholds, weighted by the recall that each adds.",
    "Calibration error": "The mean gap between a candidate's score and the share of such that are real.",
    "Signature": "All that a score depends on beside the run. Quote it with the score.",
    "Bold": "The best value among the runs.",
}


class Listed(NamedTuple):
    """A table as it stands alone, in a file of its own."""

    table: Table
    name: str
    caption: str


@dataclass(frozen=True, slots=True)
class Section:
    """One board."""

    board: Board
    leaderboard: Listed
    groups: list[Listed]  # by columns of the videos table
    tables: list[Listed]
    plots: list[Plot]
    details: list[Listed]  # a run each


@dataclass(frozen=True, slots=True)
class Chapter:
    """One set of labels."""

    title: str
    facts: str
    overview: list[Listed]
    sections: list[Section]
    quoted_totals: list[Listed]
    quoted_per_video: list[Listed]


@dataclass
class Outline:
    verdicts: list[str] = field(default_factory=list)  # a sentence for each chapter
    overview: list[Listed] = field(default_factory=list)  # of the chapters, side by side
    chapters: list[Chapter] = field(default_factory=list)
    tables: list[Listed] = field(default_factory=list)  # all of them
    _names: set[str] = field(default_factory=set)

    @classmethod
    def of_scores(cls, scores: Sequence[Score], by: Sequence[str]) -> "Outline":
        outline, boards = cls(), boards_of(scores)
        runs = dict.fromkeys(score.run.name for board in boards for score in board.scores)
        outline.overview = outline._list(side_by_side(boards), "", "")
        for _, same in groupby(boards, lambda board: (board.best.dataset, board.best.reference.labels_hash)):
            outline._add_chapter(list(same), by, list(runs))
        return outline

    @classmethod
    def of_cards(cls, cards: Iterable[Card]) -> "Outline":
        outline = cls()
        for card in cards:
            totals = outline._list(quoted.card_totals(card), card.name, card.title)
            per_video = outline._list(quoted.card_per_video(card), card.name, card.title)
            if totals or per_video:
                title = f"{card.name}: {card.title}"
                outline.chapters.append(Chapter(title, f"Credit: {card.credit}", [], [], totals, per_video))
        return outline

    @property
    def sections(self) -> list[Section]:
        return [section for chapter in self.chapters for section in chapter.sections]

    def _add_chapter(self, boards: list[Board], by: Sequence[str], runs: list[str]) -> None:
        reference = boards[0].best.reference
        name, title = reference.dataset.name, f"{reference.dataset.name}, {reference.coverage}"
        self.verdicts.append(boards[0].verdict())
        self.chapters.append(
            Chapter(
                title,
                _facts(reference),
                self._list([_protocols_table(boards)] if len(boards) > 1 else [], name, title),
                [self._section(board, by, runs) for board in boards],
                self._list([quoted.quoted_totals(reference)], name, title),
                self._list(quoted.quoted_per_video(reference), name, name),
            )
        )

    def _section(self, board: Board, by: Sequence[str], runs: list[str]) -> Section:
        stem = self._name(f"{board.best.dataset[:60]} {board.best.protocol.name}")
        tables = [
            board.by_class(),
            board.measures(),
            board.recall_by_kind(),
            board.precision_by_kind(),
            board.recall_by_length(),
            board.thresholds(),
            board.provenance(),
        ]
        leaderboard = Listed(board.leaderboard(), self._name(f"{stem} leaderboard"), board.title)
        self.tables.append(leaderboard)
        details = [
            listed
            for score in board.scores
            for listed in (
                *self._list([per_video_table(score)], stem, "", f"{score.run.name[:60]} per video"),
                *self._list([confusion_table(score)], stem, board.title),
            )
        ]
        return Section(
            board,
            leaderboard,
            self._list(board.by_columns(by), stem, board.title),
            self._list(tables, stem, board.title),
            figures.plots(stem, board.scores, {run: number for number, run in enumerate(runs)}),
            details,
        )

    def _list(self, tables: Iterable[Table | None], stem: str, subject: str, name: str = "") -> list[Listed]:
        """Those that hold anything, each under a name of its own and with its subject in its caption."""
        listed = [
            Listed(
                table,
                self._name(f"{stem} {name or table.title[:60]}"),
                f"{table.title}: {subject}" if subject else table.title,
            )
            for table in tables
            if table and table.rows and len(table.columns) > 1
        ]
        self.tables += listed
        return listed

    def _name(self, words: str) -> str:
        """Safe in a path, a link and LaTeX, and different from all before."""
        name = base = "-".join(re.findall(r"[a-z0-9]+", words.lower().replace("+", " plus ")))
        number = 1
        while name in self._names:
            number += 1
            name = f"{base}-{number}"
        self._names.add(name)
        return name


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


def _protocols_table(boards: Sequence[Board]) -> Table:
    f1s = [{score.run.name: score.f1 for score in board.scores} for board in boards]
    runs = dict.fromkeys(run for f1 in f1s for run in f1)
    rows: list[list[Cell]] = [[run, *(f1.get(run) for f1 in f1s)] for run in runs]
    labels = [board.best.protocol.label for board in boards]
    return Table("F under each protocol", ["Run", *labels], rows).with_best(labels)

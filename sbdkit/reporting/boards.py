"""Boards: scores that can be compared, and the tables that compare them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from sbdkit.core.wording import one_line
from sbdkit.reporting.table import Cell, Table, plain_table
from sbdkit.scoring import PROTOCOLS, Counts, Score
from sbdkit.scoring.counts import ALL, GRADUAL, SHARP, Share
from sbdkit.scoring.statistics import Interval

COUNT_HEADINGS = ("TP", "FP", "FN", "P", "R", "F")
SHARE_HEADINGS: dict[str, str | tuple[str, str]] = {
    "long_gradual_recall": ("Long graduals", "Recall"),
    "long_gradual_iou": ("Long graduals", "IoU"),
    "gradual_iou": "All graduals' IoU",
    "exact_cuts": "Exact cuts",
    "right_kind": "Right kind",
    "frame_precision": ("Frames", "P"),
    "frame_recall": ("Frames", "R"),
}


@dataclass(frozen=True, slots=True)
class Board:
    """Scores under one protocol on the same labels, the best first."""

    scores: list[Score]

    @property
    def best(self) -> Score:
        return self.scores[0]

    @property
    def title(self) -> str:
        return f"{self.best.dataset}, {self.best.reference.coverage}, protocol {self.best.protocol.label}"

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for score in self.scores for text in score.warnings))

    def leaderboard(self) -> Table:
        columns = ["Run", "Threshold", *COUNT_HEADINGS, "95% interval", "Errors", "Behind", "p"]
        rows: list[list[Cell]] = [
            [
                score.run.name,
                _threshold(score.run.threshold),
                *_count_cells(score.total[ALL]),
                _interval(score.intervals[ALL]),
                score.total[ALL].errors,
                *self._against_best(score),
            ]
            for score in self.scores
        ]
        note = "Intervals are from a bootstrap over videos."
        if len(self.scores) > 1:
            note += (
                " Behind is the gap in F to the first run, and p its p-value in a paired test over videos."
            )
        table = Table(self.title, columns, rows, note if len(self.best.videos) > 1 else "")
        return table.without_empty_columns(keep=COUNT_HEADINGS)

    def by_class(self) -> Table | None:
        if not (classes := _classes(self.best)):
            return None
        columns = [(name.capitalize(), heading) for name in classes for heading in COUNT_HEADINGS]
        return self._table(
            "By class",
            columns,
            lambda score: [cell for name in classes for cell in _count_cells(score.total[name])],
        )

    def measures(self) -> Table:
        names = list(self.best.measures.shares)
        table = self._table(
            "Extent, placement and kind",
            [*(SHARE_HEADINGS.get(name, name) for name in names), "Mean F per video"],
            lambda score: [
                *(score.measures.shares[name].value for name in names),
                score.mean_per_video()["f1"],
            ],
            "Long graduals have more than 5 blended frames. IoU, exact cuts and right kind are over matched "
            "transitions; right kind counts dissolves, fades and wipes.",
        )
        return table.without_empty_columns()

    def thresholds(self) -> Table | None:
        if not any(ALL in score.curves for score in self.scores):
            return None
        table = self._table(
            "Over all thresholds",
            [
                *(("Average precision", name.capitalize()) for name in self.best.protocol.classes),
                ("Best", "F"),
                ("Best", "Threshold"),
                "Calibration error",
            ],
            _curve_cells,
            "The best threshold is chosen on these very labels, so its F is optimistic.",
        )
        return table.without_empty_columns()

    def recall_by_kind(self) -> Table:
        return self._recalls("Recall by kind", lambda score: score.measures.recall_by_kind)

    def recall_by_length(self) -> Table:
        return self._recalls("Recall by length in frames", lambda score: score.measures.recall_by_length)

    def provenance(self) -> Table:
        table = self._table(
            "Signatures",
            ["Weights", "Signature"],
            lambda score: [score.run.weights_hash[:12] if score.run.weights_hash else None, score.signature],
        )
        return table.without_empty_columns()

    def _recalls(self, title: str, shares: Callable[[Score], dict[str, Share]]) -> Table:
        columns = [f"{group} ({share.whole:,})" for group, share in shares(self.best).items()]
        note = "From the matching for “All”. In brackets, the number of references."
        return self._table(
            title, columns, lambda score: [share.value for share in shares(score).values()], note
        )

    def _table(
        self,
        title: str,
        columns: Iterable[str | tuple[str, str]],
        cells: Callable[[Score], Iterable[Cell]],
        note: str = "",
    ) -> Table:
        return Table(
            title, ["Run", *columns], [[score.run.name, *cells(score)] for score in self.scores], note
        )

    def _against_best(self, score: Score) -> list[Cell]:
        if score is self.best or not (comparison := self.best.compare(score)):
            return [None, None]
        return [comparison.difference, "<0.001" if comparison.p_value < 0.001 else comparison.p_value]


def boards_of(scores: Iterable[Score]) -> list[Board]:
    """By dataset, the widest selection of videos first, then in the usual order of protocols."""
    grouped: dict[tuple[str, str], list[Score]] = {}
    for score in scores:
        grouped.setdefault((score.dataset, score.conditions), []).append(score)
    boards = [Board(sorted(group, key=lambda score: -(score.f1 or 0))) for group in grouped.values()]
    order = {name: place for place, name in enumerate(PROTOCOLS)}
    return sorted(
        boards,
        key=lambda board: (
            board.best.dataset,
            -len(board.best.videos),
            board.best.reference.labels_hash,
            order.get(board.best.protocol.name, len(order)),
        ),
    )


def per_video_table(score: Score) -> Table:
    """The paper's layout: graduals, then sharp transitions."""
    classes = _classes(score) or [ALL]

    def cells(counts: dict[str, Counts]) -> list[Cell]:
        return [cell for name in classes for cell in (counts[name].references, *_count_cells(counts[name]))]

    means = [cell for name in classes for cell in ("", "", "", "", *score.mean_per_video(name).values())]
    return Table(
        f"{score.run.name} on {score.dataset}, protocol {score.protocol.name}, per video",
        ["Video", *((name.capitalize(), heading) for name in classes for heading in ("#T", *COUNT_HEADINGS))],
        [
            *([video, *cells(counts)] for video, counts in score.videos.items()),
            [
                f"Total ({score.reference.coverage})" if score.reference.is_partial else "Total",
                *cells(score.total),
            ],
            ["Mean", *means],
        ],
        totals=2,
    )


def confusion_table(score: Score) -> Table:
    confusion = score.measures.confusion
    columns = [("Detected as", kind) for kind in next(iter(confusion.values()), {})]
    rows: list[list[Cell]] = [[kind, *counts.values()] for kind, counts in confusion.items()]
    return Table(f"{score.run.name}: confusion of kinds", ["Reference", *columns], rows)


def _classes(score: Score) -> list[str]:
    return [name for name in (GRADUAL, SHARP) if name in score.protocol.classes]


def _count_cells(counts: Counts) -> list[Cell]:
    return [*counts, counts.precision, counts.recall, counts.f1]


def _curve_cells(score: Score) -> list[Cell]:
    curves = score.curves
    cells: list[Cell] = [
        curves[name].average_precision if name in curves else None for name in score.protocol.classes
    ]
    if ALL not in curves:
        return [*cells, None, None, None]
    threshold, counts = curves[ALL].best
    return [*cells, counts.f1, threshold, curves[ALL].calibration_error]


def _threshold(threshold: float | None) -> str | None:
    return None if threshold is None else f"{threshold:g}"


def _interval(interval: Interval | None) -> str | None:
    return f"{interval.low:.3f}–{interval.high:.3f}" if interval else None


MAX_VIDEO_ROWS = 20


def summary(scores: Iterable[Score], per_video: bool | None = None) -> str:
    """What `score` and `report` print. By default a board has its per-video tables when together short."""
    return "\n\n".join(block for board in boards_of(scores) for block in _blocks(board, per_video))


def _blocks(board: Board, per_video: bool | None) -> Iterator[str]:
    tables = [board.leaderboard(), board.by_class(), board.measures(), board.thresholds()]
    if per_video or (per_video is None and len(board.scores) * len(board.best.videos) <= MAX_VIDEO_ROWS):
        tables += map(per_video_table, board.scores)
    yield from (plain_table(table) for table in tables if table and len(table.columns) > 1)
    if board.warnings:
        yield "\n".join(f"Note: {one_line(text)}" for text in board.warnings)
    yield "\n".join(f"Signature of {one_line(score.run.name)}: {score.signature}" for score in board.scores)

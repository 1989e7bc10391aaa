"""Boards: scores that can be compared, and the tables that compare them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sbdkit.core.transitions import Kind
from sbdkit.core.wording import one_line
from sbdkit.reporting.table import Cell, Table, plain_table
from sbdkit.scoring import PROTOCOLS, Counts, Score
from sbdkit.scoring.counts import ALL, GRADUAL, SHARP, Share
from sbdkit.scoring.statistics import Interval

COUNT_HEADINGS = ("TP", "FP", "FN", "P", "R", "F")
_HIGHEST, _LOWEST = ("P", "R", "F", "Frames/s"), ("Errors", "FP/h")
_OUTCOMES = ("Errors", "FP/h", "Frames/s")
SIGNIFICANT = 0.05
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

    @property
    def speed_note(self) -> str:
        return " ".join(dict.fromkeys(score.speed.method for score in self.scores if score.speed))

    def verdict(self) -> str:
        """Which run is best, and whether its lead over the next can be told from chance."""
        best, *others = self.scores
        place = f"On {best.dataset} ({best.reference.coverage}), under protocol {best.protocol.name},"
        if best.f1 is None:
            return f"{place} there is nothing to find, and nothing was found."
        if not others:
            return f"{place} {best.run.name} has F {best.f1:.3f}. No other run was scored."
        rival, gap = others[0].run.name, best.f1 - (others[0].f1 or 0)
        if not gap:
            *tied, last = (score.run.name for score in self.scores if (score.f1 or 0) == best.f1)
            return f"{place} {', '.join(tied)} and {last} share the best F, {best.f1:.3f}."
        lead = f"{place} {best.run.name} is best, with F {best.f1:.3f}, {gap:.3f} ahead of {rival}."
        if not (test := best.compare(others[0])):
            return f"{lead} These videos are too few to tell whether the gap is significant."
        p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
        return f"{lead} The gap is {'' if test.p_value < SIGNIFICANT else 'not '}significant ({p_value})."

    def leaderboard(self) -> Table:
        columns = ["Run", "Threshold", *COUNT_HEADINGS, "95% interval", *_OUTCOMES, "Behind", "p"]
        rows: list[list[Cell]] = [
            [
                score.run.name,
                _threshold(score.run.threshold),
                *_count_cells(score.total[ALL]),
                _interval(score.intervals[ALL]),
                *_outcome_cells(score),
                *self._against_best(score),
            ]
            for score in self.scores
        ]
        note = "Intervals are from a bootstrap over videos."
        if len(self.scores) > 1:
            note += (
                " Behind is the gap in F to the first run, and p its p-value in a paired test over videos."
            )
        note = f"{note if len(self.best.videos) > 1 else ''} {self.speed_note}".strip()
        table = Table(self.title, columns, rows, note)
        return table.without_empty_columns(keep=COUNT_HEADINGS).with_best(_HIGHEST, _LOWEST)

    def by_columns(self, columns: Sequence[str]) -> Iterator[Table]:
        """F and errors for each value in those of these columns that the videos table has."""
        for column in self.best.reference.columns_among(columns):
            videos = [*self.best.reference.groups(column).items(), ("Total", list(self.best.videos))]
            counts = [[*score.by(column).values(), score.total] for score in self.scores]
            headings = [column.capitalize(), "Videos", "#T", *(score.run.name for score in self.scores)]
            for title, measure, choose in (("F", "f1", max), ("Errors", "errors", min)):
                rows: list[list[Cell]] = [
                    [value, len(ids), runs[0][ALL].references, *(getattr(run[ALL], measure) for run in runs)]
                    for (value, ids), *runs in zip(videos, *counts, strict=True)
                ]
                yield Table(f"{title} by {column}", headings, rows, totals=1).with_best_in_rows(3, choose)

    def by_class(self) -> Table | None:
        if not (classes := _classes(self.best)):
            return None
        columns = [(name.capitalize(), heading) for name in classes for heading in COUNT_HEADINGS]
        return self._table(
            "By class",
            columns,
            lambda score: [cell for name in classes for cell in _count_cells(score.total[name])],
        ).with_best(_HIGHEST)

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
        ).without_empty_columns()
        return table.with_best(table.headings)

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
        ).without_empty_columns()
        return table.with_best([*map(str.capitalize, self.best.protocol.classes), "F"], ["Calibration error"])

    def recall_by_kind(self) -> Table:
        return self._recalls("Recall by kind", lambda score: score.measures.recall_by_kind)

    def precision_by_kind(self) -> Table:
        kinds = [
            kind for kind in Kind if any(kind in each.measures.precision_by_kind for each in self.scores)
        ]

        def cells(score: Score) -> Iterator[Cell]:
            for kind in kinds:
                share = score.measures.precision_by_kind.get(kind, Share(0, 0))
                yield from (share.whole, share.value)

        return self._table(
            "Precision by reported kind",
            [(kind.value, heading) for kind in kinds for heading in ("N", "P")],
            cells,
            "Of the N detections that a run gave each kind, the share that hit a reference of any kind.",
        ).with_best(_HIGHEST)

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
        ).with_best(columns)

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


def side_by_side(boards: Iterable[Board]) -> Iterator[Table]:
    """For each protocol under which several sets were scored, a row for each run across them."""
    by_protocol: dict[str, list[Board]] = {}
    for board in boards:
        by_protocol.setdefault(board.best.protocol.label, []).append(board)
    for label, sets in by_protocol.items():
        if len({board.best.dataset for board in sets}) < 2:
            continue
        headings = ("F", *_OUTCOMES)
        names = [f"{board.best.dataset} ({board.best.reference.coverage})" for board in sets]
        cells = [{each.run.name: [each.f1, *_outcome_cells(each)] for each in board.scores} for board in sets]
        rows: list[list[Cell]] = [
            [run, *(cell for each in cells for cell in each.get(run, [None] * len(headings)))]
            for run in dict.fromkeys(run for each in cells for run in each)
        ]
        note = " ".join(f"{board.best.dataset}: {board.speed_note}" for board in sets if board.speed_note)
        columns = [(name, heading) for name in names for heading in headings]
        table = Table(f"Sets side by side, protocol {label}", ["Run", *columns], rows, note)
        yield table.without_empty_columns().with_best(_HIGHEST, _LOWEST)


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


def _outcome_cells(score: Score) -> list[Cell]:
    hourly, speed = score.false_alarms_per_hour, score.speed and score.speed.frames_per_second
    return [score.total[ALL].errors, *(None if each is None else _rounded(each) for each in (hourly, speed))]


def _rounded(rate: float) -> int | float:
    """Three digits at most, since a timing holds no more."""
    return round(float(f"{rate:.3g}")) if rate >= 1 or not rate else rate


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


def summary(scores: Iterable[Score], per_video: bool | None = None, by: Sequence[str] = ()) -> str:
    """What `score` and `report` print. By default a board has its per-video tables when together short."""
    boards = boards_of(scores)
    blocks = [block for board in boards for block in _blocks(board, per_video, by)]
    return "\n\n".join([*blocks, *map(plain_table, side_by_side(boards))])


def _blocks(board: Board, per_video: bool | None, by: Sequence[str]) -> Iterator[str]:
    yield plain_table(board.leaderboard())
    if remarks := list(filter(None, [board.verdict() if len(board.scores) > 1 else "", board.speed_note])):
        yield "\n".join(map(one_line, remarks))
    tables = [board.by_class(), board.measures(), board.precision_by_kind(), board.thresholds()]
    tables += board.by_columns(by)
    if per_video or (per_video is None and len(board.scores) * len(board.best.videos) <= MAX_VIDEO_ROWS):
        tables += map(per_video_table, board.scores)
    yield from (plain_table(table) for table in tables if table and len(table.columns) > 1)
    if board.warnings:
        yield "\n".join(f"Note: {one_line(text)}" for text in board.warnings)
    yield "\n".join(f"Signature of {one_line(score.run.name)}: {score.signature}" for score in board.scores)

"""A table, and the ways of writing one down."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sbdkit.core.wording import aligned, one_line

Cell = str | int | float | None

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True, slots=True)
class Table:
    """The first column names the rows. A column may be a pair: an upper heading, shared, and its own."""

    title: str
    columns: Sequence[str | tuple[str, str]]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    totals: int = 0  # how many of the last rows sum up the others
    best: frozenset[tuple[int, int]] = frozenset()  # the row and column of each value to set in bold

    @property
    def headings(self) -> list[str]:
        return [column if isinstance(column, str) else column[1] for column in self.columns]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each upper heading and the number of columns under it; empty if there are none."""
        names = ["" if isinstance(column, str) else column[0] for column in self.columns]
        return [(name, len(list(same))) for name, same in groupby(names)] if any(names) else []

    @property
    def texts(self) -> list[list[str]]:
        return [[shown(cell) for cell in row] for row in self.rows]

    def without_empty_columns(self, keep: Sequence[str] = ()) -> "Table":
        kept = [
            at
            for at, column in enumerate(self.columns)
            if column in keep or any(row[at] is not None for row in self.rows)
        ]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table(self.title, [self.columns[at] for at in kept], rows, self.note, self.totals)

    def with_best(self, highest: Collection[str] = (), lowest: Collection[str] = ()) -> "Table":
        """With the best value marked in each column that has one of these headings."""
        best: set[tuple[int, int]] = set()
        for column, heading in enumerate(self.headings):
            if heading in highest or heading in lowest:
                places = ((row, column) for row in range(len(self.rows) - self.totals))
                best |= self._best_among(places, max if heading in highest else min)
        return replace(self, best=frozenset(best))

    def with_best_in_rows(self, first_column: int, choose: Callable[[Iterable[float]], float]) -> "Table":
        columns = range(first_column, len(self.columns))
        best = (self._best_among(((row, at) for at in columns), choose) for row in range(len(self.rows)))
        return replace(self, best=frozenset().union(*best))

    def _best_among(
        self, places: Iterable[tuple[int, int]], choose: Callable[[Iterable[float]], float]
    ) -> set[tuple[int, int]]:
        """Values that are shown alike tie, and none is best where all do."""
        cells = {(row, column): self.rows[row][column] for row, column in places}
        values = {place: float(shown(cell)) for place, cell in cells.items() if isinstance(cell, int | float)}
        best = choose(values.values()) if len(set(values.values())) > 1 else None
        return {place for place, value in values.items() if value == best}


def shown(cell: Cell) -> str:
    if cell is None:
        return "-"
    return f"{cell:.3f}" if isinstance(cell, float) else one_line(str(cell))


def plain_table(table: Table) -> str:
    """For a terminal: aligned, and never wrapped or cut."""
    rows = [table.headings, *table.texts]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    over, first = [], 0
    for name, span in table.groups:
        widths[first] += max(0, len(name) - (sum(widths[first : first + span]) + 2 * (span - 1)))
        width = sum(widths[first : first + span]) + 2 * (span - 1)
        over.append(f" {name} ".center(width, "-") if name and width > len(name) + 3 else name.rjust(width))
        first += span
    lines = aligned(rows, [0], widths)
    return "\n".join(filter(None, [one_line(table.title), "  ".join(over).rstrip(), *lines]))


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))


def markdown_table(table: Table) -> str:
    """Markdown cannot span columns, so an upper heading stands in the first of its own."""
    headings, first = table.headings, 0
    for name, span in table.groups:
        headings[first] = f"{name}: {headings[first]}" if name else headings[first]
        first += span
    rows = [[markdown_text(text) for text in row] for row in [headings, *table.texts]]
    for row in rows[len(rows) - table.totals :]:
        row[0] = f"**{row[0]}**"
    for at, column in table.best:
        rows[at + 1][column] = f"**{rows[at + 1][column]}**"
    rows.insert(1, [":--", *["--:"] * (len(headings) - 1)])
    note = f"\n\n{markdown_text(table.note)}" if table.note else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + note

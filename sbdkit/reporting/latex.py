"""Tables as floats for a paper in two columns."""

import math

from sbdkit.core.wording import one_line
from sbdkit.reporting.table import Table

MAX_ROWS = 50  # a float cannot break across pages, so a longer table becomes several
_COLUMN_CHARACTERS = 56  # about what fits in one of two columns
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "–": "--",
        "“": "``",
        "”": "''",
        "×": r"$\times$",
    }
)


def latex_text(text: str) -> str:
    return one_line(text).translate(_ESCAPES)


def latex_table(table: Table, label: str, caption: str) -> str:
    """Needs the packages booktabs and graphicx. One that is too wide for a column spans both."""
    texts = table.texts
    rows = [
        " & ".join(
            rf"\textbf{{{latex_text(text)}}}" if (row, column) in table.best else latex_text(text)
            for column, text in enumerate(cells)
        )
        + r" \\"
        for row, cells in enumerate(texts)
    ]
    if table.totals:
        rows[-table.totals] = "\\midrule\n" + rows[-table.totals]
    width = sum(max(map(len, column)) + 2 for column in zip(table.headings, *texts, strict=True))
    environment = "table" if width <= _COLUMN_CHARACTERS else "table*"
    lines = []
    size = math.ceil(len(rows) / math.ceil(len(rows) / MAX_ROWS))
    for start in range(0, len(rows), size):
        lines += [
            rf"\begin{{{environment}}}[tp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{Table~\ref{{{label}}}, continued.}}"
            if start
            else rf"\caption{{{latex_text(f'{caption}. {table.note}'.strip())}}}\label{{{label}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
            *_head(table),
            *rows[start : start + size],
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def _head(table: Table) -> list[str]:
    upper, rules, first = [], "", 1
    for name, span in table.groups:
        upper.append(rf"\multicolumn{{{span}}}{{c}}{{{latex_text(name)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if name else ""
        first += span
    headings = " & ".join(map(latex_text, table.headings)) + r" \\"
    return [r"\toprule", *([" & ".join(upper) + r" \\ " + rules] if upper else []), headings, r"\midrule"]

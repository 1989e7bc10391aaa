"""CSV in which users' text stays text: no cell runs as a formula when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

# Text that already starts with apostrophes gets one more, so that `unprotect` is an exact inverse.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows, the header first, as CSV. Strings are protected, numbers are not, and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [protect(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()

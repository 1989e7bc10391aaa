"""Counts, names and lists as they read in a message."""

import operator
from collections.abc import Container, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """Line breaks and terminal escapes in a name would break a table or a line-based format apart."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def a_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def aligned(
    rows: Sequence[Sequence[str]], left: Container[int] = (), widths: Sequence[int] = ()
) -> list[str]:
    """A table's lines for a terminal, never wrapped or cut. Columns not in `left` are set flush right."""
    widths = widths or [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [str.ljust if at in left else str.rjust for at in range(len(widths))]
    return ["  ".join(map(operator.call, sides, row, widths)).rstrip() for row in rows]

"""Counts, names and lists as they read in a message."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """Line breaks and terminal escapes in a name would break a table or a line-based format apart."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def a_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")

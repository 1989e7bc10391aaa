"""How long jobs tell their caller where they are, without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the name of the step, the units done and the total, if known."""


def no_progress(step: str, done: int, total: int | None) -> None:
    """The default for callers that do not watch."""

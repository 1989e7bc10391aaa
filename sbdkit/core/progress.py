"""Long work: the cores that it may use, and how it shows its caller and its parent that it is getting on."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int | None], None]
"""Called with the name of the step, the units done and the total, if known."""

heartbeat_listeners: list[Callable[[], None]] = []


def no_progress(step: str, done: int, total: int | None) -> None:
    """The default for callers that do not watch."""


def heartbeat() -> None:
    """How a worker tells long work from a hang. The decoder beats for every frame."""
    for listener in heartbeat_listeners:
        listener()


@contextmanager
def beating() -> Iterator[None]:
    """Beat throughout the block, for work that cannot show its own progress."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(0.5):
            heartbeat()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

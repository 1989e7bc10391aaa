"""How a worker process tells a long job from a hung one. The decoder beats for every frame."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

listeners: list[Callable[[], None]] = []


def heartbeat() -> None:
    """Show that the work is getting on. Outside a worker, nobody listens."""
    for listener in listeners:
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

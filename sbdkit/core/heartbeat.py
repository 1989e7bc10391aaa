"""How a worker process tells a long job from a hung one. The decoder beats for every frame."""

from collections.abc import Callable

listeners: list[Callable[[], None]] = []


def heartbeat() -> None:
    """Show that the work is getting on. Outside a worker, nobody listens."""
    for listener in listeners:
        listener()

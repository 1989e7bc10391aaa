"""Letting work end in good order at Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_USUAL_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first SIGINT or SIGTERM only sets the event, and takes effect after the block.

    A second acts at once. A program's own handlers are left alone, and only the main thread gets signals.
    """
    stop, received = threading.Event(), []
    is_main = threading.current_thread() is threading.main_thread()
    ours = [each for each, usual in _USUAL_HANDLERS.items() if is_main and signal.getsignal(each) is usual]

    def restore() -> None:
        for each in ours:
            signal.signal(each, _USUAL_HANDLERS[each])

    def defer(number: int, _: object) -> None:
        restore()
        received.append(number)
        stop.set()

    for each in ours:
        signal.signal(each, defer)
    try:
        yield stop
    except KeyboardInterrupt:
        if signal.SIGTERM not in received:
            raise
    finally:
        restore()
    for number in received:
        signal.raise_signal(number)

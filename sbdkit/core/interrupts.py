"""Letting work end in good order at Ctrl-C."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_USUAL_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class _SharedEvent(threading.Event):
    """Also a file while it is set, so that its copies in this machine's worker processes see that."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        return _SharedEvent, (self._file,)

    def set(self) -> None:
        super().set()
        with suppress(OSError):
            self._file.touch()

    def is_set(self) -> bool:
        return super().is_set() or os.access(self._file, os.F_OK)


@contextmanager
def deferred_interrupt(for_workers: bool = False) -> Iterator[threading.Event]:
    """The first SIGINT or SIGTERM only sets the event, and takes effect after the block.

    A second acts at once. A program's own handlers are left alone, and only the main thread gets signals.
    """
    file = Path(tempfile.gettempdir(), f"sbdkit-stop-{os.urandom(8).hex()}") if for_workers else None
    stop, received = _SharedEvent(file) if file else threading.Event(), []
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
        if file:
            file.unlink(missing_ok=True)
    for number in received:
        signal.raise_signal(number)

"""Reading from a source that may fall silent: a pipe, a URL or a growing file."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Any

import av
from av.container import InputContainer

from sbdkit.core.errors import InputError
from sbdkit.video.container import Packet

_POLL_SECONDS = 0.05
_MAX_WAITING = 4  # packets, which may be raw frames


class Feed:
    """FFmpeg cannot be called out of a read, not even by Ctrl-C. So a thread that can be left behind reads.

    Once it is stopped, the packets end as if the source did.
    """

    def __init__(self, name: str, open: Callable[[], InputContainer], is_stopped: Callable[[], bool]) -> None:
        self._is_stopped = is_stopped
        self._waiting: Queue[Any] = Queue(_MAX_WAITING)
        self._is_asked, self._is_closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=[open], name="sbdkit-feed", daemon=True)
        self._thread.start()
        try:
            self.container: InputContainer = self._take()
            if self.container is None:
                raise InputError(name, "stopped before its first frame")
        except BaseException:
            self.close()
            raise

    def demux(self) -> Iterator[Packet]:
        """As the container's own, it can be called again after an error about invalid data."""
        self._is_asked.set()
        return iter(self._take, None)

    def close(self) -> None:
        self._is_closed.set()
        self._is_asked.set()
        self._thread.join(4 * _POLL_SECONDS)  # if it is in a read, it closes the container after that

    def _take(self) -> Any:
        while not self._is_stopped():
            with suppress(Empty):
                if isinstance(item := self._waiting.get(timeout=_POLL_SECONDS), Exception):
                    raise item
                return item
        return None

    def _give(self, item: object) -> bool:
        while not self._is_closed.is_set():
            with suppress(Full):
                self._waiting.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    def _run(self, open: Callable[[], InputContainer]) -> None:
        try:
            container = open()
        except Exception as error:
            self._give(error)
            return
        with container:
            self._give(container)
            self._is_asked.wait()
            while not self._is_closed.is_set():
                try:
                    if all(map(self._give, container.demux())):
                        self._give(None)
                except Exception as error:
                    if self._give(error) and isinstance(error, av.InvalidDataError):
                        continue
                self._is_closed.wait()

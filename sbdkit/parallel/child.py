"""Inside a worker process. Its parent sends the function and then items, and gets an outcome for each."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Any, BinaryIO

from sbdkit.core.errors import SbdkitWarning
from sbdkit.core.optional import optional_imports
from sbdkit.core.progress import heartbeat_listeners
from sbdkit.parallel.worker import Outcome, Piece, as_ours

HEARTBEAT_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1


class _Parent:
    def __init__(self, pipe: BinaryIO) -> None:
        self.inbox: SimpleQueue[bytes] = SimpleQueue()
        self._pipe = pipe
        self._lock = threading.Lock()
        self._next_beat = 0.0

    def send(self, message: bytes | Piece | None) -> None:
        with self._lock:
            pickle.dump(message, self._pipe)
            self._pipe.flush()

    def beat(self) -> None:
        if (now := time.monotonic()) >= self._next_beat:
            self._next_beat = now + HEARTBEAT_SECONDS
            self.send(None)


_parent: _Parent


def hand_to_parent(parts: Iterable[object]) -> Any:
    """In a worker: give these, one at a time, to the `in_parent` of `map_items`, and get its result."""
    for part in parts:
        _parent.send(Piece(part))
        _parent.inbox.get()  # the parent has taken it, so parts do not pile up there
    _parent.send(Piece(None, is_end=True))
    return pickle.loads(_parent.inbox.get()).result()


def serve() -> None:
    global _parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    if sys.platform == "linux":
        # `_receive` also notices the parent's end, but cannot run while native code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # The pipes move out of the way of whatever the function, or a program that it starts, reads or prints.
    from_parent, _parent = os.fdopen(os.dup(0), "rb"), _Parent(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    heartbeat_listeners.append(_parent.beat)
    threading.Thread(target=_receive, args=(from_parent, _parent.inbox), daemon=True).start()
    function = _load_function(_parent.inbox.get())
    _parent.send(None)
    while True:
        _parent.send(_answer(function, _parent.inbox.get()))


def _receive(pipe: BinaryIO, inbox: SimpleQueue[bytes]) -> None:
    try:
        while True:
            inbox.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _load_function(pickled: bytes) -> Callable[[Any], Any]:
    try:
        return pickle.loads(pickled)
    except Exception:
        return lambda item: pickle.loads(pickled)(item)  # the same error, reported for each item


def _answer(function: Callable[[Any], Any], request: bytes) -> bytes:
    import cloudpickle

    index, pickled_item = pickle.loads(request)
    with warnings.catch_warnings(record=True, action="always", category=SbdkitWarning) as caught:
        try:
            with optional_imports():
                value = function(pickle.loads(pickled_item))
            ours = tuple(str(each.message) for each in caught if issubclass(each.category, SbdkitWarning))
            return cloudpickle.dumps(Outcome(index, value, warnings=ours))
        except Exception as error:
            return cloudpickle.dumps(Outcome(index, error=as_ours(error)))

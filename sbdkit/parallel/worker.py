"""A worker process, as its parent sees it, and what the two send each other.

`multiprocessing` does not serve here: forking is unsafe once decoders or models have started threads, and
spawning runs the user's main script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Generic, NamedTuple, TypeVar, cast

from sbdkit.core.errors import SbdkitError
from sbdkit.core.urls import without_secrets

_START = "import sys; sys.path[:] = sys.argv[1:]; from sbdkit.parallel.child import serve; serve()"
_START_SECONDS = 600.0
_TICKS = 10

InParent = Callable[[Iterator[Any]], object]
Result = TypeVar("Result")


class WorkerError(SbdkitError):
    """An item crashed or hung its worker, or raised an error that is not one of ours."""


def as_ours(error: Exception) -> SbdkitError:
    """Any other error becomes one line, with its traceback as a note."""
    if isinstance(error, SbdkitError):
        return error
    summary = WorkerError(" ".join(f"{type(error).__name__}: {error}".split()))
    summary.add_note(without_secrets("".join(traceback.format_exception(error))))
    return summary


class Piece(NamedTuple):
    """A piece of an item's work, for the parent process to do."""

    value: object
    is_end: bool = False


@dataclass(frozen=True, slots=True)
class Outcome(Generic[Result]):
    index: int  # the item's position among those given
    value: Result | None = None
    error: SbdkitError | None = None
    warnings: tuple[str, ...] = ()

    def result(self) -> Result:
        """The function's value, or its error raised here."""
        if self.error:
            raise self.error
        return cast(Result, self.value)


class Assignment(NamedTuple):
    """What all the items share."""

    pickled_function: bytes
    stall_seconds: float | None
    folder: Path  # the caller's current one, so that on a shared file system relative paths hold everywhere
    import_paths: list[str]
    in_parent: InParent | None = None


class _End(Enum):
    DIED = auto()
    STALLED = auto()


class _BrokenOffError(BaseException):
    """The worker failed between two parts, which `in_parent` must not catch. It holds what came instead."""


class Worker:
    """Runs one function on one item at a time, in a process that is replaced when it crashes or hangs.

    Call `run` from one thread, which must outlive the work: on Linux the process ends with that thread.
    """

    def __init__(self, job: Assignment, threads: int) -> None:
        self._job = job
        self._threads = threads
        self._process: _Process | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, index: int, pickled_item: bytes) -> Outcome[Any]:
        request = pickle.dumps((index, pickled_item))
        reply = self._attempt(request)
        if isinstance(reply, int):  # perhaps no fault of this item: killed from outside, or short of memory
            reply = self._attempt(request)
        if isinstance(reply, bytes):
            return pickle.loads(reply)
        if isinstance(reply, int):
            return Outcome(index, error=WorkerError(f"crashed its worker twice ({_describe_exit(reply)})"))
        return Outcome(index, error=WorkerError(f"made no progress for {self._job.stall_seconds:g} s"))

    def close(self) -> None:
        """End the process at once, from any thread."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()

    def _attempt(self, request: bytes) -> bytes | int | None:
        """The pickled outcome, the exit status of a crash, or None for a hang."""
        with self._lock:
            if self._closed:
                return 0
            process = self._process = self._process or _Process(self._job, self._threads)
        reply = process.ask(request)
        if isinstance(reply, bytes):
            return reply
        with self._lock:
            self._process = None
            status = process.kill()
        return status if reply is _End.DIED else None


class _Process:
    def __init__(self, job: Assignment, threads: int) -> None:
        self._job = job
        self._popen = subprocess.Popen(
            [sys.executable, "-c", _START, *dict.fromkeys([*map(str, sys.path), *job.import_paths])],
            cwd=job.folder if job.folder.is_dir() else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": str(threads), **os.environ},
        )
        self._requests = cast(IO[bytes], self._popen.stdin)
        self._replies: SimpleQueue[bytes | Piece | _End | None] = SimpleQueue()
        self._has_function = False
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: bytes) -> bytes | _End:
        if not self._has_function:
            self._send(self._job.pickled_function)
            if self._next_reply(_START_SECONDS) is not None:  # imports do not count against the item
                return _End.DIED
            self._has_function = True
        self._send(request)
        reply = self._next_message()
        while isinstance(reply, Piece):
            reply = self._work_on(reply)
        return reply

    def _work_on(self, first: Piece) -> bytes | Piece | _End:
        """Run `in_parent` on the parts that the worker sends, and give what comes after them."""
        assert self._job.in_parent
        parts = self._parts(first)
        try:
            try:
                outcome = Outcome(0, self._job.in_parent(parts))
            except Exception as error:
                outcome = Outcome(0, error=as_ours(error))
            deque(parts, maxlen=0)
        except _BrokenOffError as error:
            return error.args[0]
        self._send(pickle.dumps(outcome))
        return self._next_message()

    def _parts(self, message: bytes | Piece | _End) -> Iterator[object]:
        while isinstance(message, Piece):
            if message.is_end:
                return
            self._send(b"")
            yield message.value
            message = self._next_message()
        raise _BrokenOffError(message)

    def _next_message(self) -> bytes | Piece | _End:
        while (reply := self._next_reply(self._job.stall_seconds)) is None:
            pass
        return reply

    def kill(self) -> int | None:
        self._popen.kill()
        with suppress(OSError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):  # a read from a dead network mount outlasts any signal
            self._popen.wait(timeout=10)
        return self._popen.returncode

    def _send(self, message: bytes) -> None:
        with suppress(OSError, ValueError):  # `_listen` reports the death
            pickle.dump(message, self._requests)
            self._requests.flush()

    def _next_reply(self, seconds: float | None) -> bytes | Piece | _End | None:
        """None is a heartbeat. Waiting in ticks keeps Ctrl-Z or a closed lid from looking like a hang."""
        for _ in range(_TICKS):
            with suppress(Empty):
                return self._replies.get(timeout=seconds and seconds / _TICKS)
        return _End.STALLED

    def _listen(self) -> None:
        with cast(IO[bytes], self._popen.stdout) as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        with suppress(subprocess.TimeoutExpired):  # the pipe closes a moment before the status is known
            self._popen.wait(timeout=1)
        self._replies.put(_End.DIED)


def _describe_exit(status: int) -> str:
    return (signal.strsignal(-status) or f"signal {-status}") if status < 0 else f"exit status {status}"

"""The pool of worker processes."""

import pickle
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from sbdkit.core.errors import UsageError, warn
from sbdkit.core.progress import usable_cores
from sbdkit.parallel.cluster import is_on_ray, map_on_ray
from sbdkit.parallel.worker import Assignment, InParent, Outcome, Result, Worker

Item = TypeVar("Item")

_WAITING_PER_WORKER = 4  # enough to keep workers busy, without results piling up behind a slow caller


def map_items(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    stall_seconds: float | None = None,
    in_parent: InParent | None = None,
    is_stopped: Callable[[], bool] = lambda: False,
    threads: int | None = None,
) -> Generator[Outcome[Result], None, None]:
    """Call `function` on each item in other processes, and yield the outcomes as they finish.

    An item that raises, crashes or hangs costs only its own outcome. With `stall_seconds`, an item hangs when
    it goes that long without finishing, decoding a frame or calling `heartbeat`. A crashed item is tried once
    more, so the function must be safe to repeat. Each worker gets its own copy of the function, once: a
    callable object may keep a model between items. Its `SbdkitWarning`s are issued again here.

    `in_parent` runs here, on one thread for each worker, whenever the function calls `hand_to_parent`.

    Once `is_stopped`, no more items are started, and those have no outcome.

    Within `on_ray`, the workers run on that cluster, and there is no `in_parent` or `is_stopped`.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be at least 1, not {workers}")
    if stall_seconds is not None and not stall_seconds > 0:
        raise UsageError(f"the limit on seconds without progress must be above 0, not {stall_seconds}")
    listed = list(items)
    if not listed:
        return
    job = Assignment(_pickled(function), stall_seconds, Path.cwd(), list(map(str, sys.path)))
    if is_on_ray():
        outcomes = map_on_ray(job, list(map(_pickled, listed)), workers)
    else:
        outcomes = _map_locally(job._replace(in_parent=in_parent), listed, workers, threads, is_stopped)
    with closing(outcomes):
        for outcome in outcomes:
            warn(*outcome.warnings)
            yield outcome


def _pickled(thing: object) -> bytes:
    import cloudpickle  # it also carries what a notebook or a main script defines

    try:
        return cloudpickle.dumps(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(f"cannot send the work to other processes: {error}") from error


_Tasks = SimpleQueue[tuple[int, bytes] | None]
_Finished = SimpleQueue[Outcome[Any] | Exception | None]


def _map_locally(
    job: Assignment,
    items: Sequence[object],
    workers: int | None,
    threads: int | None,
    is_stopped: Callable[[], bool],
) -> Generator[Outcome[Any], None, None]:
    count = min(workers or usable_cores(), len(items))
    pool = [Worker(job, threads or max(1, usable_cores() // count)) for _ in range(count)]
    unsent = enumerate(map(_pickled, items))
    tasks, finished = _Tasks(), _Finished()
    try:
        for worker in pool:
            threading.Thread(target=_drive, args=(worker, tasks, finished, is_stopped), daemon=True).start()
        for task in islice(unsent, count * _WAITING_PER_WORKER):
            tasks.put(task)
        due = min(len(items), count * _WAITING_PER_WORKER)
        while due:
            outcome = finished.get()
            if isinstance(outcome, Exception):
                raise outcome
            following = None if is_stopped() else next(unsent, None)
            tasks.put(following)
            due -= following is None
            if outcome:
                yield outcome
    finally:
        for worker in pool:
            worker.close()
            tasks.put(None)


def _drive(worker: Worker, tasks: _Tasks, finished: _Finished, is_stopped: Callable[[], bool]) -> None:
    try:
        while task := tasks.get():
            finished.put(None if is_stopped() else worker.run(*task))
    except Exception as error:
        finished.put(error)

"""The pool on a Ray cluster. sbdkit starts none, because Ray's would listen on the network and probe it."""

import logging
import os
import pickle
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any

from sbdkit.core.errors import SbdkitError, warn
from sbdkit.core.optional import require

if TYPE_CHECKING:
    from sbdkit.parallel.worker import Assignment, Outcome, Worker

_MAX_BLOCKS = 20_000  # the driver tracks each; up to this many, every item returns as soon as it is done

_on_ray = ContextVar("on_ray", default=False)
_workers: dict[str, "Worker"] = {}  # in each of Ray's processes: the one for the current job


def is_on_ray() -> bool:
    return _on_ray.get()


@contextmanager
def on_ray(address: bool | str = True) -> Iterator[None]:
    """Within the block, work for the pool goes to Ray Data instead. False leaves it on the local pool.

    True means `RAY_ADDRESS`, or else a cluster that runs on this machine; if there is none, the local pool
    is used, with a warning. A program that is already connected to a cluster keeps that one.
    """
    with ExitStack() as stack:
        is_joined = bool(address) and _join(address, stack)
        if address and not is_joined:
            warn("no Ray cluster to join, so the work runs on this machine's own pool")
        stack.callback(_on_ray.reset, _on_ray.set(is_joined))
        yield


def _join(address: bool | str, stack: ExitStack) -> bool:
    require("ray")
    import ray.data

    if ray.is_initialized():
        return True
    named = address if isinstance(address, str) else os.environ.get("RAY_ADDRESS")
    if named == "local":  # Ray's word for starting a new cluster
        return False
    data_log = logging.getLogger("ray.data")
    stack.callback(data_log.setLevel, data_log.level)
    data_log.setLevel(logging.ERROR)
    stack.callback(ray.shutdown)
    try:
        ray.init(named or "auto", logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:  # Ray raises a bare Exception when a busy machine answers too slowly
        if not named and isinstance(error, ConnectionError):
            return False
        cause = str(error).strip().partition("\n")[0]
        raise SbdkitError(f"no Ray cluster at '{named or 'auto'}': {cause}") from None
    return True


def _run(token: str, job: "Assignment", row: dict[str, Any]) -> dict[str, bytes]:
    from sbdkit.parallel.worker import Worker

    if token not in _workers:
        while _workers:
            _workers.popitem()[1].close()
        _workers[token] = Worker(job, threads=1)
    return {"outcome": pickle.dumps(_workers[token].run(int(row["index"]), row["item"]))}


def map_on_ray(
    job: "Assignment", items: Sequence[bytes], workers: int | None
) -> "Generator[Outcome[Any], None, None]":
    """Each of Ray's processes drives one of our workers, as a local thread does.

    Ray repeats the tasks of a process or a machine that is lost. Our worker keeps a video that crashes the
    decoder from looking like such a loss, which Ray would repeat for ever.
    """
    import ray.data

    blocks = min(len(items), _MAX_BLOCKS)
    # Dealt like cards, because callers put their longest items first.
    dealt = [index for block in range(blocks) for index in range(block, len(items), blocks)]
    rows = ray.data.from_items(
        [{"index": index, "item": items[index]} for index in dealt], override_num_blocks=blocks
    )
    rows.context.enable_progress_bars = False
    rows.context.print_on_execution_start = False
    rows.context.execution_no_progress_timeout_s = -1  # Ray's half hour is no hang for a long video
    done = rows.map(partial(_run, os.urandom(16).hex(), job), compute=ray.data.TaskPoolStrategy(workers))
    try:
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from map(pickle.loads, batch["outcome"].to_pylist())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise SbdkitError(f"the Ray cluster failed: {cause}") from error

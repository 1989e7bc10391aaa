"""The pool on Ray Data. Each of Ray's processes drives one of our workers, as a local thread does.

Ray repeats the tasks of a process or a machine that is lost. Our worker keeps a video that crashes the
decoder from looking like such a loss, which Ray would repeat for ever.
"""

import pickle
import secrets
from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

from sbdkit.core.errors import SbdkitError
from sbdkit.parallel.outcome import Outcome
from sbdkit.parallel.worker import Job, Worker

_MOST_BLOCKS = 20_000  # the driver tracks each; up to this many, every item returns as soon as it is done

_workers: dict[str, Worker] = {}  # in each of Ray's processes: the one for the current job


def _run(token: str, job: Job, row: dict[str, Any]) -> dict[str, bytes]:
    if token not in _workers:
        while _workers:
            _workers.popitem()[1].close()
        _workers[token] = Worker(job, threads=1)
    return {"outcome": pickle.dumps(_workers[token].run(int(row["index"]), row["item"]))}


def map_on_ray(job: Job, items: Sequence[bytes], workers: int | None) -> Generator[Outcome[Any], None, None]:
    import ray.data

    blocks = min(len(items), _MOST_BLOCKS)
    # Dealt like cards, because callers put their longest items first.
    dealt = [index for block in range(blocks) for index in range(block, len(items), blocks)]
    rows = ray.data.from_items(
        [{"index": index, "item": items[index]} for index in dealt], override_num_blocks=blocks
    )
    rows.context.enable_progress_bars = False
    rows.context.print_on_execution_start = False
    rows.context.execution_no_progress_timeout_s = -1  # Ray's half hour is no hang for a long video
    done = rows.map(partial(_run, secrets.token_hex(), job), compute=ray.data.TaskPoolStrategy(workers))
    try:
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from map(pickle.loads, batch["outcome"].to_pylist())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise SbdkitError(f"the Ray cluster failed: {cause}") from error

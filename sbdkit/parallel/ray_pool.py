"""The pool on Ray Data. Each actor drives the same worker process as a local thread does.

Ray repeats the work of an actor or a machine that is lost. The worker process keeps a video that crashes
the decoder from looking like such a loss, which Ray would repeat for ever.
"""

import os
import pickle
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sbdkit.core.errors import SbdkitError
from sbdkit.parallel.outcome import Outcome
from sbdkit.parallel.worker import Worker

_MOST_BLOCKS = 20_000  # the driver tracks each; up to this many, every item returns as soon as it is done


class _Actor:
    def __init__(
        self, function: bytes, stall_seconds: float | None, folder: Path, imports: list[str]
    ) -> None:
        with suppress(OSError):  # on a shared file system, relative paths then mean the same everywhere
            os.chdir(folder)
        sys.path += [path for path in imports if path not in sys.path]
        self._worker = Worker(function, 1, stall_seconds)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        return {"outcome": self._worker.run(int(row["index"]), row["item"])}


def map_on_ray(
    function: bytes, items: Sequence[bytes], workers: int | None, stall_seconds: float | None
) -> Generator[Outcome[Any], None, None]:
    import ray.data

    blocks = min(len(items), _MOST_BLOCKS)
    # Dealt like cards, because callers put their longest items first.
    dealt = [index for block in range(blocks) for index in range(block, len(items), blocks)]
    rows = ray.data.from_items(
        [{"index": index, "item": items[index]} for index in dealt], override_num_blocks=blocks
    )
    rows.context.enable_progress_bars = False
    rows.context.print_on_execution_start = False
    rows.context.execution_no_progress_timeout_s = -1  # half an hour is no hang for a long video
    rows.context.max_consecutive_actor_init_deaths = 3
    most = min(workers or blocks, blocks)
    actors = ray.data.ActorPoolStrategy(
        min_size=1,
        max_size=most,
        initial_size=max(1, min(most, int(ray.available_resources().get("CPU", 1)))),
        max_tasks_in_flight_per_actor=1,
    )
    arguments = function, stall_seconds, Path.cwd(), list(map(str, sys.path))
    done = rows.map(_Actor, fn_constructor_args=arguments, compute=actors, num_cpus=1)
    try:
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from map(pickle.loads, batch["outcome"].to_pylist())
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise SbdkitError(f"the Ray cluster failed: {cause}") from error

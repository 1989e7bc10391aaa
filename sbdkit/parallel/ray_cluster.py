"""Joining a Ray cluster, or starting one that nothing outside this machine can reach or hear from."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

from sbdkit.core.cores import usable_cores
from sbdkit.core.errors import SbdkitError, UsageError

_OBJECT_STORE_BYTES = 512 << 20  # only results pass through it; Ray would take a third of the memory
_on_ray = ContextVar("on_ray", default=False)


def is_on_ray() -> bool:
    return _on_ray.get()


@contextmanager
def on_ray(address: bool | str = True) -> Iterator[None]:
    """Within the block, work for the pool goes to Ray Data instead. False leaves it on the local pool.

    True means `RAY_ADDRESS` if that is set, or else a private cluster on this machine. A program that is
    already connected to a cluster keeps that one.
    """
    with ExitStack() as stack:
        if address:
            stack.enter_context(_connection(address))
        stack.callback(_on_ray.reset, _on_ray.set(bool(address)))
        yield


@contextmanager
def _connection(address: bool | str) -> Iterator[None]:
    if find_spec("ray") is None:
        raise UsageError("Ray is not installed: pip install 'sbdkit[ray]'")
    from unittest.mock import patch

    import ray.data

    address = address if isinstance(address, str) else os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
            data_log = logging.getLogger("ray.data")
            stack.callback(data_log.setLevel, data_log.level)
            data_log.setLevel(logging.ERROR)
            stack.callback(ray.shutdown)
            if address == "local":
                stack.enter_context(_private_cluster())
            else:
                _init(address)
        yield


def _init(address: str, **options: object) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray raises a bare Exception when a busy machine starts too slowly
        cause = str(error).strip().partition("\n")[0]
        raise SbdkitError(f"no Ray cluster at '{address}': {cause}") from error


@contextmanager
def _private_cluster() -> Iterator[None]:
    """Ray has no public switches for this. If it renames what is patched here, nothing starts."""
    from unittest.mock import patch

    from ray._private import node, ray_constants

    with (
        # Otherwise Ray swaps the loopback address for the machine's public one, and listens there.
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # With dashboard and usage statistics both off, this server still probes cloud metadata addresses.
        patch.object(node.Node, "start_api_server"),
    ):
        _init(
            "local",
            num_cpus=usable_cores(),
            num_gpus=0,
            resources={"TPU": 0},  # finding one would also ask a metadata server
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
        )
        yield

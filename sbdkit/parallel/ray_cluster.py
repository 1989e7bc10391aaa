"""Joining a Ray cluster. sbdkit starts none, because Ray's would listen on the network and probe it."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from sbdkit.core.errors import SbdkitError, warn
from sbdkit.core.optional import require

_on_ray = ContextVar("on_ray", default=False)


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

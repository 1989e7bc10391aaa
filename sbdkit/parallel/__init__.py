"""One function over many items: on this machine's cores, or on a Ray cluster."""

from sbdkit.core.heartbeat import heartbeat
from sbdkit.parallel.outcome import Outcome, WorkerError
from sbdkit.parallel.pool import map_items

__all__ = ["Outcome", "WorkerError", "heartbeat", "map_items"]

"""One function over many items: on this machine's cores, or on a Ray cluster."""

from sbdkit.parallel.child import heartbeat
from sbdkit.parallel.outcome import Outcome, WorkerError
from sbdkit.parallel.pool import available_cores, map_items

__all__ = ["Outcome", "WorkerError", "available_cores", "heartbeat", "map_items"]

"""One function over many items: on this machine's cores, or on a Ray cluster."""

from sbdkit.core.heartbeat import heartbeat
from sbdkit.parallel.child import hand_to_parent
from sbdkit.parallel.outcome import Outcome, WorkerError
from sbdkit.parallel.pool import map_items
from sbdkit.parallel.ray_cluster import is_on_ray, on_ray

__all__ = ["Outcome", "WorkerError", "hand_to_parent", "heartbeat", "is_on_ray", "map_items", "on_ray"]

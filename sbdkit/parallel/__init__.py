"""One function over many items: on this machine's cores, or on a Ray cluster."""

from typing import TYPE_CHECKING

from sbdkit.core.lazy import lazy_names

if TYPE_CHECKING:
    from sbdkit.core.heartbeat import heartbeat as heartbeat
    from sbdkit.parallel.child import hand_to_parent as hand_to_parent
    from sbdkit.parallel.outcome import Outcome as Outcome
    from sbdkit.parallel.outcome import WorkerError as WorkerError
    from sbdkit.parallel.pool import map_items as map_items
    from sbdkit.parallel.ray_cluster import is_on_ray as is_on_ray
    from sbdkit.parallel.ray_cluster import on_ray as on_ray

_PUBLIC = {
    "sbdkit.core.heartbeat": ("heartbeat",),
    "sbdkit.parallel.child": ("hand_to_parent",),
    "sbdkit.parallel.outcome": ("Outcome", "WorkerError"),
    "sbdkit.parallel.pool": ("map_items",),
    "sbdkit.parallel.ray_cluster": ("is_on_ray", "on_ray"),
}
__all__, __getattr__ = lazy_names(__name__, _PUBLIC)

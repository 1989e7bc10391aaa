from .cluster import is_on_ray as is_on_ray
from .cluster import on_ray as on_ray
from .pool import map_items as map_items
from .worker import Outcome as Outcome
from .worker import WorkerError as WorkerError

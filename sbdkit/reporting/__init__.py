"""Tables, curves and pages from scores. Only `write_report` loads matplotlib."""

import lazy_loader

from sbdkit.core.optional import optional_imports

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = optional_imports()(_find)

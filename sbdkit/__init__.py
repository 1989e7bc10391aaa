"""Find, synthesise and score shot boundaries in video.

The public names are in `__init__.pyi`. They are imported on first use, so that `import sbdkit` stays cheap.
"""

import lazy_loader

from sbdkit.core.optional import optional_imports
from sbdkit.core.version import __version__ as __version__

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = optional_imports()(_find)

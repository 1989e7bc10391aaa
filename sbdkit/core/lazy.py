"""Public names that are imported on first use, so that importing their package stays cheap."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from sbdkit.core.optional import optional_imports


def lazy_names(package: str, public: Mapping[str, Sequence[str]]) -> tuple[list[str], Callable[[str], Any]]:
    """The package's `__all__` and `__getattr__`, given the names that it takes from each module."""
    homes = {name: module for module, names in public.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        with optional_imports():
            return getattr(import_module(homes[name]), name)

    return sorted(homes), find

"""The folder that holds a user's manifests, runs, models and reports."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_PACKAGE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True, slots=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, root: "str | os.PathLike[str] | Workspace | None" = None) -> Self:
        """The folder given, else `SBDKIT_WORKSPACE`, else the current folder."""
        if isinstance(root, Workspace):
            return cls(root.root)
        return cls(Path(root or os.environ.get("SBDKIT_WORKSPACE") or "."))

    @property
    def manifests(self) -> Path:
        return self.root / "manifests"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def baselines(self) -> Path:
        return self.root / "baselines"

    @property
    def reports(self) -> Path:
        return self.root / "reports"


WorkspaceLike = Workspace | str | os.PathLike[str] | None


def cache_folder() -> Path:
    """For what can be made again, or done without."""
    import platformdirs

    return Path(os.environ.get("SBDKIT_CACHE") or platformdirs.user_cache_dir("sbdkit"))


def bundled(relative: str) -> Path:
    """A card or recipe that ships with sbdkit: inside an installed wheel, or at the top of a checkout."""
    installed = _PACKAGE / "_bundled"
    return (installed if installed.is_dir() else _PACKAGE.parent) / relative

"""A detector's settings: a frozen dataclass, kept in its model folder."""

import hashlib
from pathlib import Path
from typing import TypeVar

from sbdkit.core.checking import checked
from sbdkit.detectors.model_folder import MODEL_FILE, read_model_info

Settings = TypeVar("Settings")


def read_settings(folder: Path, network: str, shape: type[Settings]) -> tuple[Settings, float]:
    """The settings and the threshold."""
    info = read_model_info(folder, known_networks=[network])
    return checked(shape, info.settings, folder / MODEL_FILE, ("settings",)), info.threshold


def settings_hash(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()

"""A detector's settings: a frozen dataclass, kept in its model folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sbdkit.core.errors import InputError
from sbdkit.detectors.model_folder import MODEL_FILE, read_model_info

Settings = TypeVar("Settings")


def read_settings(folder: Path, network: str, build: Callable[..., Settings]) -> tuple[Settings, float]:
    """The settings and the threshold."""
    info = read_model_info(folder, known_networks=[network])
    try:
        return build(**info.settings), info.threshold
    except (TypeError, ValueError) as error:
        raise InputError(folder / MODEL_FILE, f"wrong settings for {network} ({error})") from error


def settings_hash(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()

"""A trained model on disk: `model.json` beside `weights.safetensors` and whatever its network adds."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sbdkit.core.errors import InputError
from sbdkit.core.files import write_text

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True, slots=True)
class ModelInfo:
    network: str
    threshold: float
    settings: dict[str, Any] = field(default_factory=dict)  # what the network needs to be rebuilt and run
    training: dict[str, Any] = field(default_factory=dict)  # a record of how it was made


def require_no_model(folder: Path) -> None:
    if (folder / MODEL_FILE).exists():
        raise InputError(folder, "already holds a trained model: delete it, or choose another folder with -o")


def write_model_info(folder: Path, info: ModelInfo) -> None:
    fields = {"format_version": FORMAT_VERSION, **asdict(info)}
    write_text(folder / MODEL_FILE, json.dumps(fields, indent=2) + "\n")


def read_model_info(folder: Path, known_networks: Collection[str]) -> ModelInfo:
    path = folder / MODEL_FILE
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("format_version")
        if version > FORMAT_VERSION:
            raise InputError(
                path, f"model format {version} needs a newer sbdkit, which reads {FORMAT_VERSION}"
            )
        info = ModelInfo(**fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(path, f"not a model written by sbdkit train ({error})") from error
    if info.network not in known_networks:
        raise InputError(path, f"its network is '{info.network}', not {' or '.join(known_networks)}")
    return info

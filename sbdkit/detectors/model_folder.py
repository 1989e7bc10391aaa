"""A trained model on disk: `model.json` beside `weights.safetensors` and whatever its network adds."""

import hashlib
import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sbdkit.core.errors import InputError
from sbdkit.core.files import content_hash, write_text
from sbdkit.core.version import check_format

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
_TEXT_SUFFIXES = {".py", ".json", ".csv", ".toml", ".md", ".txt"}
Settings = TypeVar("Settings")


@dataclass(frozen=True, slots=True)
class ModelInfo:
    network: str
    threshold: float
    settings: dict[str, Any] = field(default_factory=dict)  # what the network needs to be rebuilt and run
    training: dict[str, Any] = field(default_factory=dict)  # a record of how it was made


def files_hash(files: Iterable[Path]) -> str:
    """The same wherever the files lie, and whichever line ends Git gave them."""
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: file.parts):  # Windows would sort paths without their case
        is_text = file.suffix in _TEXT_SUFFIXES
        digest.update(file.read_bytes().replace(b"\r\n", b"\n") if is_text else content_hash(file).encode())
    return digest.hexdigest()


def model_hash(folder: Path) -> str:
    """Of every file in the folder."""
    return files_hash(filter(Path.is_file, folder.rglob("[!.]*")))


def require_no_model(folder: Path) -> None:
    if (folder / MODEL_FILE).exists():
        raise InputError(
            folder, "already holds a trained model: choose another folder with -o, or use --overwrite"
        )


def write_model_info(folder: Path, info: ModelInfo) -> None:
    fields = {"format_version": FORMAT_VERSION, **asdict(info)}
    write_text(folder / MODEL_FILE, json.dumps(fields, indent=2) + "\n")


def read_model_info(folder: Path, known_networks: Collection[str]) -> ModelInfo:
    path = folder / MODEL_FILE
    try:
        fields = json.loads(path.read_bytes())
        check_format(fields.pop("format_version"), FORMAT_VERSION, path)
        info = ModelInfo(**fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(path, f"not a model written by sbdkit train ({error})") from error
    if info.network not in known_networks:
        raise InputError(path, f"its network is '{info.network}', not {' or '.join(known_networks)}")
    return info


def read_settings(folder: Path, network: str, shape: type[Settings]) -> tuple[Settings, float]:
    """A detector's settings, which are a frozen dataclass, and its threshold."""
    from sbdkit.core.checking import checked  # the default detector starts without pydantic

    info = read_model_info(folder, known_networks=[network])
    return checked(shape, info.settings, folder / MODEL_FILE, ("settings",)), info.threshold


def settings_hash(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()

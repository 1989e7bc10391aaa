"""What `model.json` says of a `fast` model, beside its threshold."""

from dataclasses import dataclass, field
from operator import index
from pathlib import Path

from sbdkit.core.errors import InputError
from sbdkit.detectors.fast.calibration import Calibration
from sbdkit.detectors.fast.layout import Architecture
from sbdkit.detectors.model_folder import MODEL_FILE, read_model_info


@dataclass(frozen=True, slots=True)
class ModelSettings:
    architecture: Architecture = field(default_factory=Architecture)
    calibration: Calibration = field(default_factory=Calibration)


def read_settings(folder: Path) -> tuple[ModelSettings, float]:
    """The settings and the threshold. Not checked by pydantic, whose import would slow every start."""
    info = read_model_info(folder, known_networks=["fast"])
    try:
        layers = Architecture(**info.settings.get("architecture", {}))
        encoder, head = (
            tuple(map(index, each)) for each in (layers.encoder_dilations, layers.head_dilations)
        )
        scaling = Calibration(**info.settings.get("calibration", {}))
        offsets = {kind: float(offset) for kind, offset in scaling.offsets.items()}
        settings = ModelSettings(
            Architecture(bool(layers.flow), encoder, head, float(layers.width)),
            Calibration(float(scaling.slope), offsets),
        )
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(folder / MODEL_FILE, f"not the settings of a fast model ({error})") from error
    return settings, info.threshold

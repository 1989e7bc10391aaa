"""SVMs with a Gaussian kernel, kept as plain arrays: detection needs neither scikit-learn nor a pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file
from sbdkit.core.transitions import Kind
from sbdkit.detectors.liu.evidence import Values

KINDS = (Kind.SHARP, Kind.FADE, Kind.DISSOLVE, Kind.WIPE)


class Verifier(NamedTuple):
    scale: Values  # multiplies the evidence, which gives the kernel a width of 1
    support: Values  # already scaled
    weights: Values
    bias: Values

    def decide(self, evidence: Values) -> Values:
        """Positive for a transition."""
        points, support = evidence.astype(np.float64) * self.scale, self.support.astype(np.float64)
        squares = (points**2).sum(axis=1)[:, None] - 2 * points @ support.T + (support**2).sum(axis=1)
        return np.exp(-squares) @ self.weights + self.bias


def write_verifiers(path: Path, verifiers: Mapping[Kind, Verifier]) -> None:
    arrays = {
        f"{kind}.{name}": np.ascontiguousarray(array, np.float32)
        for kind, verifier in verifiers.items()
        for name, array in verifier._asdict().items()
    }
    with atomic_file(path) as scratch:
        scratch.write_bytes(save(arrays))


def read_verifiers(path: Path) -> dict[Kind, Verifier]:
    try:
        arrays = load_file(path)
        return {kind: Verifier(*(arrays[f"{kind}.{name}"] for name in Verifier._fields)) for kind in KINDS}
    except (SafetensorError, KeyError) as error:
        raise InputError(path, "damaged, or not the weights of this model") from error

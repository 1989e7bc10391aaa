"""From a name, a trained model's folder or the user's own code to the detector."""

import inspect
import os
import pkgutil
import re
import runpy
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sbdkit.core.errors import UsageError, warn
from sbdkit.core.optional import MissingLibraryError, optional_imports
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.base import Detector, DetectorSpec, Scanner, identity, source_hash
from sbdkit.detectors.model_folder import MODEL_FILE, model_hash, read_model_info

DEFAULT_DETECTOR = "fast"
DetectorLike = Scanner | DetectorSpec | str | os.PathLike[str]

# Other packages add theirs as entry points of these groups. Ours are listed here, because reading
# entry points would slow every start.
DETECTOR_GROUP, TRAINER_GROUP = "sbdkit.detectors", "sbdkit.trainers"
DETECTORS = {
    "fast": "sbdkit.detectors.fast.detector:load",
    "deepsbd": "sbdkit.detectors.deepsbd.detector:load",
    "histogram": "sbdkit.detectors.histogram.detector:load",
    "liu": "sbdkit.detectors.liu.detector:load",
    "liu+": "sbdkit.detectors.liu.plus:load",
}
PEERS = {
    "transnetv2": "sbdkit.detectors.peers.transnetv2:TransNet",
    "transnetv2-tuned": "sbdkit.detectors.peers.transnetv2:TunedTransNet",
    "pyscenedetect": "sbdkit.detectors.peers.pyscenedetect:adaptive",
    "pyscenedetect-content": "sbdkit.detectors.peers.pyscenedetect:content",
    "pyscenedetect-hash": "sbdkit.detectors.peers.pyscenedetect:hashed",
    "pyscenedetect-histogram": "sbdkit.detectors.peers.pyscenedetect:histogram",
    "pyscenedetect-threshold": "sbdkit.detectors.peers.pyscenedetect:threshold",
    "scdet": "sbdkit.detectors.peers.scdet:Scdet",
}
_COMPARED_PEERS = ("transnetv2", "transnetv2-tuned", "pyscenedetect", "scdet")
_CODE = re.compile(r"(?P<place>.+\.py|[\w.]+):(?P<name>[^\W\d]\w*)")


def registered(
    name: str, group: str = DETECTOR_GROUP, ours: Mapping[str, str] = DETECTORS | PEERS
) -> dict[str, str]:
    """The `module:Name` of everything in the group; of only ours, if `name` is among them."""
    if name in ours:
        return dict(ours)
    from importlib.metadata import entry_points

    return {each.name: f"{each.module}:{each.attr}" for each in entry_points(group=group)} | dict(ours)


def all_detectors() -> list[str]:
    """Ours and the peers. One whose library is not installed is left out, with a warning."""
    names = []
    for name in (*DETECTORS, *_COMPARED_PEERS):
        try:
            with optional_imports():
                pkgutil.resolve_name(registered(name)[name])
            names.append(name)
        except MissingLibraryError as error:
            warn(f"{name} is left out: {error}")
    return names


@optional_imports()
def load_detector(
    name: str | os.PathLike[str] = DEFAULT_DETECTOR,
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    allow_code: bool = True,
) -> Detector:
    """Load a detector. Its `weights_hash` is then its identity, which changes whenever its results could.

    Args:
        name: A built-in, peer or installed detector, a trained model's folder, a model under the workspace's
            `baselines/`, or `module:Name` or `file.py:Name`. `Name` is a detector, or a class or function
            that makes one, which gets `device` if it has such an argument.
        device: `cpu`, `cuda` or `cuda:N`.
        workspace: Where `baselines/` is. By default `SBDKIT_WORKSPACE`, or the current folder.
        allow_code: False for a name that was read from a file, which must never choose code to run.
    """
    text = os.fspath(name)
    known = registered(text)
    if isinstance(name, str) and name in known:
        return _made(pkgutil.resolve_name(known[name]), None, device)
    for folder in (Path(name), Workspace.find(workspace).baselines / name):
        if (folder / MODEL_FILE).is_file():
            network = read_model_info(
                folder, known_networks=[each for each in known if each not in PEERS]
            ).network
            hashes = (
                [] if network in ("fast", "deepsbd") else [model_hash(folder)]
            )  # those hash it themselves
            return _made(pkgutil.resolve_name(known[network]), folder, device, *hashes)
    if allow_code and (code := _CODE.fullmatch(text)):
        maker, file = _users_code(code["place"], code["name"])
        return _made(maker, None, device, source_hash(file))
    raise UsageError(
        f"no detector '{text}': use {', '.join(known)}, a trained model's folder (with {MODEL_FILE}), "
        "module:Name or file.py:Name"
    )


def _users_code(place: str, name: str) -> tuple[Any, Path]:
    """As when Python runs a script or a module, what lies beside it can be imported."""
    is_file = place.endswith(".py")
    if (folder := os.fspath(Path(place).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    if is_file and not Path(place).is_file():
        raise UsageError(f"{place}: no such file")
    try:
        members = (
            runpy.run_path(place, run_name="<detector>") if is_file else vars(pkgutil.resolve_name(place))
        )
    except ImportError as error:
        raise UsageError(f"{place} cannot be imported: {error}") from error
    if name not in members:
        raise UsageError(f"{place} defines no '{name}'")
    return members[name], Path(members["__file__"])


def _made(maker: Any, folder: Path | None, device: str, *hashes: str) -> Any:
    detector = maker
    if isinstance(maker, type) or (callable(maker) and not hasattr(maker, "scan")):
        taken = inspect.signature(maker).parameters
        arguments = {key: value for key, value in [("folder", folder), ("device", device)] if key in taken}
        try:
            inspect.signature(maker).bind(**arguments)
        except TypeError as error:
            name = getattr(maker, "__name__", "the detector")
            raise UsageError(f"{name} cannot be made ({error}): give that argument a default") from error
        detector = maker(**arguments)
    with suppress(AttributeError):  # one with fixed slots gets its identity when it is run
        object.__setattr__(detector, "weights_hash", identity(detector, *hashes))
    return detector

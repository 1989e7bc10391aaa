"""What a detector offers, and its identity."""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from inspect import isfunction
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import av
import numpy as np
from numpy.typing import NDArray

from sbdkit.core.errors import UsageError
from sbdkit.core.media import Size
from sbdkit.core.transitions import DEFAULT_THRESHOLD, Transition
from sbdkit.detectors.model_folder import files_hash
from sbdkit.video.frames import FrameBatch

_PACKAGE = Path(__file__).resolve().parent.parent
# Whole layers, since a detector may call any other: a needless new identity costs only a second decode.
_DECIDING_LAYERS = ("core", "detectors", "video")
_KNOWN_PACKAGES = {"sbdkit", "numpy", "torch", *sys.stdlib_module_names}


class Findings(NamedTuple):
    """What has become final since the last findings."""

    candidates: Sequence[Transition]  # in order, scored from 0 to 1, those below the threshold too
    frame_scores: NDArray[np.float32]  # for the next frames in order: one per frame over a whole scan


class Scanner(Protocol):
    """The least that is a detector. It keeps no state between scans, so that threads can share one."""

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings | NDArray[Any]]:
        """Stream over one video. An array is frame scores alone. The batching must not change the result."""
        ...


class Detector(Scanner, Protocol):
    """One that declares itself, as ours do. `DetectorSpec` has the meanings and the defaults."""

    name: str
    weights_hash: str
    threshold: float
    frame_size: Size

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]: ...


class Identity(str):
    """A `weights_hash` that is known to cover code and decoding too."""

    # If the detector declared none, its attributes stood in, and those can change. Then: what else went in.
    besides_attributes: tuple[str, ...] | None = None


@dataclass(frozen=True)
class DetectorSpec:
    """What a detector declares, with the defaults filled in."""

    scan: Callable[[Iterable[FrameBatch]], Iterable[Findings | NDArray[Any]]]
    name: str
    weights_hash: str = ""  # as declared, it changes with the weights and settings; here it is the identity
    threshold: float = DEFAULT_THRESHOLD
    frame_size: Size | None = None  # what frames are stretched to; None for the video's own size
    gives_candidates: bool = False  # if not, a scan that yields none is decided from its frame scores

    @classmethod
    def of(cls, detector: Any, live: bool = False) -> Self:
        """With `live`, its `scan_live` takes the place of `scan`, if it has one."""
        if isinstance(detector, type) or not callable(getattr(detector, "scan", None)):
            raise UsageError(
                f"{detector!r:.80} is no detector: that is an object with a method scan(batches)"
            )
        size = getattr(detector, "frame_size", None)
        return cls(
            getattr(detector, "scan_live", detector.scan) if live else detector.scan,
            getattr(detector, "name", type(detector).__name__),
            identity(detector),
            getattr(detector, "threshold", cls.threshold),
            size and Size(*size),
            getattr(detector, "gives_candidates", cls.gives_candidates),
        )


def identity(detector: object, *more: str) -> Identity:
    """A hash that changes whenever the results could: with the detector's state or code, or with decoding."""
    state: object = getattr(detector, "weights_hash", None)
    if isinstance(state, Identity):
        if state.besides_attributes is None:
            return state
        more, state = state.besides_attributes, None
    if by_attributes := state is None:
        try:
            attributes = {name: each for name, each in vars(detector).items() if name != "weights_hash"}
            state = hashlib.sha256(pickle.dumps(attributes)).hexdigest()
        except Exception:  # what cannot be compared is never taken to be the same
            state = os.urandom(16)
    parts = [state, getattr(detector, "frame_size", None), _own_code_hash(), *more]
    # Its own classes, and the functions and objects that it holds, such as a network or another detector.
    held = getattr(detector, "__dict__", {}).values()
    for each in (*type(detector).__mro__, *(each if isfunction(each) else type(each) for each in held)):
        package = (each.__module__ or "").partition(".")[0]
        if package not in _KNOWN_PACKAGES:
            parts.append(_code_hash(each))
    found = Identity(hashlib.sha256(repr(parts).encode()).hexdigest())
    found.besides_attributes = more if by_attributes else None
    return found


@lru_cache(256)
def _code_hash(owner: Any) -> str:
    """Of a class or function as this process first found it, since that is what runs."""
    files = {each.__code__.co_filename for each in (owner, *vars(owner).values()) if isfunction(each)}
    files.add(getattr(sys.modules.get(owner.__module__), "__file__", None) or "")
    found = sorted(file for file in files if Path(file).is_file())
    # What a notebook or a prompt defines lasts only as long as this process.
    return "".join(source_hash(Path(file)) for file in found) or os.urandom(16).hex()


@lru_cache(1)
def _own_code_hash() -> str:
    files = (file for layer in _DECIDING_LAYERS for file in (_PACKAGE / layer).rglob("[!.]*.py"))
    return files_hash(files) + repr(sorted(av.library_versions.items()))


def source_hash(file: Path) -> str:
    """Of the file's whole package or, outside one, of the file and whatever it imports from beside it."""
    root = file.resolve()
    while (root.parent / "__init__.py").is_file():
        root = root.parent
    files, pending = set(), [root]
    while pending:
        path = pending.pop()
        if path.is_dir():
            files |= set(path.rglob("[!.]*.py"))
        elif path.is_file() and path not in files:
            files.add(path)
            lines = re.findall(r"(?m)^\s*(?:from|import)\s(.*)", path.read_text(errors="replace"))
            names = set(re.findall(r"\w+", " ".join(lines)))
            pending += [path.with_name(name + suffix) for name in names for suffix in ("", ".py")]
    return files_hash(files)

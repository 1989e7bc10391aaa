"""Finished videos, kept on disk until their batch is done, so that a killed batch can go on."""

import hashlib
import json
import zipfile
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.core.files import atomic_file, source_identity
from sbdkit.core.shots import ShotRules
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.version import __version__
from sbdkit.detection.batch_inputs import VideoFile
from sbdkit.detection.result import Detection
from sbdkit.detection.stored import DECODED, pack_decoded, unpack_decoded
from sbdkit.video.frames import Size

_SUFFIX = ".detection"
_PLAIN_FIELDS = ("video", "rate", "size", "detector", "weights_hash", "threshold")


def journal_beside(output: Path) -> Path:
    """The hidden folder in which the batch that writes `output` keeps its finished videos."""
    return output.with_name(f".{output.name}.resume")


def remove_journal(folder: Path) -> None:
    """Call this once the batch's outputs are written."""
    for entry in folder.glob(f"*{_SUFFIX}"):
        entry.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


class Journal:
    """A file per video, named by a hash of all that decides its result: a stale one is never found."""

    def __init__(self, folder: Path, settings: dict[str, str], rules: ShotRules) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._settings = settings
        self._rules = rules

    def save(self, video: VideoFile, detection: Detection) -> None:
        plain = {name: getattr(detection, name) for name in _PLAIN_FIELDS}
        plain[DECODED] = pack_decoded(detection)
        plain["candidates"] = [
            [row.kind, int(row.pre_frame), int(row.post_frame), row.score and float(row.score)]
            for row in detection.candidates
        ]
        text = np.frombuffer(json.dumps(plain, default=str).encode(), np.uint8)
        with atomic_file(self._path(video)) as scratch, scratch.open("wb") as file:
            np.savez(file, plain=text, frame_scores=detection.frame_scores)

    def load(self, video: VideoFile) -> Detection | None:
        """None if the video is still to do, also where a power cut has damaged its entry."""
        try:
            with self._path(video).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                plain = _typed(json.loads(arrays["plain"].tobytes()))
                return Detection(
                    **plain, path=video.location, rules=self._rules, frame_scores=arrays["frame_scores"]
                )
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
            return None

    def _path(self, video: VideoFile) -> Path:
        place = source_identity(video.location)
        facts = json.dumps([__version__, self._settings, video.id, str(place), video.stamp], sort_keys=True)
        return self._folder / f"{hashlib.sha256(facts.encode()).hexdigest()[:32]}{_SUFFIX}"


def _typed(plain: dict[str, Any]) -> dict[str, Any]:
    fields = {name: plain[name] for name in _PLAIN_FIELDS} | unpack_decoded(plain[DECODED])
    time = fields["timeline"].time
    return fields | {
        "rate": Fraction(plain["rate"]),
        "size": Size(*plain["size"]),
        "candidates": tuple(
            Transition(Kind(kind), pre, post, score, time(pre), time(post))
            for kind, pre, post, score in plain["candidates"]
        ),
    }

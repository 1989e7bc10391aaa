"""Other people's detectors, run from their own packages on the frames that sbdkit decodes."""

import hashlib
from pathlib import Path

import av

from sbdkit.detectors.base import Identity
from sbdkit.detectors.model_folder import files_hash

# A peer's run can take hours, so its identity leaves out the rest of sbdkit's source. Raise this with any
# change to the frames that detectors are given, or to `cut_scores`.
REVISION = 1


def peer_identity(adapter: str, *settings: object) -> Identity:
    """From the adapter's file, FFmpeg's version, and the settings, which include the package's version."""
    parts = (REVISION, files_hash([Path(adapter)]), sorted(av.library_versions.items()), settings)
    return Identity(hashlib.sha256(repr(parts).encode()).hexdigest())

"""sbdkit's version, and the check of a stored file's format version."""

import os
import re

from sbdkit.core.errors import InputError

__version__ = "0.1.0"


def check_format(version: object, newest: int, path: os.PathLike[str], line: int | None = None) -> None:
    """Other tools save the number as `"1"` or `1.0`."""
    if not (number := re.fullmatch(r"\s*(\d{1,9})(\.0*)?\s*", str(version))):
        raise InputError(path, f"format_version must be a whole number, not {version!r:.60}", line)
    if int(number[1]) > newest:
        cause = f"format version {number[1]} is newer than this sbdkit reads: it needs a newer sbdkit"
        raise InputError(path, cause, line)

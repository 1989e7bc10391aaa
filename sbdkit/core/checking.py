"""Checking a file's fields against a pydantic dataclass."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sbdkit.core.errors import InputError

T = TypeVar("T")
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_UNKNOWN_KEY = "unexpected_keyword_argument"


def checked(shape: type[T], fields: Mapping[str, Any], path: Path, table: tuple[str, ...] = ()) -> T:
    try:
        return TypeAdapter(shape).validate_python(fields)
    except ValidationError as error:
        # A misspelt or misplaced key also leaves one missing, and is the better clue.
        first = min(error.errors(), key=lambda each: each["type"] != _UNKNOWN_KEY)
        cause = "no such key" if first["type"] == _UNKNOWN_KEY else first["msg"].lower()
        raise InputError(path, f"{'.'.join(map(str, table + first['loc']))}: {cause}") from error

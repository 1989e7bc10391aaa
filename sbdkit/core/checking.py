"""Checking a file's fields against a pydantic dataclass."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sbdkit.core.errors import InputError

T = TypeVar("T")
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


def checked(shape: type[T], fields: Mapping[str, Any], path: Path, table: tuple[str, ...] = ()) -> T:
    try:
        return TypeAdapter(shape).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "no such key" if first["type"] == "unexpected_keyword_argument" else first["msg"].lower()
        raise InputError(path, f"{'.'.join(map(str, table + first['loc']))}: {cause}") from error

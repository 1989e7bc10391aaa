"""Text, JSON and numbers from annotation files, with errors that name the file and the line."""

import gzip
import json
import math
import re
import zlib
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Any

from sbdkit.core.errors import InputError

MAX_FILE_BYTES = 512 * 2**20  # bytes, unpacked; ClipShots' training labels take 3 MB
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,12})(?:[.,]0{1,2}|\.0{4,})?")
_EXPONENT_FORM = re.compile(r"(?i)[0-9](\.[0-9]+)?e\+?(0?[0-9]|1[01])")  # as numpy.savetxt writes by default
_FRACTION = re.compile(r"[0-9]{1,20}(?:[./][0-9]{1,20})?")
_SPACE = re.compile(r"\s*")


def plain_name(path: Path) -> Path:
    """The path as it would be without compression: `train.json` for `train.json.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_start(path: Path, size: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, f"damaged gzip file ({error})") from error


def read_bytes(path: Path) -> bytes:
    content = read_start(path, MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            path, f"larger than the limit of {MAX_FILE_BYTES >> 20} MB; split it into several files"
        )
    return content


def read_text(path: Path) -> str:
    """The file's text, with every line ending in LF."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "not UTF-8 text; save it as UTF-8") from error
    return re.sub(r"\r+\n?", "\n", text)


def parse_json(text: str, path: Path) -> list[Any]:
    """Every top-level value: one in a JSON file, one a line in JSON Lines."""

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(path, f"the key {shown(key)} appears twice in one object")
        return fields

    decoder, values, position = json.JSONDecoder(object_pairs_hook=refuse_repeats), [], 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            value, position = decoder.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(path, f"not valid JSON ({error.msg}, column {error.colno})", error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise InputError(path, "JSON that is nested too deeply or holds an endless number") from error
    return values


def shown(value: object) -> str:
    """A value from a file, fit for a one-line message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def whole_number(value: object, what: str, path: Path, line: int | None) -> int:
    """`17`, or `17.0` as tables with gaps save it. `17.000` could be seventeen thousand, and is refused."""
    text = str(value)
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if match := _WHOLE_NUMBER.fullmatch(text.strip()):
        return int(match[1])
    if _EXPONENT_FORM.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    if value is None or not text.strip():
        raise InputError(path, f"{what} is missing", line)
    raise InputError(path, f"{what} must be a plain whole number, not {shown(value)}", line)


def optional_number(value: object, what: str, path: Path, line: int | None) -> float | None:
    if value is None or value == "":
        return None
    try:
        if math.isfinite(number := float(str(value).replace(",", "."))):
            return number
    except ValueError:
        pass
    raise InputError(path, f"{what} must be a number, not {shown(value)}", line)


def optional_fraction(value: object, what: str, path: Path, line: int | None) -> Fraction | None:
    """A rate or time written as `25`, `29.97`, `29,97` or `30000/1001`."""
    text = str(value).replace(",", ".").replace(" ", "")
    if _FRACTION.fullmatch(text) and not re.search("/0+$", text):
        return Fraction(text)
    number = optional_number(value, what, path, line)
    return None if number is None else Fraction(repr(number))

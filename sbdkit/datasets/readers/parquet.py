"""Our stored tables. A manifest is a folder of two; a run is its candidates in one file.

pyarrow is imported only when a file is read or written, since `detect` must start without it.
"""

import base64
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import atomic_file, portable_path
from sbdkit.core.ids import VIDEO_SUFFIXES
from sbdkit.core.results import Detection, Run
from sbdkit.core.transitions import Kind, Origin, Transition
from sbdkit.core.version import check_format
from sbdkit.datasets import records
from sbdkit.datasets.readers.base import Format
from sbdkit.datasets.records import COUNT, FLAG, FRACTION, NUMBER, TEXT, VIDEO_COLUMNS, Column

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike

MANIFEST_VERSION = 1
VIDEOS, TRANSITIONS = "videos.parquet", "transitions.parquet"
_ROW_COLUMNS = {
    **dict.fromkeys(("video", "kind"), TEXT),
    **dict.fromkeys(("pre_frame", "post_frame"), COUNT),
    **dict.fromkeys(("score", "pre_time", "post_time"), NUMBER),
    **dict.fromkeys(("pre_time_exact", "post_time_exact", "label", "file"), TEXT),
    "line": COUNT,
    "problem": TEXT,
}
_RUN_COLUMNS = _ROW_COLUMNS | {"detected": FLAG} | records.RUN_COLUMNS
# Or the one row of a video without candidates would make pandas turn every frame number into a float.
_PANDAS_TYPES = [
    {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "Int64", "metadata": None}
    for name, column in _RUN_COLUMNS.items()
    if column is COUNT
]
_GROUP_ROWS, _GROUP_FRAMES = 10_000, 1_000_000  # what a run's writer holds at a time
_Columns = Mapping[str, Sequence[Any]]


def write_dataset(dataset: Dataset, folder: str | os.PathLike[str]) -> None:
    """Write a manifest into `folder`: `videos.parquet` and `transitions.parquet`. Other files there stay."""
    folder, videos = Path(folder), (dataset.as_labels() if isinstance(dataset, Run) else dataset).videos
    header = {"format_version": MANIFEST_VERSION, "name": dataset.name, "folder": os.fspath(folder.resolve())}
    for name in (str(name) for video in videos for name in (video.id, video.path)):
        if (spelt := name.encode(errors="backslashreplace").decode()) != name:
            raise InputError(spelt, "its name is not UTF-8, which a manifest cannot hold; rename it")
    types = {"video": TEXT} | VIDEO_COLUMNS
    types |= {name: TEXT for video in videos for name in video.extra if name not in types}
    facts = [{**each.extra, **records.dumped(each, VIDEO_COLUMNS), **_placed(each)} for each in videos]
    with atomic_file(folder / VIDEOS) as first, atomic_file(folder / TRANSITIONS) as second:
        write_table(first, types, [{name: [row.get(name) for row in facts] for name in types}], sbdkit=header)
        write_table(
            second, _ROW_COLUMNS, [_row_columns([(each.id, each.rows) for each in videos])], sbdkit=header
        )


def write_run(run: "RunLike", file: str | os.PathLike[str]) -> None:
    """Write anything that `load_run` takes to `file`, as one table."""
    from sbdkit.datasets.loading import load_run

    if Path(file).suffix.lower() in VIDEO_SUFFIXES:
        raise UsageError(f"{file}: that is a video's name; a run is a .parquet file")
    with atomic_file(Path(file)) as scratch:
        write_detections(load_run(run).videos, scratch)


def write_detections(detections: Iterable[Detection], file: Path) -> None:
    """A candidate a row. A video's own columns are on its first row: without candidates, its only one."""
    header = {"format_version": records.RUN_VERSION, "folder": os.fspath(file.parent.resolve())}
    pandas = {"index_columns": [], "columns": _PANDAS_TYPES}
    write_table(file, _RUN_COLUMNS, map(_run_columns, _row_groups(detections)), sbdkit=header, pandas=pandas)


def _row_groups(detections: Iterable[Detection]) -> Iterator[list[Detection]]:
    group, fullness = [], 0.0
    for detection in detections:
        group.append(detection)
        fullness += (len(detection.rows) + 10) / _GROUP_ROWS + len(detection.frame_scores) / _GROUP_FRAMES
        if fullness >= 1:
            yield group
            group, fullness = [], 0.0
    yield from [group] if group else ()


def _run_columns(detections: Sequence[Detection]) -> _Columns:
    listed = [(each.id, each.rows or (Transition._make(repeat(None, 7)),)) for each in detections]
    columns: dict[str, Any] = _row_columns(listed) | {"detected": []}
    for detection, (_, rows) in zip(detections, listed, strict=True):
        columns["detected"] += map({id(row) for row in detection.transitions}.__contains__, map(id, rows))
    firsts = _array(
        [None if at else video for video, (_, rows) in enumerate(listed) for at in range(len(rows))], "int64"
    )
    facts = [records.facts_of(each) | _placed(each) for each in detections]
    for name, column in records.RUN_COLUMNS.items():
        columns[name] = _array([each.get(name) for each in facts], column.type).take(firsts)
    return columns


def _placed(video: Video) -> dict[str, Any]:
    # Only `..` needs the file system to settle; a link to a video keeps the name that the user gave it.
    if isinstance(path := video.path, Path):
        path = path.parent.resolve() / path.name if ".." in path.parts else path.absolute()
    return {"video": video.id, "path": path}


def _row_columns(videos: Sequence[tuple[str, Sequence[Transition]]]) -> dict[str, list[Any]]:
    rows = [row for _, listed in videos for row in listed]
    columns: dict[str, list[Any]] = {
        name: [row[at] for row in rows] for at, name in enumerate(Transition._fields)
    }
    columns |= {
        name: [row.origin and row.origin[at] for row in rows] for at, name in enumerate(Origin._fields)
    }
    columns |= {f"{name}_exact": columns[name] for name in ("pre_time", "post_time")}
    return columns | {"video": [video for video, listed in videos for _ in listed]}


def write_table(
    path: Path, types: Mapping[str, Column], groups: Iterable[_Columns], **metadata: object
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, _array([], column.type).type) for name, column in types.items()])
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", store_schema=False) as out,
    ):
        for group in groups:
            out.write_table(
                pa.Table.from_arrays([_array(group[name], types[name].type) for name in types], schema=schema)
            )
        out.add_key_value_metadata({key: json.dumps(value) for key, value in metadata.items()})


def _array(values: Any, type_name: str) -> Any:
    """Built from buffers, because `pyarrow.array` imports pandas, which costs more than most writes."""
    import pyarrow as pa

    if isinstance(values, pa.Array):
        return values
    is_dense, children = isinstance(values, np.ndarray), None
    known = np.ones(len(values), bool) if is_dense else np.array([each is not None for each in values], bool)
    buffers: list[Any] = [np.packbits(known, bitorder="little")]
    if type_name.endswith("[]"):
        lists = [() if each is None else each for each in values]
        children = [_array(np.concatenate([each for each in lists if len(each)] or [[]]), type_name[:-2])]
        buffers.append(np.cumsum([0, *map(len, lists)], dtype=np.int64))
        arrow_type = pa.large_list(children[0].type)
    elif type_name == "string":  # Parquet holds only UTF-8, so other bytes in a file's name are spelt out
        encoded = [b"" if each is None else str(each).encode(errors="backslashreplace") for each in values]
        buffers += [np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)]
        arrow_type = pa.large_string()
    else:
        numbers = np.array(values if is_dense else [each or 0 for each in values], type_name)
        buffers.append(np.packbits(numbers, bitorder="little") if type_name == "bool" else numbers)
        arrow_type = pa.type_for_alias(type_name)
    return pa.Array.from_buffers(arrow_type, len(values), list(map(pa.py_buffer, buffers)), children=children)


def read(path: Path) -> Dataset:
    """`path` is a run, or either table of a manifest."""
    if path.name in (VIDEOS, TRANSITIONS) and path.with_name(VIDEOS).exists():
        return _read_manifest(path.parent)
    with _table(path, records.RUN_VERSION) as (table, header):
        (rows, marks), is_format_1 = _rows(table), "videos" in header
        facts, detections = _format_1_facts(header) if is_format_1 else _facts(table), []
        for video in facts if is_format_1 else rows:
            marked = zip(rows.get(video, ()), marks.get(video, ()), strict=True)
            detections.append(
                records.detection_from(_unspelt(video), _located(facts[video], header), marked, path)
            )
    return Run(path.stem, detections)


def _read_manifest(folder: Path) -> Dataset:
    with _table(folder / TRANSITIONS, MANIFEST_VERSION) as (table, _):
        rows, _ = _rows(table)
    with _table(folder / VIDEOS, MANIFEST_VERSION) as (table, header):
        videos = []
        for facts in table.to_pylist():
            name, fields = facts.pop("video"), records.loaded(_located(facts, header), VIDEO_COLUMNS)
            extra = {
                key: value for key, value in facts.items() if key not in VIDEO_COLUMNS and value is not None
            }
            fields["path"] = Path(fields["path"]) if "path" in fields else None
            videos.append(Video(name, tuple(rows.pop(name, ())), extra=extra, **fields))
    if rows:
        raise InputError(folder / TRANSITIONS, f"the video '{min(rows)}' is not in {VIDEOS}")
    return Dataset(folder.resolve().name, tuple(videos))


def _rows(table: Any) -> tuple[dict[str, list[Transition]], dict[str, list[bool]]]:
    """By video, the rows and whether each is detected. A table edited elsewhere needs only four columns."""
    needed = [table[name].to_pylist() for name in ("video", "kind", "pre_frame", "post_frame")]
    names = ("detected", "score", "pre_time_exact", "post_time_exact", *Origin._fields)
    detected, *others = (
        table[name].to_pylist() if name in table.column_names else repeat(None) for name in names
    )
    origins = (Origin._make(place) if any(place) else None for place in zip(*others[3:], strict=False))
    kinds, time = {label: Kind(label) for label in set(needed[1]) - {None}}, FRACTION.load
    rows: dict[Any, list[Transition]] = {video: [] for video in needed[0]}
    marks: dict[Any, list[bool]] = {video: [] for video in rows}
    for video, kind, pre, post, score, start, end, origin, mark in zip(
        *needed, *others[:3], origins, detected, strict=False
    ):
        if kind is not None or pre is not None:
            rows[video].append(
                Transition(
                    kinds[kind], int(pre), int(post), score, start and time(start), end and time(end), origin
                )
            )
            marks[video].append(mark is not False)
    return {str(key): value for key, value in rows.items()}, {str(key): value for key, value in marks.items()}


def _facts(table: Any) -> dict[str, dict[str, Any]]:
    """By video, the values of its first row."""
    facts: dict[str, dict[str, Any]] = defaultdict(dict)
    if "labelled" in table.column_names:
        firsts = table.filter(table["labelled"].is_valid())
        videos = list(map(str, firsts["video"].to_pylist()))
        for name in records.RUN_COLUMNS.keys() & set(table.column_names):
            values = map(_numbers, firsts[name]) if name in records.PACKED else firsts[name].to_pylist()
            for video, value in zip(videos, values, strict=True):
                if value is not None:
                    facts[video][name] = value
    return facts


def _numbers(cell: Any) -> Any:
    """Not `to_numpy`, which imports pandas: that takes longer than most reads."""
    return np.from_dlpack(cell.values) if cell.is_valid else None


def _format_1_facts(header: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Format 1 kept all but the candidates in the footer."""
    facts, shared = {}, {name: header[name] for name in ("detector", "weights_hash", "threshold")}
    for values in zip(*header["videos"].values(), strict=True):
        own = dict(zip(header["videos"], values, strict=True))
        video = own.pop("video")
        extra = {
            key: value
            for key, value in own.items()
            if key not in (*VIDEO_COLUMNS, "decoded", "stamp") and value
        }
        own = {key: value for key, value in own.items() if key not in extra}
        own |= shared | {"settings": json.dumps(header["settings"]), "extra": json.dumps(extra)}
        if video in header["frame_scores"]:
            own["frame_scores"] = np.frombuffer(base64.b64decode(header["frame_scores"][video]), "<f4")
            own["cut_at"] = None if header["weights_hash"] else header["threshold"]
        facts[video.encode(errors="backslashreplace").decode()] = own
    return facts


def _unspelt(name: str) -> str:
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda byte: chr(int(byte[1], 16)), name)


def _located(facts: dict[str, Any], header: Mapping[str, Any]) -> dict[str, Any]:
    """After a move, a video is where it now lies relative to the table, or else where it was."""
    if not (stored := facts.get("path") and _unspelt(facts["path"])):
        return facts
    if header["written_in"] != header["found_in"]:
        moved = os.path.normpath(
            header["found_in"] / portable_path(header["written_in"] / stored, header["written_in"])
        )
        stored = moved if Path(moved).exists() else stored
    return facts | {"path": stored}


@contextmanager
def _table(path: Path, newest_version: int) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The table and our header. A failure to make sense of them, in the block too, names the file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file, thrift_string_size_limit=2**31 - 1)  # format 1 has large footers
            header = json.loads((parquet.metadata.metadata or {}).get(b"sbdkit", b"{}"))
            check_format(header.get("format_version", 1), newest_version, path)
            table, folder = parquet.read(), path.parent.resolve()
        if "video" not in table.column_names:
            raise KeyError("video")
        yield table, header | {"written_in": Path(header.get("folder", folder)), "found_in": folder}
    except KeyError as error:
        raise InputError(path, f"a column is missing: {error}") from error
    except (pa.ArrowException, OSError, TypeError, ValueError, AttributeError) as error:
        raise InputError(path, f"not a readable table of ours ({str(error).splitlines()[0]})") from error


FORMAT = Format("parquet", (".parquet",), lambda _, start: start.startswith("PAR1"), read, is_output=True)

"""Our stored form. A manifest is a folder of two Parquet tables; a run is its transitions in one file.

pyarrow is imported only when a file is read or written, since `detect` must start without it.
"""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.core.dataset import Dataset, Run, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file, portable_path
from sbdkit.datasets import tables
from sbdkit.datasets.readers.base import FORMAT_VERSION, Format, check_version

VIDEOS, TRANSITIONS = "videos.parquet", "transitions.parquet"
LARGEST_FOOTER = 2**31 - 1  # Parquet's own limit; a run's videos and per-frame scores are stored there
_RUN_FIELDS = ("detector", "weights_hash", "threshold")


def write_dataset(dataset: Dataset, folder: str | os.PathLike[str]) -> None:
    """Write a manifest: `videos.parquet` and `transitions.parquet`. Other files in the folder stay."""
    folder = Path(folder)
    header = {"name": dataset.name, "folder": os.fspath(folder.resolve())}
    for name in (str(name) for video in dataset.videos for name in (video.id, video.path)):
        if (spelt := tables.storable(name)) != name:
            raise InputError(spelt, "its name is not UTF-8, which a manifest cannot hold; rename it")
    with atomic_file(folder / VIDEOS) as videos, atomic_file(folder / TRANSITIONS) as transitions:
        _write_table(videos, tables.video_columns(dataset.videos), tables.VIDEO_TYPES, header)
        _write_table(transitions, tables.transition_columns(dataset.videos), tables.TRANSITION_TYPES, header)


def write_run(run: Run, file: str | os.PathLike[str]) -> None:
    """Write one table of candidates, with the videos, settings and per-frame scores in its metadata."""
    file = Path(file)
    header = {
        "name": run.name,
        "folder": os.fspath(file.parent.resolve()),
        **{name: getattr(run, name) for name in _RUN_FIELDS},
        "settings": dict(run.settings),
        "videos": tables.video_columns(run.videos),
        "frame_scores": {
            video: base64.b64encode(np.asarray(scores, "<f4").tobytes()).decode()
            for video, scores in run.frame_scores.items()
        },
    }
    columns = tables.transition_columns(run.videos)
    columns["detected"] = [
        row.passes(run.threshold) and not row.problem for video in run.videos for row in video.rows
    ]
    with atomic_file(file) as scratch:
        _write_table(scratch, columns, tables.TRANSITION_TYPES | {"detected": "bool"}, header)


def _write_table(
    path: Path, columns: tables.Columns, types: Mapping[str, str], header: dict[str, Any]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = [_arrow_array(values, types.get(name, "string")) for name, values in columns.items()]
    table = pa.Table.from_arrays(arrays, names=list(columns))
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, table.schema, compression="zstd", store_schema=False) as writer,
    ):
        writer.write_table(table)
        metadata = json.dumps({"format_version": FORMAT_VERSION, **header}, default=np.generic.item)
        writer.add_key_value_metadata({"sbdkit": metadata})


def _arrow_array(values: list[Any], type_name: str) -> Any:
    """Built from buffers, because `pyarrow.array` imports pandas, which costs more than most writes."""
    import pyarrow as pa

    buffers: list[Any] = [
        np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    ]
    if type_name == "string":
        encoded = [b"" if value is None else str(value).encode(errors="backslashreplace") for value in values]
        buffers += [np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)]
    else:
        numbers = np.array([value or 0 for value in values], type_name)
        buffers.append(np.packbits(numbers, bitorder="little") if type_name == "bool" else numbers)
    arrow_type = pa.large_string() if type_name == "string" else pa.type_for_alias(type_name)
    return pa.Array.from_buffers(arrow_type, len(values), list(map(pa.py_buffer, buffers)))


def read(path: Path) -> Dataset:
    """`path` is a run, or either table of a manifest."""
    if path.name in (VIDEOS, TRANSITIONS) and path.with_name(VIDEOS).exists():
        return _read_manifest(path.parent)
    with _table(path) as (columns, header):
        rows = tables.rows_by_video(columns)
        if "videos" not in header:
            return _from_plain_table(path, columns, rows)
        return Run(
            path.stem,
            tables.videos_of(header["videos"], rows, _Locator(header["folder"], path.parent)),
            settings=header["settings"],
            frame_scores={
                video: np.frombuffer(base64.b64decode(scores), "<f4")
                for video, scores in header["frame_scores"].items()
            },
            **{name: header[name] for name in _RUN_FIELDS},
        )


def _read_manifest(folder: Path) -> Dataset:
    with _table(folder / TRANSITIONS) as (columns, _):
        rows = tables.rows_by_video(columns)
    with _table(folder / VIDEOS) as (columns, header):
        if strays := rows.keys() - set(columns["video"]):
            raise InputError(folder / TRANSITIONS, f"the video '{min(strays)}' is not in {VIDEOS}")
        locate = _Locator(header.get("folder", folder), folder)
        return Dataset(folder.resolve().name, tables.videos_of(columns, rows, locate))


def _from_plain_table(path: Path, columns: tables.Columns, rows: Mapping[str, Any]) -> Run:
    """A table that pandas or the like wrote, which has lost the threshold but may say what passed it."""
    marks = zip(columns.get("score", []), columns.get("detected", []), strict=False)
    scores = [(score, detected) for score, detected in marks if score is not None]
    threshold = None
    if not all(detected for _, detected in scores):
        threshold = min((score for score, detected in scores if detected), default=max(scores)[0] + 1)
    return Run(
        path.stem, tuple(Video(video, tuple(found)) for video, found in rows.items()), threshold=threshold
    )


@contextmanager
def _table(path: Path) -> Iterator[tuple[tables.Columns, dict[str, Any]]]:
    """The columns and our header. A failure to make sense of them, in the block too, names the file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file, thrift_string_size_limit=LARGEST_FOOTER)
            header = json.loads((parquet.metadata.metadata or {}).get(b"sbdkit", b"{}"))
            check_version(header, path)
            columns = parquet.read().to_pydict()
        yield columns, header
    except KeyError as error:
        raise InputError(path, f"no column named {error}") from error
    except (pa.ArrowException, OSError, TypeError, ValueError) as error:
        raise InputError(path, f"not a readable table of ours ({str(error).splitlines()[0]})") from error


class _Locator:
    """Finds videos after a move: where they now lie relative to the table, or else where they were."""

    def __init__(self, written_in: str | Path, found_in: Path) -> None:
        self.written_in, self.found_in = Path(written_in), found_in.resolve()
        self.moved = self.written_in != self.found_in

    def __call__(self, stored: str) -> Path:
        if self.moved:
            relative = portable_path(self.written_in / stored, self.written_in)
            if (path := Path(os.path.normpath(self.found_in / relative))).exists():
                return path
        return Path(stored)


FORMAT = Format("parquet", (".parquet",), lambda _, start: start.startswith("PAR1"), read, is_output=True)

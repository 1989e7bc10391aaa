"""Recipe rows on disk: `segments.parquet`, beside a manifest of the videos that it names."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError
from sbdkit.core.files import atomic_file
from sbdkit.core.version import check_format
from sbdkit.datasets import load_dataset, write_dataset
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.plan import Rows
from sbdkit.synth.segments.rows import (
    LABEL_NAMES,
    NOTHING,
    SEGMENT,
    SEGMENT_FRAMES,
    Label,
    Segments,
    segment_file,
)
from sbdkit.video.frames import Size

FORMAT_VERSION = 1
MANIFEST, SOURCES = "segments.parquet", "sources"
_ROWS_AT_ONCE = 100_000
_SPLITS = ["train", "test"]


def write_manifest(segments: Segments, folder: Path) -> None:
    header = {
        "format_version": FORMAT_VERSION,
        "seed": segments.seed,
        "size": segments.size,
        "mattes": segments.matte_folder and os.fspath(segments.matte_folder.resolve()),
    }
    schema = to_table(segments, 0, 0).schema.with_metadata({"sbdkit": json.dumps(header)})
    write_dataset(Dataset(SOURCES, segments.videos), folder / SOURCES)
    with (
        atomic_file(folder / MANIFEST) as scratch,
        scratch.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for start in range(0, len(segments), _ROWS_AT_ONCE):
            writer.write_table(to_table(segments, start, start + _ROWS_AT_ONCE))


def to_table(segments: Segments, start: int = 0, stop: int | None = None) -> pa.Table:
    """Rows with names in place of numbers, and nulls for what does not apply."""
    rows = segments.rows[start:stop]
    ids, mattes = [video.id for video in segments.videos], segments.mattes()
    groups = [video.group or video.id for video in segments.videos]
    still, plain = rows["label"] == Label.NONE, rows["label"] != Label.WIPE
    kinds = zip(rows["test"].tolist(), rows["label"].tolist(), strict=True)
    return pa.table(
        {
            "file": pa.array([segment_file(i, *kind) for i, kind in enumerate(kinds, start)], pa.string()),
            "split": _names(_SPLITS, rows["test"]),
            "label": _names(LABEL_NAMES, rows["label"]),
            "pre_frame": pa.array(rows["pre_frame"].astype(np.int32), mask=still),
            "post_frame": pa.array(rows["post_frame"].astype(np.int32), mask=still),
            "old_video": _names(ids, rows["old_clip"]),
            "old_group": _names(groups, rows["old_clip"]),
            "old_frame": rows["old_frame"],
            "new_video": _names(ids, rows["new_clip"]),
            "new_group": _names(groups, rows["new_clip"]),
            "new_frame": pa.array(rows["new_frame"], mask=still),
            "alpha": pa.FixedSizeListArray.from_arrays(rows["alpha"].ravel(), SEGMENT_FRAMES),
            "matte": _names([matte.name for matte in mattes], rows["matte"]),
            "matte_family": _names([matte.family for matte in mattes], rows["matte"]),
            **{name: pa.array(rows[name], mask=plain) for name in ("softness", "border", "reverse")},
            "pool": rows["pool"],
            "seed": np.full(len(rows), segments.seed),
        }
    )


def _names(names: Sequence[str], numbers: NDArray[Any]) -> pa.Array:
    return pa.array(names, pa.string()).take(pa.array(numbers.astype(np.int32), mask=numbers == NOTHING))


def load_segments(path: str | os.PathLike[str]) -> Segments:
    """Read what `sbdkit synth` planned, given its folder or its `segments.parquet`."""
    path = Path(path, MANIFEST) if Path(path).is_dir() else Path(path)
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            header = json.loads((parquet.schema_arrow.metadata or {})[b"sbdkit"])
            check_format(header["format_version"], FORMAT_VERSION, path)
            matte_folder = header["mattes"] and Path(header["mattes"])
            videos, mattes = load_dataset(path.parent / SOURCES).videos, load_mattes(matte_folder)
            ids, names = [video.id for video in videos], [matte.name for matte in mattes]
            rows = np.concatenate([_rows(part, ids, names) for part in parquet.iter_batches(_ROWS_AT_ONCE)])
            return Segments(rows, videos, header["seed"], Size(*header["size"]), matte_folder)
    except OSError as error:
        raise InputError(path, error.strerror or "not a readable Parquet file") from error
    except (pa.ArrowException, KeyError, ValueError) as error:
        raise InputError(path, f"not a manifest of segments ({str(error).splitlines()[0]})") from error


def _rows(table: pa.RecordBatch, ids: list[str], mattes: list[str]) -> Rows:
    rows = np.zeros(len(table), SEGMENT)
    named = {"test": ("split", _SPLITS), "label": ("label", LABEL_NAMES), "matte": ("matte", mattes)}
    for field, (column, names) in (
        named | {f"{s}_clip": (f"{s}_video", ids) for s in ("old", "new")}
    ).items():
        numbers = pc.index_in(table[column], pa.array(names))
        if numbers.null_count > table[column].null_count:
            unknown = table[column].filter(numbers.is_null()).drop_null()[0]
            raise ValueError(f"unknown {column} '{unknown}'")
        rows[field] = numbers.fill_null(NOTHING)
    blanks = {"new_frame": NOTHING, "pre_frame": SEGMENT_FRAMES - 1, "post_frame": SEGMENT_FRAMES}
    for field in ("pool", "old_frame", "softness", "border", "reverse", *blanks):
        rows[field] = table[field].cast(pa.float64()).fill_null(blanks.get(field, 0))
    rows["alpha"] = table["alpha"].flatten().to_numpy().reshape(-1, SEGMENT_FRAMES)
    return rows

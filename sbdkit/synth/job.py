"""The output folder of a long job: whose it is, and whether the job will fit."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import file_stamp, write_text
from sbdkit.core.progress import usable_cores
from sbdkit.core.version import __version__
from sbdkit.parallel import is_on_ray
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.mattes import Matte
from sbdkit.video import Size

PREVIEW, ANIMATION = "preview.png", "preview.webp"
RATE = 25
# For 16 small frames, setting up the encoder matters. With CABAC it takes a quarter as long.
QUICK_ENCODING = {"preset": "ultrafast", "qp": "20", "coder": "cabac"}
_MARKER = ".sbdkit-synth"
_OUTPUTS = (
    *(f"{split}/*/{'[0-9]' * 7}.mp4" for split in ("train", "test")),
    f"edit-{'[0-9]' * 5}.mp4",
    ".labels/*.json",
    "sources/*.parquet",
    "segments.parquet",
    "videos.csv",
    "transitions.csv",
    PREVIEW,
    ANIMATION,
)
_SIDES = range(16, 1921, 2)
_MAX_DEFAULT_WORKERS = 6  # each holds torch, and together they should stay under 2 GB
_BYTES_A_PIXEL = 0.2  # wipes between small frames of real footage average 0.15
_DISK_BLOCK = 4096


def check_frame_size(size: Size) -> None:
    if size.width not in _SIDES or size.height not in _SIDES:
        raise UsageError(
            f"frame sides must be even, from {_SIDES[0]} to {_SIDES[-1]}, not {size.width}x{size.height}"
        )


def worker_count(asked: int | None = None) -> int | None:
    """None leaves it to the cluster."""
    return min(usable_cores(), _MAX_DEFAULT_WORKERS) if asked is None and not is_on_ray() else asked


def fingerprint(settings: Iterable[object], videos: Sequence[Video], mattes: Sequence[Matte]) -> str:
    """A hash of all that decides a job's output."""
    sources = [(video.id, video.path and file_stamp(video.path), video.frames) for video in videos]
    digest = hashlib.sha256(ascii([__version__, *settings, sources]).encode())
    for matte in mattes:
        digest.update(ascii(matte.name).encode() + matte.draw(Size(8, 8)).tobytes())
    return digest.hexdigest()


def is_output(path: Path) -> bool:
    """Whether a video lies where a job puts its own."""
    return any((folder / _MARKER).exists() for folder in path.parents[:3])


def is_resumed(folder: Path, job: str, overwrite: bool) -> bool:
    """Whether the folder holds this job's earlier work. One that holds anything else is refused."""
    marker = folder / _MARKER
    if marker.is_file():
        if not overwrite and marker.read_bytes() != job.encode():
            raise InputError(folder, "holds the output of other settings or footage; use -o or --overwrite")
        return not overwrite
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(folder, "holds files that `sbdkit synth` did not write; choose another folder")
    return False


def claim(folder: Path, job: str, resumed: bool) -> None:
    """Make the folder this job's. Only files named as our own outputs are removed."""
    for pattern in ("**/.partial-*", *(() if resumed else _OUTPUTS)):
        for path in list(folder.glob(pattern)):
            path.unlink()
    write_text(folder / _MARKER, job)


def is_written(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0  # a power failure can leave an empty file


def video_bytes(size: Size, frames: int) -> int:
    return int(size.width * size.height * frames * _BYTES_A_PIXEL) + _DISK_BLOCK


def require_space(folder: Path, output_bytes: int, cache: FootageCache, footage_bytes: int) -> None:
    """Refuse a job whose output, with the decoded footage that it adds to the cache, would fill a disk."""
    needs: dict[int, tuple[Path, int]] = {}
    growth = max(0, min(footage_bytes, cache.limit_bytes - cache.stored_bytes()))
    for place, size in ((folder, output_bytes), (cache.folder, growth)):
        disk = next(path for path in (place, *place.absolute().parents) if path.exists())
        named, total = needs.get(disk.stat().st_dev, (place, 0))
        needs[disk.stat().st_dev] = named, total + size
        if total + size > (free := shutil.disk_usage(disk).free):
            raise InputError(
                named,
                f"not enough disk space: {free / 1e9:.2f} GB is free, and the job needs about "
                f"{output_bytes / 1e9:.2f} GB for its output and {growth / 1e9:.2f} GB for decoded footage "
                "(SBDKIT_CACHE_GB limits that)",
            )

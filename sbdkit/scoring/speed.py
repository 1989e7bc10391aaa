"""Detectors timed side by side on a sample of a dataset.

The runs themselves are not timed: they are made at different times, in several processes, and resumed.
"""

import json
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sbdkit.core.errors import InputError
from sbdkit.core.files import write_text
from sbdkit.core.results import Detection, Run
from sbdkit.core.version import check_format
from sbdkit.core.wording import counted

if TYPE_CHECKING:
    from sbdkit.detectors.base import DetectorSpec

FORMAT_VERSION = 1
SPEEDS_FILE = "speeds.json"
SAMPLE_VIDEOS, SAMPLE_FRAMES = 3, 400
_WARM_UP_FRAMES = 50
_MIN_SECONDS = 0.3  # a quicker pass is repeated, and its best time counts


class Speed(NamedTuple):
    frames_per_second: float
    method: str  # a sentence for the reader of a report


def sample_of(videos: Sequence[Detection]) -> list[Detection]:
    """Spread evenly over the frame sizes, since decoding takes most of a quick detector's time."""
    present = [video for video in videos if isinstance(video.path, Path) and video.path.exists()]
    present.sort(key=lambda video: (video.size.width * video.size.height, video.id))
    count = min(SAMPLE_VIDEOS, len(present))
    return [present[(2 * at + 1) * len(present) // (2 * count)] for at in range(count)]


def time_detectors(
    specs: "Sequence[DetectorSpec]", sample: Sequence[Detection], device: str
) -> dict[str, Speed]:
    """By each detector's identity. On a CPU it counts CPU seconds, which other programs disturb least."""
    from sbdkit.parallel import map_items

    work = partial(_frames_per_second, specs, device)
    with closing(map_items(work, [[video.path for video in sample]], threads=1)) as outcomes:
        rates = next(outcomes).result()
    frames = sum(min(SAMPLE_FRAMES, video.frames or 0) for video in sample)
    sizes = ", ".join(dict.fromkeys(f"{video.width}×{video.height}" for video in sample))
    clock = "a CPU second on one thread" if device == "cpu" else f"a second on {device}"
    method = (
        f"Frames/s is frames {clock}, decoding included and loading not, timed side by side on "
        f"{frames:,} frames from {counted(len(sample), 'video')} ({sizes})."
    )
    return {str(spec.weights_hash): Speed(rate, method) for spec, rate in zip(specs, rates, strict=True)}


def _frames_per_second(specs: "Sequence[DetectorSpec]", device: str, paths: Sequence[Path]) -> list[float]:
    """In a process of its own. The detectors take turns, so that a busy spell slows them alike."""
    from sbdkit.detectors.scanning import Options, scan_video

    for module, setter in (("torch", "set_num_threads"), ("cv2", "setNumThreads")):
        if module in sys.modules:
            getattr(sys.modules[module], setter)(1)
    clock = time.process_time if device == "cpu" else time.perf_counter

    def timed(spec: "DetectorSpec", path: Path, frames: int) -> tuple[float, int]:
        start = clock()
        found = scan_video(path, spec, Options(end=f"{frames}f", threads=1, device=device))
        return clock() - start, len(found.timeline)

    for spec in specs:
        timed(spec, paths[0], _WARM_UP_FRAMES)
    totals = [(0.0, 0)] * len(specs)
    for path in paths:
        for at, spec in enumerate(specs):
            passes: list[tuple[float, int]] = []
            while sum(seconds for seconds, _ in passes) < _MIN_SECONDS:
                passes.append(timed(spec, path, SAMPLE_FRAMES))
            seconds, frames = min(each for each in passes if each[0])  # a coarse clock can show none
            totals[at] = totals[at][0] + seconds, totals[at][1] + frames
    return [frames / seconds for seconds, frames in totals]


def write_speeds(folder: Path, speeds: Mapping[str, Speed]) -> None:
    """Each timing replaces the last whole, so that only speeds from one timing are ever compared."""
    record = {
        "format_version": FORMAT_VERSION,
        "speeds": {key: each._asdict() for key, each in speeds.items()},
    }
    write_text(folder / SPEEDS_FILE, json.dumps(record, indent=2) + "\n")


def stored_speed(folder: Path, run: Run) -> Speed | None:
    """`folder` holds a dataset's runs."""
    if not (path := folder / SPEEDS_FILE).is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        check_format(record["format_version"], FORMAT_VERSION, path)
        found = record["speeds"].get(run.weights_hash)
        return found and Speed(float(found["frames_per_second"]), str(found["method"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(path, f"damaged ({error}); delete it") from error

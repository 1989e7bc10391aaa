"""Running the system's ffmpeg."""

import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import ffmpeg

from sbdkit.core.errors import InputError, SbdkitError
from sbdkit.core.progress import Progress, no_progress

SOURCE = "<the video>"
"""Stands for the video in a command, because ffmpeg-python fails on a name that is not valid Unicode."""

_MAX_INPUTS = 64  # of one ffmpeg process: far below the usual limits on open files and command length


def find_ffmpeg() -> str:
    if not (program := shutil.which("ffmpeg")):
        raise SbdkitError(
            "splitting needs the ffmpeg program, which is not on the PATH; "
            "install it, for example with `apt install ffmpeg` or `brew install ffmpeg`"
        )
    return str(Path(program).absolute())


def run_ffmpeg(graph: Any, folder: Path, video: str) -> None:
    """Working inside `folder` keeps the user's folder names out of ffmpeg's patterns and protocols."""
    command = graph.compile(cmd=[find_ffmpeg(), "-nostdin", "-loglevel", "error"])
    command = [f"file:{Path(video).absolute()}" if part == SOURCE else part for part in command]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        first_line = done.stderr.strip().partition("\n")[0]
        raise InputError(video, f"ffmpeg failed: {first_line or f'status {done.returncode}'}")


class Rewrite(NamedTuple):
    """A file that ffmpeg is to write again, from these streams and with these options."""

    file: Path
    streams: Sequence[Any]
    options: dict[str, Any]


def rewrite_all(
    rewrites: Sequence[Rewrite], processes: int, video: str, progress: Progress = no_progress
) -> None:
    """Several files of one folder to a process, since starting one takes longer than most of them."""

    def rewrite(batch: Sequence[Rewrite]) -> None:
        outputs = (ffmpeg.output(*each.streams, f"new-{each.file.name}", **each.options) for each in batch)
        run_ffmpeg(ffmpeg.merge_outputs(*outputs), batch[0].file.parent, video)
        for each in batch:
            each.file.with_name(f"new-{each.file.name}").replace(each.file)

    inputs = sum(len(each.streams) for each in rewrites)
    batches = min(len(rewrites), max(processes, inputs // _MAX_INPUTS + 1))
    with ThreadPoolExecutor(processes) as pool:
        for done, _ in enumerate(
            pool.map(rewrite, (rewrites[first::batches] for first in range(batches))), 1
        ):
            progress("Finishing clips", done, batches)

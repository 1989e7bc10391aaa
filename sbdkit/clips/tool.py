"""Running the system's ffmpeg."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from sbdkit.core.errors import InputError, SbdkitError

SOURCE = "<the video>"
"""Stands for the video in a command, because ffmpeg-python fails on a name that is not valid Unicode."""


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

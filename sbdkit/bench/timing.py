"""Wall time, CPU time and peak memory of whole processes, and the times of calls in this one."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.errors import SbdkitError

# A child's peak memory starts at its parent's, so a nearly empty interpreter is the parent.
_STOPWATCH = """
import json, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
wall = time.perf_counter() - start
if sys.platform == "win32":  # it keeps no account of ended processes
    print(json.dumps([wall, None, None]))
    sys.exit(status)
import resource
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([wall, used.ru_utime + used.ru_stime, used.ru_maxrss]))
sys.exit(status)
"""
_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


class Command(NamedTuple):
    """It runs in an empty folder, which is also its workspace, so paths to its inputs must be absolute."""

    label: str
    arguments: Sequence[str | os.PathLike[str]]


class Call(NamedTuple):
    """The function gets an empty folder for what it writes."""

    label: str
    function: Callable[[Path], object]


class CommandError(SbdkitError):
    def __init__(self, command: Command, message: str) -> None:
        super().__init__(f"{command.label} failed while it was timed: {message}")
        self.command = command


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float | None = None  # this and the next are only for whole processes
    peak_megabytes: float | None = None  # of the largest single process


def sbdkit_command(*arguments: object, label: str = "sbdkit") -> Command:
    return Command(label, [sys.executable, "-m", "sbdkit", *map(str, arguments)])


def find_program(name: str) -> str | None:
    """On the PATH, or else installed beside this Python."""
    found = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
    return found and str(Path(found).absolute())


def time_commands(commands: Sequence[Command | Call], repeats: int) -> list[Timing]:
    """The median of each command's runs. They take turns, so that a change in load reaches all alike."""
    rounds = [
        [_time_call(each) if isinstance(each, Call) else _time_once(each) for each in commands]
        for _ in range(repeats)
    ]
    return [_summary(runs) for runs in zip(*rounds, strict=True)]


def _summary(runs: Sequence[Timing]) -> Timing:
    seconds, cpu_seconds, peaks = zip(*runs, strict=True)
    if None in peaks:
        return Timing(statistics.median(seconds))
    return Timing(statistics.median(seconds), statistics.median(cpu_seconds), max(peaks))


def _time_call(call: Call) -> Timing:
    with tempfile.TemporaryDirectory(prefix="sbdkit-bench-") as folder:
        start = time.perf_counter()
        call.function(Path(folder))
        return Timing(time.perf_counter() - start)


def _time_once(command: Command) -> Timing:
    with tempfile.TemporaryDirectory(prefix="sbdkit-bench-") as folder:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _STOPWATCH, *command.arguments],
            cwd=folder,
            env={**os.environ, "SBDKIT_WORKSPACE": folder},
            capture_output=True,
            text=True,
            errors="replace",
        )
    if done.returncode:
        last_line = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise CommandError(command, last_line)
    seconds, cpu_seconds, peak = json.loads(done.stdout)
    return Timing(seconds, cpu_seconds, peak and peak * _MEMORY_UNIT / 1e6)

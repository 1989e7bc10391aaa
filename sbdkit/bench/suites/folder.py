"""A folder of short clips, where the cost of each file counts."""

import sys
from pathlib import Path

from sbdkit.bench.peers import PYSCENEDETECT
from sbdkit.bench.suite import Bench, Case, Section
from sbdkit.bench.timing import Command, find_program, sbdkit_command
from sbdkit.bench.videos import describe, short_clips
from sbdkit.core.progress import usable_cores

ORDER = 13

_PEER = """
import concurrent.futures, functools, pathlib, sys, scenedetect
detect = functools.partial(scenedetect.detect, detector=scenedetect.AdaptiveDetector())
with concurrent.futures.ProcessPoolExecutor(int(sys.argv[2])) as pool:
    print(list(pool.map(detect, map(str, pathlib.Path(sys.argv[1]).iterdir()))))
"""


def run(bench: Bench) -> Section:
    source, count, seconds = bench.video_nearest(360), *((4, 1) if bench.quick else (1000, 5))
    folder, frames = short_clips(source, count, seconds, bench.inputs)
    commands = [sbdkit_command("detect", folder, "--json")]
    method = "`sbdkit detect FOLDER --json` on pieces of one video, each of which is there many times. "
    if program := find_program("scenedetect"):
        python = Path(program).resolve().with_name(Path(sys.executable).name)  # of its own environment
        arguments = [python if python.exists() else sys.executable, "-c", _PEER, folder, str(usable_cores())]
        commands.append(Command(PYSCENEDETECT, arguments))
        method += f"{PYSCENEDETECT} is `detect` with an `AdaptiveDetector`, in a process for each core."
    else:
        method += f"{PYSCENEDETECT} is not installed, so it was left out."
    label = f"{count:,} clips, H.264 {describe(source).height}p, {seconds} s"
    return bench.measure("A folder of short clips", method, [Case(label, commands, frames, 1)])

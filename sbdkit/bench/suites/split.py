"""`sbdkit split` beside PySceneDetect's `split-video`, which has the same encoder settings by default."""

import shutil
import sys
from pathlib import Path

import ffmpeg

from sbdkit.bench.peers import PYSCENEDETECT
from sbdkit.bench.suite import Bench, Case, Section
from sbdkit.bench.timing import Command, find_program, sbdkit_command
from sbdkit.bench.videos import Clip, describe, opening
from sbdkit.clips.tool import run_ffmpeg
from sbdkit.core.files import atomic_file, atomic_folder
from sbdkit.core.progress import usable_cores
from sbdkit.jobs.detecting import detect_to_files

ORDER = 45
TITLE = "Splitting"
_SECONDS_AT_360P = 20  # fewer for taller pictures, to keep the suite short
_SECONDS_IN_FOLDER = 15
_PEER_POOL = """
import subprocess, sys
from concurrent.futures import ThreadPoolExecutor
_, cores, program, *videos = sys.argv
with ThreadPoolExecutor(int(cores)) as pool:
    list(pool.map(subprocess.check_call, ([program, "-q", "-i", each, "split-video"] for each in videos)))
"""


def run(bench: Bench) -> Section:
    if not shutil.which("ffmpeg"):
        return Section(TITLE, "ffmpeg is not installed, so this was left out.", [])
    by_height = sorted(map(describe, bench.videos), key=lambda clip: (clip.codec == "H.264", clip.height))
    usual = [clip for clip in by_height if clip.codec == by_height[-1].codec]
    peer, cases = find_program("scenedetect"), []
    for whole in dict.fromkeys([usual[0]] if bench.quick else [usual[0], usual[-1]]):
        seconds = 1 if bench.quick else min(_SECONDS_AT_360P, _SECONDS_AT_360P * 360 // whole.height)
        cases += _cases(_with_sound(opening(whole.path, seconds, bench.inputs)), peer)
    cases.append(_folder_case(bench, peer))
    method = (
        "`sbdkit split VIDEO` on the opening of the smallest and the largest video, with stereo noise for "
        "sound. The *folder* has, for each core, the opening of the videos nearest to 720p and to 1080p. "
        "Both programs use x264 at preset veryfast and CRF 22, and AAC. "
        + (
            f"{PYSCENEDETECT} is `scenedetect -q -i VIDEO split-video`. For *given shots*, neither detects: "
            "both read the same scene list, with `--run` and `load-scenes`. For the folder, it runs in as "
            "many processes at a time as there are cores, largest file first."
            if peer
            else f"{PYSCENEDETECT} is not installed, so it was left out."
        )
    )
    return bench.measure(TITLE, method, cases)


def _cases(clip: Clip, peer: str | None) -> list[Case]:
    scenes = clip.path.with_name(f"{clip.path.stem}-Scenes.csv")
    detect_to_files(clip.path, [scenes], overwrite=True)
    jobs: dict[str, tuple[list[str | Path], list[str | Path]]] = {
        "detect and split": ([], []),
        "given shots": (["--run", scenes], ["load-scenes", "-i", scenes]),
    }
    cases = []
    for job, (ours, theirs) in jobs.items():
        commands = [sbdkit_command("split", clip.path, *ours)]
        if peer:
            commands.append(Command(PYSCENEDETECT, [peer, "-q", "-i", clip.path, *theirs, "split-video"]))
        cases.append(Case(f"{clip.label}, {job}", commands, clip.frames, repeats=1))
    return cases


def _folder_case(bench: Bench, peer: str | None) -> Case:
    cores, seconds = usable_cores(), 1 if bench.quick else _SECONDS_IN_FOLDER
    sources = dict.fromkeys(bench.video_nearest(height) for height in (1080, 720))
    clips = [_with_sound(opening(source, seconds, bench.inputs)) for source in sources]
    folder = bench.inputs / f"{clips[0].path.stem}-{clips[-1].path.stem}-folder{cores}"
    copies = {folder / f"{n}-{clip.path.name}": clip for clip in clips for n in range(cores)}
    if not folder.exists():
        with atomic_folder(folder) as scratch:
            for copy, clip in copies.items():
                shutil.copy(clip.path, scratch / copy.name)
    commands = [sbdkit_command("split", folder)]
    if peer:
        commands.append(Command(PYSCENEDETECT, [sys.executable, "-c", _PEER_POOL, str(cores), peer, *copies]))
    heights = " and ".join(f"{clip.height}p" for clip in reversed(clips))
    frames = sum(clip.frames for clip in copies.values())
    return Case(f"folder of {len(copies)} videos, {heights}", commands, frames, repeats=1)


def _with_sound(clip: Clip) -> Clip:
    target = clip.path.with_name(f"{clip.path.stem}-sound.mkv")
    if not target.exists():
        noise = ffmpeg.input(f"anoisesrc=color=pink:seed=1:duration={clip.seconds}", format="lavfi")
        with atomic_file(target) as scratch:
            streams = ffmpeg.input(clip.path.name).video, noise.audio
            graph = ffmpeg.output(*streams, scratch.name, vcodec="copy", acodec="aac", ac=2)
            run_ffmpeg(graph, target.parent, str(clip.path))
    return clip._replace(path=target)

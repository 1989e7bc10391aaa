"""`sbdkit split` beside PySceneDetect's `split-video`, which has the same encoder settings by default."""

import shutil
from pathlib import Path

import ffmpeg

from sbdkit.bench.peers import PYSCENEDETECT
from sbdkit.bench.suite import Bench, Case, Section
from sbdkit.bench.timing import Command, find_program, sbdkit_command
from sbdkit.bench.videos import Clip, describe, opening
from sbdkit.clips.tool import run_ffmpeg
from sbdkit.core.files import atomic_file
from sbdkit.jobs.detecting import detect_to_files

ORDER = 45
TITLE = "Splitting"
_SECONDS_AT_360P = 20  # fewer for taller pictures, to keep the suite short


def run(bench: Bench) -> Section:
    if not shutil.which("ffmpeg"):
        return Section(TITLE, "ffmpeg is not installed, so this was left out.", [])
    by_height = sorted(map(describe, bench.videos), key=lambda clip: (clip.codec == "H.264", clip.height))
    usual = [clip for clip in by_height if clip.codec == by_height[-1].codec]
    peer, cases = find_program("scenedetect"), []
    for whole in dict.fromkeys([usual[0]] if bench.quick else [usual[0], usual[-1]]):
        seconds = 1 if bench.quick else min(_SECONDS_AT_360P, _SECONDS_AT_360P * 360 // whole.height)
        cases += _cases(_with_sound(opening(whole.path, seconds, bench.inputs)), peer)
    method = (
        "`sbdkit split VIDEO` on the opening of the smallest and the largest video, with stereo noise for "
        "sound. Both programs use x264 at preset veryfast and CRF 22, and AAC. "
        + (
            f"{PYSCENEDETECT} is `scenedetect -q -i VIDEO split-video`. For *given shots*, neither detects: "
            "both read the same scene list, with `--run` and `load-scenes`."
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


def _with_sound(clip: Clip) -> Clip:
    target = clip.path.with_name(f"{clip.path.stem}-sound.mkv")
    if not target.exists():
        noise = ffmpeg.input(f"anoisesrc=color=pink:seed=1:duration={clip.seconds}", format="lavfi")
        with atomic_file(target) as scratch:
            streams = ffmpeg.input(clip.path.name).video, noise.audio
            graph = ffmpeg.output(*streams, scratch.name, vcodec="copy", acodec="aac", ac=2)
            run_ffmpeg(graph, target.parent, str(clip.path))
    return clip._replace(path=target)

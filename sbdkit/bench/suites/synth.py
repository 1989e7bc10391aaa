"""`sbdkit synth wipes` beside one ffmpeg process per segment."""

import json
import sys

from sbdkit.bench.suite import Bench, Row, Section
from sbdkit.bench.timing import Command, Timing, find_program, sbdkit_command, time_commands
from sbdkit.core.files import write_text
from sbdkit.datasets import write_dataset
from sbdkit.synth import Segments, load_source, plan_segments
from sbdkit.synth.job import QUICK_ENCODING, RATE, worker_count
from sbdkit.synth.segments.rows import SEGMENT_FRAMES

ORDER = 30
_TITLE = "Synthesis"

_RUN_ALL = """
import json, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
with open(sys.argv[1]) as file, ThreadPoolExecutor(int(sys.argv[2])) as pool:
    list(pool.map(subprocess.check_call, json.load(file)))
"""


def run(bench: Bench) -> Section:
    count, sample, planned = (8, 2, 1000) if bench.quick else (2000, 100, 1_000_000)
    source, folder = load_source(bench.footage, progress=bench.progress), bench.inputs / "synth-source"
    write_dataset(source, folder)
    ffmpeg = find_program("ffmpeg")
    method = (
        f"`sbdkit synth wipes` on {len(source.videos):,} clips of `{source.name}`, from an empty cache: "
        "decoding, compositing, encoding, the manifest and the preview. "
    ) + (
        "The peer is one `ffmpeg` process a segment, which seeks to the same frames, wipes with `xfade` and "
        f"encodes with the same settings. It was timed on {sample} of the segments, and scaled up."
        if ffmpeg
        else "ffmpeg is not installed, so it was left out."
    )
    if bench.prepare_only:
        return Section(_TITLE, method, [])

    def wipes(*options: object) -> Command:
        label, arguments = sbdkit_command("synth", "wipes", "--source", folder, *options)
        return Command(label, ["env", "SBDKIT_CACHE=cache", *arguments])

    peers = []
    if ffmpeg:
        calls, segments = bench.inputs / "synth-ffmpeg.json", plan_segments(source, "wipes", count)
        write_text(calls, json.dumps([_xfade(ffmpeg, segments, i) for i in range(0, count, count // sample)]))
        peers = [
            Command(f"ffmpeg xfade, {width} at a time", [sys.executable, "-c", _RUN_ALL, calls, str(width)])
            for width in sorted({1, worker_count() or 1})
        ]
    bench.progress(_TITLE, 0, 1)
    ours, planning, *sampled = time_commands(
        [wipes("-n", count), wipes("-n", planned, "--plan-only"), *peers], 1
    )
    bench.progress(_TITLE, 1, 1)
    case, frames, scale = f"{count:,} wipe segments", count * SEGMENT_FRAMES, count / sample
    rows = [Row(case, "sbdkit", ours, 1, frames)]
    for peer, (seconds, cpu_seconds, peak) in zip(peers, sampled, strict=True):
        timing = Timing(seconds * scale, cpu_seconds and cpu_seconds * scale, peak)
        rows.append(Row(case, peer.label, timing, 1, frames, timing.seconds / ours.seconds))
    return Section(_TITLE, method, [*rows, Row(f"{planned:,} rows, planned only", "sbdkit", planning, 1)])


def _xfade(ffmpeg: str, segments: Segments, number: int) -> list[str]:
    row, (width, height) = segments.rows[number], segments.size
    start, length = int(row["pre_frame"]) + 1, int(row["post_frame"] - row["pre_frame"]) - 1
    call = [ffmpeg, "-v", "error", "-nostdin"]
    for side, skipped in (("old", 0), ("new", start)):
        video = segments.videos[row[f"{side}_clip"]]
        rate = float(video.rate or RATE)
        call += [
            "-ss",
            f"{(row[f'{side}_frame'] + skipped) / rate:.4f}",
            "-t",
            f"{SEGMENT_FRAMES / rate:.4f}",
        ]
        call += ["-i", f"file:{segments.paths[row[f'{side}_clip']].absolute()}"]
    fit = f"scale={width}:{height},setsar=1,setpts=N/{RATE}/TB,fps={RATE}"
    wipe = f"xfade=wipeleft:offset={start / RATE}:duration={length / RATE},format=yuv420p"
    call += ["-filter_complex", f"[0:v]{fit}[old];[1:v]{fit}[new];[old][new]{wipe}", "-an"]
    options = [part for name, value in QUICK_ENCODING.items() for part in (f"-{name}", value)]
    return [*call, "-frames:v", str(SEGMENT_FRAMES), "-c:v", "libx264", *options, f"{number}.mp4"]

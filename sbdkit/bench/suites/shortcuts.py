"""What each way of decoding less saves."""

from collections import deque
from functools import partial
from pathlib import Path

from sbdkit.bench.suite import Bench, Case, Section
from sbdkit.bench.timing import Call
from sbdkit.bench.videos import encoded, looped
from sbdkit.core.cores import usable_cores
from sbdkit.core.lengths import parse_length
from sbdkit.detectors.fast.layout import FRAME_SIZE
from sbdkit.video import Size, VideoReader
from sbdkit.video.decoder import DEFAULT_RATE, MOST_THREADS
from sbdkit.video.quick import quick_pictures
from sbdkit.video.scaling import Orientation, Scaler
from sbdkit.video.selection import Selection
from sbdkit.video.shortcuts import Shortcuts, choose_shortcuts
from sbdkit.video.timeline import Clock
from sbdkit.video.track import Track

ORDER = 14
_METHOD = (
    "Decoding and scaling alone, in one process. Each row gives up one more step than the row above it, and "
    "steps that do not apply to a codec are left out. The last row is `--exact`."
)


def run(bench: Bench) -> Section:
    source = bench.largest_video()
    height, piece, seconds = (360, 1, 1) if bench.quick else (720, 15, 30)
    encodes = [
        encoded(source, codec, height, piece, bench.inputs) for codec in ("HEVC", "VP9", "AV1", "MPEG-2")
    ]
    clips = [looped(video, seconds, bench.inputs) for video in (*bench.videos, *encodes)]
    return bench.measure(
        "Shortcuts", _METHOD, [Case(clip.label, _steps(clip.path), clip.frames, 3) for clip in clips]
    )


def _steps(path: Path) -> list[Call]:
    with Track(path, 1) as track:
        first = track.first_frame()
    size = Size(first.width, first.height)
    chosen = choose_shortcuts(track.codec_name, first.interlaced_frame, size, FRAME_SIZE)
    steps = {chosen: "sbdkit"}
    steps.setdefault(chosen._replace(skips_frames=False), "every frame")
    steps.setdefault(Shortcuts(), "full resolution" if chosen.halvings else "with loop filter")
    return [
        *(Call(label, partial(_in_ranges, path, shortcuts, True)) for shortcuts, label in steps.items()),
        Call("every row", partial(_in_ranges, path, Shortcuts(), False)),
        Call("no ranges", partial(_straight_through, path)),
    ]


def _in_ranges(path: Path, shortcuts: Shortcuts, fewer_rows: bool, _: Path) -> None:
    threads = min(usable_cores(), MOST_THREADS)
    with Track(path, threads) as track:
        first = track.first_frame()
        scaler = Scaler(FRAME_SIZE, Orientation.of(first), quick=fewer_rows)
        everything = Selection(Clock(track.time_base, DEFAULT_RATE), parse_length(0))
        deque(
            quick_pictures(track, scaler, shortcuts, Size(first.width, first.height), threads, everything), 0
        )


def _straight_through(path: Path, _: Path) -> None:
    with VideoReader(path) as reader:
        deque(reader.batches(FRAME_SIZE), 0)

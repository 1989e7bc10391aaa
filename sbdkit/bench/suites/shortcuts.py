"""Whether the decoder's shortcuts change any result, and what they save."""

import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sbdkit.bench.stress_videos import CONTENTS, GOP_LENGTHS, StressVideo, damaged, stress_videos
from sbdkit.bench.suite import Bench, Case, Section
from sbdkit.bench.timing import sbdkit_command
from sbdkit.bench.videos import describe
from sbdkit.core.errors import InputError, SbdkitWarning
from sbdkit.core.transitions import Transition
from sbdkit.detectors import DEFAULT_DETECTOR, Detector, Findings, load_detector
from sbdkit.detectors.scanning import detect
from sbdkit.video import FrameBatch, VideoReader

ORDER = 14
_CONFIDENT = 0.8
_SEEKS = 3


class Comparison(NamedTuple):
    """One file by default and with `exact`. The last four count differences."""

    frames: int
    transitions: int  # that score 0.8 or more one way or the other
    has_warnings: bool
    other_frames: int  # in their pixels or times
    other_transitions: int  # confident one way, and absent the other
    other_warnings: int
    other_seeks: int


class _Outcome(NamedTuple):
    frames: list[tuple[int, float]]  # a checksum and a time for each
    transitions: list[Transition]
    warnings: Sequence[str]


class _Recorder:
    """A detector that notes the frames that it is given."""

    gives_candidates = True

    def __init__(self, detector: Detector) -> None:
        self.name, self.weights_hash = detector.name, detector.weights_hash
        self.threshold, self.frame_size = detector.threshold, detector.frame_size
        self.frames: list[tuple[int, float]] = []
        self._detector = detector

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        return self._detector.scan(map(self._noted, batches))

    def _noted(self, batch: FrameBatch) -> FrameBatch:
        self.frames += zip((zlib.crc32(each.tobytes()) for each in batch.pixels), batch.seconds, strict=True)
        return batch


def compare(path: Path, detector: Detector, threads: int | None = None) -> Comparison:
    default, exact = (_outcome(path, detector, threads, exact) for exact in (False, True))
    confident = {
        (each.pre_frame, each.post_frame)
        for each in default.transitions + exact.transitions
        if (each.score or 0) >= _CONFIDENT
    }
    absent = sum(
        not any(each.pre_frame < post and pre < each.post_frame for each in outcome.transitions)
        for outcome in (default, exact)
        for pre, post in confident
    )
    unlike = sum(one != other for one, other in zip(default.frames, exact.frames, strict=False))
    return Comparison(
        frames=len(exact.frames),
        transitions=len(confident),
        has_warnings=bool(exact.warnings),
        other_frames=unlike + abs(len(default.frames) - len(exact.frames)),
        other_transitions=absent,
        other_warnings=int(default.warnings != exact.warnings),
        other_seeks=_wrong_seeks(path, detector, threads, exact) if exact.frames else 0,
    )


def _outcome(path: Path, detector: Detector, threads: int | None, exact: bool) -> _Outcome:
    recorder = _Recorder(detector)
    try:
        with warnings.catch_warnings(action="ignore", category=SbdkitWarning):
            found = detect(path, recorder, threads=threads, exact=exact)
    except InputError as error:
        return _Outcome([], [], [str(error)])
    return _Outcome(recorder.frames, list(found.transitions), found.warnings)


def _wrong_seeks(path: Path, detector: Detector, threads: int | None, exact: _Outcome) -> int:
    count = len(exact.frames)
    indices = [count - 1, *np.random.default_rng(count).integers(count, size=_SEEKS - 1).tolist()]
    wrong = 0
    with VideoReader(path, threads=threads) as reader:
        for index in indices:
            try:
                pixels = reader.read_frame(index, detector.frame_size)
                wrong += zlib.crc32(pixels.tobytes()) != exact.frames[index][0]
            except InputError:
                wrong += 1
    return wrong


def run(bench: Bench) -> Section:
    contents, frames, copies = (1, 30, 1) if bench.quick else (len(CONTENTS), 150, 2)
    videos = []
    for number, path in enumerate(bench.videos):
        videos.append(StressVideo(path, "as given", False))
        videos += [
            StressVideo(damaged(path, bench.inputs, [number, n]), "as given", True) for n in range(copies)
        ]
    videos += stress_videos(bench.videos, bench.inputs, contents, frames, copies)
    detector, compared = load_detector(DEFAULT_DETECTOR), []
    for done, video in enumerate([] if bench.prepare_only else videos):
        bench.progress("Shortcuts compared", done, len(videos))
        compared.append((video, compare(video.path, detector)))
    method = (
        f"The videos as given, and {frames} frames made at their sizes for each codec and content "
        f"({', '.join(CONTENTS)}), with GOPs of up to {', '.join(map(str, GOP_LENGTHS))} frames. Each has "
        f"{copies} damaged copies. The last four columns count differences from `--exact`; "
        f"transitions are those that score {_CONFIDENT} or more, and each file gets {_SEEKS} seeks.\n\n"
        f"{_table(compared)}\n\nThe times are of `sbdkit detect VIDEO --json` on the videos as given."
    )
    cases = [
        Case(
            clip.label,
            [
                sbdkit_command("detect", clip.path, "--json"),
                sbdkit_command("detect", clip.path, "--json", "--exact", label="--exact"),
            ],
            clip.frames,
            3,
        )
        for clip in map(describe, bench.videos)
    ]
    return bench.measure("Shortcuts", method, cases)


def _table(compared: Sequence[tuple[StressVideo, Comparison]]) -> str:
    lines = [
        "| Codec | Files | With warnings | Frames | Transitions | Other frames | Absent transitions "
        "| Other warnings | Wrong seeks |",
        "|---" + "|--:" * 8 + "|",
    ]
    for codec in [*dict.fromkeys(video.codec for video, _ in compared), "all"] if compared else []:
        rows = [comparison for video, comparison in compared if codec in (video.codec, "all")]
        frames, transitions, warned, *differences = np.sum(rows, axis=0)
        counts = (len(rows), warned, frames, transitions, *differences)
        lines.append(f"| {codec} | {' | '.join(f'{count:,}' for count in counts)} |")
    return "\n".join(lines)

"""What a suite is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sbdkit.bench.timing import Call, Command, CommandError, Timing, time_commands
from sbdkit.bench.videos import describe
from sbdkit.core.progress import Progress


class Case(NamedTuple):
    """One job, done by our command and then by each peer's."""

    label: str
    commands: Sequence[Command | Call]
    frames: int | None = None
    repeats: int | None = None  # fewer than usual, for a slow case


def at_two_sizes(cases: Callable[[int], Iterable[Case]]) -> list[Case]:
    """Each case at scale 1, followed by the same at scale 10."""
    small, large = (list(cases(scale)) for scale in (1, 10))
    return [case for pair in zip(small, large, strict=True) for case in pair]


class Row(NamedTuple):
    case: str
    program: str
    timing: Timing
    runs: int
    frames: int | None = None
    speedup: float | None = None  # for a peer: its time divided by ours


class Section(NamedTuple):
    title: str
    method: str  # a paragraph of Markdown: what was run, and what was left out
    rows: Sequence[Row]


@dataclass(frozen=True, slots=True)
class Bench:
    videos: Sequence[Path]  # absolute, and at least one
    footage: Path | None  # clips to synthesise from, if the user gave any
    inputs: Path  # for what suites prepare; it may hold their files from an earlier run
    repeats: int
    quick: bool  # small inputs, to try a suite out
    prepare_only: bool
    progress: Progress

    def largest_video(self) -> Path:
        return max(self.videos, key=lambda video: describe(video).height)

    def video_nearest(self, height: int) -> Path:
        return min(self.videos, key=lambda video: abs(describe(video).height - height))

    def measure(self, title: str, method: str, cases: Sequence[Case]) -> Section:
        """Time the cases, whose inputs must be ready. A peer that fails is left out, with a note."""
        rows = []
        for done, case in enumerate([] if self.prepare_only else cases):
            self.progress(title, done, len(cases))
            timed = self._rows(case)
            rows += timed
            for label in sorted({each.label for each in case.commands} - {row.program for row in timed}):
                method += f" {label} failed on {case.label}."
        self.progress(title, len(cases), len(cases))
        return Section(title, method, rows)

    def _rows(self, case: Case) -> list[Row]:
        runs = min(case.repeats or self.repeats, self.repeats)
        try:
            timings = time_commands(case.commands, runs)
        except CommandError as error:
            if error.command is case.commands[0]:
                raise
            return self._rows(case._replace(commands=[c for c in case.commands if c is not error.command]))
        speedups = [None, *(timing.seconds / timings[0].seconds for timing in timings[1:])]
        return [
            Row(case.label, command.label, timing, runs, case.frames, speedup)
            for command, timing, speedup in zip(case.commands, timings, speedups, strict=True)
        ]

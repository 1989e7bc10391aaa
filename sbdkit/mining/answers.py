"""The answers to candidates: a log that only grows, so that neither a kill nor a second reviewer harms it."""

import json
import os
import threading
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.version import check_format
from sbdkit.mining.candidates import (
    ANSWERS_FILE,
    FORMAT_VERSION,
    Answer,
    Candidate,
    Verdict,
    read_answer,
    read_candidates,
)

_UNDO = "undo"


class Review:
    """The candidates in a folder, and their answers. A candidate is named by its position, from 0."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.candidates = read_candidates(folder)
        self._path = self.candidates.folder / ANSWERS_FILE
        self._positions = {item.key: position for position, item in enumerate(self.candidates.items)}
        self._log: list[tuple[int, Answer]] = []  # less what was undone
        self._bytes_read = self._lines_read = 0
        self._lock = threading.RLock()
        self._catch_up()

    def answers(self) -> dict[int, Answer]:
        """The latest answer to each candidate that has one, from a reviewer or else from labels."""
        items = enumerate(self.candidates.items)
        with self._lock:
            self._catch_up()
            return {position: item.from_labels for position, item in items if item.from_labels} | dict(
                self._log
            )

    def counts(self) -> dict[str, int]:
        """How many candidates have each verdict, and how many are `open`."""
        given = Counter(answer.verdict for answer in self.answers().values())
        counts = {verdict.value: given[verdict] for verdict in Verdict}
        return counts | {"open": len(self.candidates.items) - given.total()}

    def answer(self, position: int, verdict: str, by: str, ends: tuple[int, int] | None = None) -> None:
        """Record a verdict, on disk by the time this returns. `ends` correct the candidate's two frames."""
        if not 0 <= position < len(self.candidates.items):
            raise UsageError(f"no candidate {position}: there are {len(self.candidates.items)}, from 0")
        if verdict not in tuple(Verdict):
            raise UsageError(f"no verdict '{verdict}': use {', '.join(Verdict)}")
        item = self.candidates.items[position]
        answer = Answer(Verdict(verdict), *(ends or (item.pre_frame, item.post_frame)), by)
        self._check(item, answer)
        self._append(item, answer._asdict())

    def undo(self, by: str) -> int | None:
        """Take back the latest answer that `by` gave, and return its candidate's position."""
        with self._lock:
            self._catch_up()
            position = next((position for position, answer in reversed(self._log) if answer.by == by), None)
            if position is not None:
                self._append(self.candidates.items[position], {"verdict": _UNDO, "by": by})
            return position

    def _check(self, item: Candidate, answer: Answer) -> None:
        shown = self.candidates.context(item)
        if not answer.by.strip():
            raise UsageError("an answer needs the name of whoever gave it")
        if not shown.start <= answer.pre_frame < answer.post_frame < shown.stop:
            raise UsageError(f"the ends must be in order, within frames {shown.start} to {shown.stop - 1}")
        if answer.verdict is Verdict.SHARP and answer.post_frame != answer.pre_frame + 1:
            raise UsageError("the ends of a sharp transition must be neighbouring frames")

    def _append(self, item: Candidate, fields: dict[str, Any]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"format_version": FORMAT_VERSION, "candidate": item.key, **fields, "time": now}
        with self._lock, self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            start = b"" if file.read(1) in b"\n" else b"\n"
            file.write(start + json.dumps(row).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _catch_up(self) -> None:
        """Read what has been added since the last call, here or by another process."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if line.strip():
                    self._read_line(line, self._lines_read + 1)
                self._bytes_read += len(line)
                self._lines_read += line.endswith(b"\n")

    def _read_line(self, line: bytes, number: int) -> None:
        try:
            row = json.loads(line)
            check_format(row["format_version"], FORMAT_VERSION, self._path, number)
            self._replay(row)
        except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError) as error:
            if line.startswith(b"{") and not line.rstrip().endswith(b"}"):
                warn(f"{self._path}, line {number}: skipped an answer that was cut short as it was saved")
                return
            raise InputError(
                self._path, f"not an answer ({type(error).__name__}: {error})", number
            ) from error

    def _replay(self, row: dict[str, Any]) -> None:
        position = self._positions.get(tuple(row["candidate"]))
        if position is None:
            raise ValueError(f"{row['candidate']} is not among the candidates")
        if row["verdict"] != _UNDO:
            answer = read_answer(row)
            self._check(self.candidates.items[position], answer)
            self._log.append((position, answer))
            return
        for place in reversed(range(len(self._log))):
            if self._log[place][0] == position and self._log[place][1].by == row["by"]:
                del self._log[place]
                return

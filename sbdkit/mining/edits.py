"""The log of a review. It only grows, so that neither a kill nor a second reviewer harms it."""

import hashlib
import json
import os
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.transitions import GRADUAL_KINDS, Kind
from sbdkit.core.version import check_format
from sbdkit.mining.candidates import ANSWERS_FILE, Candidates, Verdict

LOG_VERSION = 2
MAX_NAME_LENGTH = 200


class Edit(BaseModel):
    """One line: a verdict on a candidate, a range marked as checked or not, a threshold, undo or redo."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format_version: int = LOG_VERSION
    candidate: tuple[str, int, int] | None = None  # its video, and its ends as first proposed or added
    twin: int = 0  # tells apart those that began with the same ends
    added: bool = False  # nothing proposed it
    video: str | None = None  # of a range
    verdict: Verdict | Literal["checked", "unchecked", "threshold", "undo", "redo"]
    pre_frame: int = 0  # of a range, this and the next are its first and last frame
    post_frame: int = 0
    kind: Kind | None = None
    standing: tuple[tuple[Kind, int, int], ...] = ()  # the untouched detections that a check confirms
    threshold: float | None = None
    settles: bool = False  # it ends a disagreement
    by: str = Field(max_length=MAX_NAME_LENGTH)
    time: str = ""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        span = self.post_frame - self.pre_frame
        if not self.by.strip():
            raise ValueError("an answer needs the name of whoever gave it")
        if self.is_answer and not self.candidate:
            raise ValueError("an answer needs a candidate")
        if (self.is_answer or self.is_range) and not {"pre_frame", "post_frame"} <= self.model_fields_set:
            raise ValueError("it needs `pre_frame` and `post_frame`")
        if self.is_range and self.video is None:
            raise ValueError("a range needs a video")
        if (self.verdict == "threshold") != (self.threshold is not None):
            raise ValueError("`threshold` goes with the verdict of that name")
        is_transition = self.verdict in (Verdict.SHARP, Verdict.GRADUAL)
        if self.pre_frame < 0 or span < is_transition or any(pre >= post for _, pre, post in self.standing):
            raise ValueError("the ends must be in order, from frame 0")
        if self.verdict is Verdict.SHARP and span != 1:
            raise ValueError("the ends of a sharp transition must be neighbouring frames")
        if self.verdict is Verdict.GRADUAL and self.kind not in (None, *GRADUAL_KINDS):
            raise ValueError(f"'{self.kind}' is no kind of gradual transition")
        return self

    @classmethod
    def of(cls, fields: Any) -> Self:
        """Raises `UsageError`, in one line, if the fields are not those of an edit."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise UsageError(f"{first['loc'][0]}: {cause}" if first["loc"] else cause) from None

    @property
    def is_answer(self) -> bool:
        return isinstance(self.verdict, Verdict)

    @property
    def is_range(self) -> bool:
        return self.verdict in ("checked", "unchecked")

    @property
    def video_id(self) -> str | None:
        return self.candidate[0] if self.candidate else self.video

    def collides_with(self, other: "Edit") -> bool:
        """Whether they concern the same candidate, or some of the same frames."""
        if self.video_id is None or self.video_id != other.video_id:
            return False
        is_same = self.candidate is not None and self.candidate == other.candidate
        return is_same or (self.pre_frame <= other.post_frame and other.pre_frame <= self.post_frame)


class EditLog:
    """`answers.jsonl`. Call `catch_up` to take in what others have added. It is for one thread at a time."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._mined = {item.key: item for item in candidates.items}
        self.path = Path(candidates.folder, ANSWERS_FILE)
        self._reset()
        self.catch_up()

    def _reset(self) -> None:
        self.history: list[Edit] = []  # for an undo or a redo, the edit that it concerns
        self.digests = [""]  # of the log, at each length
        self.revisions: dict[str | None, str] = {}  # by video, the digest at its latest change
        self._live: dict[str | None, dict[int, Edit]] = defaultdict(dict)  # by video and place in history
        self._done: dict[str, list[int]] = defaultdict(list)
        self._undone: dict[str, list[int]] = defaultdict(list)
        self._bytes_read, self._lines_read, self._last_line = 0, 0, b""

    def edits(self, video: str | None) -> list[Edit]:
        """In order, less what was undone. Thresholds belong to no video."""
        return [edit for _, edit in sorted(self._live.get(video, {}).items())]

    @property
    def threshold(self) -> float | None:
        return next((edit.threshold for edit in reversed(self.edits(None))), None)

    def next_undo(self, by: str) -> Edit | None:
        return next((self.history[place] for place in reversed(self._done.get(by, ()))), None)

    def next_redo(self, by: str) -> Edit | None:
        return next((self.history[place] for place in reversed(self._undone.get(by, ()))), None)

    def append(self, edit: Edit) -> None:
        """The edit is on disk by the time this returns."""
        self._check(edit)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"format_version": edit.format_version} | edit.model_dump(mode="json", exclude_defaults=True)
        if edit.is_answer or edit.is_range:
            row |= {"pre_frame": edit.pre_frame, "post_frame": edit.post_frame}
        with self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            start = b"" if file.read(1) in b"\n" else b"\n"
            file.write(start + json.dumps(row | {"time": now}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.catch_up()

    def catch_up(self) -> None:
        """Read what has been added, here or by another process; or all, if the file has been replaced."""
        if not self.path.exists():
            return self._reset()
        with self.path.open("rb") as file:
            file.seek(self._bytes_read - len(self._last_line))
            if file.read(len(self._last_line)) != self._last_line:
                self._reset()
                file.seek(0)
            for line in file:
                text = line.decode("utf-8-sig", errors="replace").strip()
                is_torn = text.startswith("{") and not text.endswith("}")
                if is_torn and not line.endswith(b"\n"):
                    break  # it may still be being written
                if is_torn:
                    place = f"{self.path}, line {self._lines_read + 1}"
                    warn(f"{place}: skipped an answer that was cut short as it was saved")
                elif text:
                    self._read_line(text, self._lines_read + 1)
                self._bytes_read, self._last_line = self._bytes_read + len(line), line
                self._lines_read += line.endswith(b"\n")
        return None

    def _read_line(self, line: str, number: int) -> None:
        try:
            row = json.loads(line)
            check_format(row["format_version"], LOG_VERSION, self.path, number)
            edit = Edit.of(row)
            self._check(edit)
        except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(self.path, f"not an answer ({error})", number) from error
        if (concerned := self._replay(edit)) is not None:
            self.history.append(concerned)
            self.digests.append(hashlib.sha256(f"{self.digests[-1]}{line}".encode()).hexdigest()[:16])
            self.revisions[concerned.video_id] = self.digests[-1]

    def _check(self, edit: Edit) -> None:
        if edit.format_version == 1 and edit.candidate not in self._mined:
            raise UsageError(f"{list(edit.candidate or ())} is not among the candidates")
        if edit.video_id is None:
            return
        if (video := self._candidates.videos.get(edit.video_id)) is None:
            raise UsageError(f"'{edit.video_id}' is not among the videos")
        if max([edit.post_frame, *(post for *_, post in edit.standing)]) >= (video.frames or 0):
            raise UsageError(f"the ends must be within frames 0 to {(video.frames or 0) - 1}")

    def _replay(self, edit: Edit) -> Edit | None:
        done, undone = self._done[edit.by], self._undone[edit.by]
        if edit.verdict == "undo":
            fitting = (at for at in reversed(done) if edit.candidate in (None, self.history[at].candidate))
            if (place := next(fitting, None)) is None:
                return None
            done.remove(place)
            undone.append(place)
            return self._live[self.history[place].video_id].pop(place)
        if edit.verdict == "redo":
            if not undone:
                return None
            edit = self.history[place := undone.pop()]
        else:
            place = len(self.history)
            undone.clear()
        done.append(place)
        self._live[edit.video_id][place] = edit
        return edit

"""A candidates folder together with its log: what has been proposed, and what people have answered."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import content_hash, file_stamp
from sbdkit.core.results import Detection
from sbdkit.mining.candidates import (
    CANDIDATES_FILE,
    Answer,
    Candidate,
    Verdict,
    read_candidates,
    read_detection,
)
from sbdkit.mining.edits import Edit, EditLog
from sbdkit.mining.marks import MarkedVideo


class Review:
    """The candidates in a folder, and their answers. A mined candidate is named by its position, from 0."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.candidates = read_candidates(folder)
        self._file = Path(folder, CANDIDATES_FILE)
        self._stamp, self.identity = file_stamp(self._file), content_hash(self._file)
        self.log = EditLog(self.candidates)
        self.moved: dict[str, Path | None] = {}  # where videos are now, by id
        self.mined: dict[str, list[Candidate]] = defaultdict(list)
        for item in self.candidates.items:
            self.mined[item.video].append(item)
        self._detection: Detection | None = None

    def is_outdated(self) -> bool:
        """Whether the folder has other candidates by now."""
        if (stamp := file_stamp(self._file)) != self._stamp and content_hash(self._file) == self.identity:
            self._stamp = stamp
        return stamp != self._stamp

    def video(self, video_id: str) -> Video:
        if video_id not in self.candidates.videos:
            raise UsageError(f"'{video_id}' is not among the videos of {self.candidates.folder}")
        video = self.candidates.videos[video_id]
        return replace(video, path=self.moved.get(video_id, video.path))

    def detection(self, video_id: str) -> Detection | None:
        if not self._detection or self._detection.id != video_id:
            self._detection = read_detection(self.candidates.folder, video_id)
        return self._detection

    def marked(self, video_id: str, *, detections: bool = True) -> MarkedVideo:
        """The video as it stands after all edits. Without `detections`, it has only what was mined."""
        labels, edits = self.candidates.labels.get(video_id), self.log.edits(video_id)
        video, found = self.video(video_id), self.detection(video_id) if detections else None
        return MarkedVideo(video, found, self.mined[video_id], labels, edits, self.log.threshold)

    def all_marked(self, *, detections: bool = True) -> Iterator[MarkedVideo]:
        """Each video about which a person or a label says anything."""
        self.log.catch_up()
        for video in self.candidates.videos:
            has_labels = video in self.candidates.labels or any(
                each.from_labels for each in self.mined[video]
            )
            if has_labels or self.log.edits(video):
                yield self.marked(video, detections=detections)

    def answers(self) -> dict[int, Answer]:
        """The latest answer to each mined candidate that has one, from a reviewer or else from labels."""
        given = {
            mark.mined.key: Answer(decision.verdict, *decision.span, decision.by)
            for marked in self.all_marked(detections=False)
            for mark in marked.marks.values()
            if mark.mined and (decision := mark.decision)
        }
        return {at: given[item.key] for at, item in enumerate(self.candidates.items) if item.key in given}

    def counts(self) -> dict[str, int]:
        """How many mined candidates have each verdict, and how many are `open`."""
        given = Counter(answer.verdict for answer in self.answers().values())
        counts = {verdict.value: given[verdict] for verdict in Verdict}
        return counts | {"open": len(self.candidates.items) - given.total()}

    def answer(self, position: int, verdict: str, by: str, ends: tuple[int, int] | None = None) -> None:
        """Record a verdict, which overrules any earlier one. `ends` correct the candidate's two frames."""
        if not 0 <= position < len(self.candidates.items):
            raise UsageError(f"no candidate {position}: there are {len(self.candidates.items)}, from 0")
        if verdict not in tuple(Verdict):
            raise UsageError(f"no verdict '{verdict}': use {', '.join(Verdict)}")
        item = self.candidates.items[position]
        (pre, post), shown = ends or item.key[1:], self.candidates.context(item)
        if pre >= post:
            raise UsageError("the ends must be in order")
        fields = {"candidate": item.key, "verdict": verdict, "pre_frame": pre, "post_frame": post, "by": by}
        # What format 1 can hold stays in it, for the programs that read it.
        self.record(
            **fields, **{"format_version": 1} if pre in shown and post in shown else {"settles": True}
        )

    def undo(self, by: str) -> int | None:
        """Take back the latest edit that `by` made, and return its candidate's position if that was mined."""
        self.log.catch_up()
        if (edit := self.log.next_undo(by)) is None:
            return None
        self.record(verdict="undo", by=by, candidate=edit.candidate, format_version=edit.format_version)
        return next((at for at, item in enumerate(self.candidates.items) if item.key == edit.candidate), None)

    def record(self, **fields: object) -> None:
        """Append an edit, given as the fields of its line. It is on disk by the time this returns."""
        if self.is_outdated():
            raise InputError(self._file, "it has been replaced since it was opened")
        self.log.append(Edit.of(fields))

"""What the page is told about a review, and the rules under which it may change it."""

import hashlib
import json
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sbdkit import web
from sbdkit.core.errors import InputError, SbdkitError, UsageError
from sbdkit.core.files import real_path, write_text
from sbdkit.core.media import Timeline
from sbdkit.core.results import Detection
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import fingerprint
from sbdkit.mining.edits import Edit
from sbdkit.mining.marks import Key, Mark, MarkedVideo, stretches
from sbdkit.review.pictures import DecodedPictures, Pictures, SheetPictures

CLAIM_SECONDS = 90
_CLAIMS_FOLDER = ".claims"
_OPEN_VIDEOS = 2
Json = dict[str, Any]


class StaleError(SbdkitError):
    """The page asked on the strength of something that is no longer so."""


class Claim(NamedTuple):
    """The frames that a person is working on."""

    by: str
    video: int
    first: int
    last: int


class Session:
    """Threads may share it. A video is named by its place in the review, which holds for one `epoch`."""

    def __init__(self, review: Review) -> None:
        self.lock = threading.RLock()
        self._pictures: OrderedDict[int, Pictures] = OrderedDict()
        self._adopt(review)

    def _adopt(self, review: Review) -> None:
        self.close()
        self.review, self.ids = review, list(review.candidates.videos)
        self._places = {video: place for place, video in enumerate(self.ids)}
        self._summaries: dict[str, tuple[str, Json]] = {}
        identity = ascii((real_path(review.candidates.folder), review.identity))
        self.epoch = hashlib.sha256(identity.encode()).hexdigest()[:16]

    def close(self) -> None:
        while self._pictures:
            self._pictures.popitem()[1].close()

    def refresh(self, epoch: str | None = None) -> None:
        """Take in what has changed on disk, and refuse a page that was made for other candidates."""
        with self.lock:
            if self.review.is_outdated():
                moved, review = self.review.moved, Review(self.review.candidates.folder)
                review.moved = moved
                self._adopt(review)
            if epoch not in (None, self.epoch):
                raise StaleError("The candidates have changed, or this is another review. Reload the page.")
            self.review.log.catch_up()

    def video_id(self, place: int) -> str:
        if not 0 <= place < len(self.ids):
            raise UsageError(f"no video {place}")
        return self.ids[place]

    def pictures(self, place: int) -> Pictures:
        with self.lock:
            if place not in self._pictures:
                self._pictures[place] = self._open(self.video_id(place))
                if len(self._pictures) > _OPEN_VIDEOS:
                    self._pictures.popitem(last=False)[1].close()
            self._pictures.move_to_end(place)
            return self._pictures[place]

    def _open(self, video_id: str) -> Pictures:
        candidates, video = self.review.candidates, self.review.video(video_id)
        is_there = video.path is not None and video.path.exists()
        expected = None if video_id in self.review.moved else candidates.fingerprints.get(video_id)
        if video.path and is_there and (expected is None or expected == fingerprint(video.path)):
            return DecodedPictures(video.path, video.frames or 0)
        if drawn := [item for item in self.review.mined[video_id] if not item.from_labels]:
            return SheetPictures(candidates, drawn)
        cause = "it has changed since its review began" if is_there else "it is not there"
        raise InputError(video.path or video_id, f"{cause}: give the folder of the original as --videos")

    def playable_file(self, place: int) -> Path | None:
        """Only a file that the decoder has taken for a video, whatever path the folder names."""
        path = self.review.video(self.video_id(place)).path
        return path if isinstance(self.pictures(place), DecodedPictures) and path and path.is_file() else None

    def describe(self, place: int) -> Json:
        """What does not change about a video."""
        with self.lock:
            video = self.review.video(self.video_id(place))
            found = self.review.detection(video.id)
            even = Timeline(np.arange((video.frames or 0) + 1), 1 / (video.rate or Fraction(25)))
            timed = found or Detection(video.id, rate=video.rate, timeline=even)
            size = found.display_size if found and all(found.display_size) else (video.width, video.height)
            return {
                "id": video.id,
                "clock": web.clock_data(replace(timed, rows=())),
                "scores": web.curve_data(found) if found else "",
                "aspect": (size[0] or 16) / (size[1] or 9),
                "hasVideo": isinstance(self.pictures(place), DecodedPictures),
                "warnings": timed.warnings,
            }

    @property
    def token(self) -> str:
        """Names the state of the log."""
        return f"{len(self.review.log.history)}-{self.review.log.digests[-1]}"

    def state(self, place: int, by: str) -> Json:
        with self.lock:
            log, marked = self.review.log, self.review.marked(self.video_id(place))
            summaries = [self._summary(video, marked) for video in self.ids]
            undo, redo = log.next_undo(by), log.next_redo(by)
            return {
                "token": self.token,
                "video": place,
                "threshold": marked.threshold,
                "marks": [_mark_fields(key, mark, marked) for key, mark in sorted(marked.marks.items())],
                "checked": stretches(marked.checked_by_anyone()),
                "checkers": sorted(by for by, mask in marked.checked.items() if mask.any()),
                "labelledBy": marked.labels and (marked.labels.labelled_by or "labels"),
                "progress": [summary["checked"] for summary in summaries],
                "queue": [
                    {
                        "video": (at := self._places[item.video]),
                        "key": [item.pre_frame, item.post_frame, 0],
                        "kind": item.kind,
                        "pre": item.pre_frame,
                        "post": item.post_frame,
                        "score": item.score,
                        **summaries[at]["mined"].get(item.key, {}),
                    }
                    for item in self.review.candidates.items
                    if not item.from_labels
                ],
                "undo": undo and self._outline(undo),
                "redo": redo and self._outline(redo),
            }

    def _outline(self, edit: Edit) -> Json:
        key = edit.candidate and [*edit.candidate[1:], edit.twin]
        video = None if edit.video_id is None else self._places[edit.video_id]
        return {"video": video, "key": key, "verdict": edit.verdict, "frame": edit.post_frame}

    def _summary(self, video: str, at_hand: MarkedVideo) -> Json:
        """Only a video whose edits have changed is worked out again."""
        if not (revision := self.review.log.revisions.get(video)):
            return {"checked": float(video in self.review.candidates.labels), "mined": {}}
        if self._summaries.get(video, ("",))[0] != revision:
            marked = at_hand if at_hand.video.id == video else self.review.marked(video)
            mined = {
                mark.mined.key: _mark_fields(key, mark, marked)
                for key, mark in marked.marks.items()
                if mark.mined
            }
            checked = marked.checked_by_anyone()[marked.detection.first_frame if marked.detection else 0 :]
            self._summaries[video] = revision, {"checked": float(checked.mean()), "mined": mined}
        return self._summaries[video][1]

    def edit(self, token: str, edit: Edit) -> None:
        """Record it, unless something that it concerns has changed since the page saw `token`."""
        with self.lock:
            log, (length, _, digest) = self.review.log, token.partition("-")
            if not length.isdecimal() or log.digests[int(length) : int(length) + 1] != [digest]:
                raise StaleError("Not saved: the answers on disk have been replaced. This shows them now.")
            for later in log.history[int(length) :]:
                if later.by == edit.by or later.collides_with(edit):
                    raise StaleError(f"Not saved: {later.by} changed something first. This shows it now.")
            log.append(edit)

    def claims(self, by: str) -> list[Claim]:
        """Where the others are. They are files, since each reviewer may run a server of their own."""
        found = []
        for path in (self.review.candidates.folder / _CLAIMS_FOLDER).glob("[!.]*.json"):
            with suppress(OSError, ValueError, TypeError):
                if time.time() - path.stat().st_mtime < CLAIM_SECONDS:
                    name, *numbers = json.loads(path.read_bytes())
                    found.append(Claim(str(name), *map(int, numbers)))
        return [claim for claim in found if claim.by != by]

    def claim(self, by: str, options: list[tuple[int, int, int]]) -> int | None:
        """Take the first of these stretches that nobody else has, and return its place among them."""
        with self.lock:
            others = self.claims(by)
            for at, (video, first, last) in enumerate(options):
                if not any(
                    each.video == video and each.first < last and first < each.last for each in others
                ):
                    name = f"{hashlib.sha256(ascii(by).encode()).hexdigest()[:16]}.json"
                    with suppress(OSError):  # a folder that is read-only can still be looked at
                        path = self.review.candidates.folder / _CLAIMS_FOLDER / name
                        write_text(path, json.dumps([by, video, first, last]))
                    return at
            return None


def _mark_fields(key: Key, mark: Mark, marked: MarkedVideo) -> Json:
    """What is false or empty is left out, since a film has thousands."""
    decision = mark.decision
    shown = decision or mark.row
    fields = {"key": key, "kind": shown.kind, "pre": shown.pre_frame, "post": shown.post_frame}
    others = {
        "verdict": decision and decision.verdict,
        "by": decision and decision.by,
        "implied": decision and decision.is_implied,
        "fromLabels": decision and not mark.opinions,
        "stands": decision and mark.standing(marked.threshold) is not None,
        "detection": mark.is_detection,
        "mined": mark.mined is not None,
        "covered": mark.is_covered,
        "disputed": mark.is_disputed,
        "opinions": len(mark.opinions) > 1 and [each[:5] for each in mark.opinions.values()],
        "overruled": [each[:5] for each in mark.overruled],
    }
    score = None if mark.row.score is None else float(mark.row.score)
    return fields | {"score": score} | {name: value for name, value in others.items() if value}

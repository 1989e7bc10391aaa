"""Where each run went wrong: a timeline per video, and every miss and false alarm with its film strip."""

import base64
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError, warn
from sbdkit.core.progress import Progress, usable_cores
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Transition
from sbdkit.core.wording import a_few
from sbdkit.reporting.boards import Board
from sbdkit.scoring import Score
from sbdkit.scoring.counts import ALL
from sbdkit.scoring.matching import PairedVideo, in_order, touch_test
from sbdkit.video import Size, VideoReader
from sbdkit.video.strips import COLUMNS, draw_strips

MAX_VIDEOS = 500
MAX_STRIPS = 1000
_TILE_SIDE = 144
_NEAR_FRAMES, _NEAR_CANDIDATES = 2, 8


class Strip(NamedTuple):
    path: Path | None  # None if the video is no longer where it was
    frames: tuple[int, ...]


class Picture(NamedTuple):
    jpeg: bytes
    frames: tuple[int, ...]  # a strip's, as far as the video has them


class Error(NamedTuple):
    run: int  # its place on the board
    video: int  # its place among the board's timelines
    is_miss: bool
    row: Transition
    score: float | None  # of the false alarm, or of the best candidate near the miss
    strip: Strip
    is_repeat: bool  # a false alarm on a transition that another detection has hit


class ErrorViews(NamedTuple):
    """Of one board."""

    runs: list[str]
    timelines: list[dict[str, Any]]
    errors: list[Error]
    videos_left_out: int


def review_data(boards: Sequence[Board], progress: Progress) -> dict[str, Any]:
    """What the page's script draws from: each board's review, or None if its labels name no video file."""
    reviews = [_review(board) for board in boards]
    if gone := sorted({line["video"] for each in reviews for line in each.timelines if line["is_gone"]}):
        warn(f"these videos are no longer where they were, so their errors have no pictures: {a_few(gone)}")
    pictures = _draw(_fair_choice(reviews), progress)
    numbers = {strip: number for number, strip in enumerate(pictures)}
    return {
        "strips": [
            f"data:image/jpeg;base64,{base64.b64encode(each.jpeg).decode()}" for each in pictures.values()
        ],
        "boards": [
            {
                **review._asdict(),
                "errors": [
                    _error_data(error, numbers.get(error.strip), pictures.get(error.strip))
                    for error in review.errors
                ],
            }
            if review.timelines
            else None
            for review in reviews
        ],
    }


def strip_frames(row: Transition, frames: int | None) -> tuple[int, ...]:
    """Consecutive frames around a short transition; for a long one, its ends and a sample between."""
    spare = COLUMNS - (row.length + 2)
    if spare >= 2:
        wanted = list(range(row.pre_frame - spare // 2, row.pre_frame - spare // 2 + COLUMNS))
    else:
        inner = np.linspace(row.pre_frame, row.post_frame, COLUMNS - 2).round().astype(int).tolist()
        wanted = [row.pre_frame - 1, *inner, row.post_frame + 1]
    return tuple(min(max(frame, 0), frames - 1) if frames else max(frame, 0) for frame in wanted)


def _review(board: Board) -> ErrorViews:
    def errors_in(video: PairedVideo) -> int:
        return sum(score.videos[video.video.id][ALL].errors for score in board.scores)

    found: dict[str, list[Detection]] = defaultdict(list)
    for pair in (pair for score in board.scores for pair in score.paired):
        found[pair.video.id] += [pair.found] if pair.found else []
    present = [pair for pair in board.best.paired if pair.video.path]
    shown = [
        replace(pair, video=_as_it_is(pair.video, found[pair.video.id]))
        for pair in sorted(present, key=errors_in, reverse=True)[:MAX_VIDEOS]
    ]
    errors = [error for run, score in enumerate(board.scores) for error in _errors(run, score, shown)]
    timelines = [_timeline(video, board.scores) for video in shown]
    return ErrorViews(
        [score.run.name for score in board.scores], timelines, errors, len(present) - len(shown)
    )


def _as_it_is(video: Video, found: Sequence[Detection]) -> Video:
    """If its file has moved, with the place where a run found it, or with none."""
    known = (each.path for each in found if not each.has_another_file)
    paths = (path for path in (video.path, *known) if isinstance(path, Path) and path.exists())
    return replace(video, path=next(paths, None))


def _timeline(paired: PairedVideo, scores: Sequence[Score]) -> dict[str, Any]:
    video = paired.video
    matchings = [score.matchings[video.id][ALL] for score in scores]
    rows = [*video.transitions, *(row for each in matchings for row in (*each.finders, *each.false_alarms))]
    return {
        "video": video.id,
        "frames": max([video.frames or 1, *(row.post_frame + 1 for row in rows)]),
        "is_gone": video.path is None,
        "reference": _spans(paired.references),
        "ignored": _spans(video.ignore_ranges),
        "runs": [
            {
                "hit": _spans(each.finders),
                "miss": _spans(each.misses),
                "false-alarm": _spans(each.false_alarms),
            }
            for each in matchings
        ],
    }


def _spans(rows: Iterable[Transition]) -> list[tuple[int, int]]:
    return [(int(row.pre_frame), int(row.post_frame)) for row in rows]


def _errors(run: int, score: Score, shown: Sequence[PairedVideo]) -> Iterator[Error]:
    candidates = {paired.video.id: paired.candidates for paired in score.paired}
    for place, paired in enumerate(shown):
        video, matching = paired.video, score.matchings[paired.video.id][ALL]
        reach = score.protocol.reach
        hits = (
            row._replace(pre_frame=row.pre_frame - reach, post_frame=row.post_frame + reach)
            for row in matching.found
        )
        touches_a_hit = touch_test(in_order(hits))
        found = [(row, True, _best_score_near(row, candidates[video.id])) for row in matching.misses]
        found += [(row, False, row.score) for row in matching.false_alarms]
        for row, is_miss, best in sorted(found, key=lambda each: each[0].pre_frame):
            strip = Strip(video.path, strip_frames(row, video.frames))
            yield Error(run, place, is_miss, row, best, strip, not is_miss and touches_a_hit(row))


def _best_score_near(miss: Transition, candidates: Sequence[Transition]) -> float | None:
    """Tells a threshold that is too high from a detector that saw nothing."""
    end = bisect_right(candidates, miss.post_frame + _NEAR_FRAMES, key=lambda row: row.pre_frame)
    near = (
        row
        for row in candidates[max(0, end - _NEAR_CANDIDATES) : end]
        if row.post_frame >= miss.pre_frame - _NEAR_FRAMES
    )
    return max((row.score for row in near if row.score is not None), default=None)


def _error_data(error: Error, strip: int | None, picture: Picture | None) -> dict[str, Any]:
    return {
        "run": error.run,
        "video": error.video,
        "type": "miss" if error.is_miss else "false-alarm",
        "is_repeat": error.is_repeat,
        "kind": error.row.kind.value,
        "span": _spans([error.row])[0],
        "score": None if error.score is None else round(float(error.score), 3),
        "frames": [int(frame) for frame in (picture or error.strip).frames],
        "strip": strip,
    }


def _fair_choice(reviews: Sequence[ErrorViews]) -> list[Strip]:
    """Runs and videos take turns, so that no bad one uses up the pictures."""
    queues: dict[tuple[int, int, int], list[Strip]] = defaultdict(list)
    for board, review in enumerate(reviews):
        for error in review.errors:
            queues[error.video, error.run, board] += [error.strip] if error.strip.path else []
    in_turn = (
        strip for turn in zip_longest(*(queues[key] for key in sorted(queues))) for strip in turn if strip
    )
    chosen: dict[Strip, None] = {}
    for strip in in_turn:
        if len(chosen) == MAX_STRIPS:
            break
        chosen[strip] = None
    return list(chosen)


def _draw(strips: Sequence[Strip], progress: Progress) -> dict[Strip, Picture]:
    by_video: dict[Path | None, list[Strip]] = defaultdict(list)
    for strip in strips:
        by_video[strip.path].append(strip)
    pictures: dict[Strip, Picture] = {}
    with ThreadPoolExecutor(usable_cores()) as pool:
        for done, drawn in enumerate(pool.map(_draw_video, by_video.values()), 1):
            pictures |= drawn
            progress("Film strips", done, len(by_video))
    return pictures


def _draw_video(strips: Sequence[Strip]) -> dict[Strip, Picture]:
    path, pictures = strips[0].path, {}
    assert path

    def draw(wanted: dict[Strip, tuple[int, ...]]) -> None:
        keys = list(wanted)
        for place, jpeg in draw_strips(path, list(wanted.values()), _TILE_SIDE):
            pictures[keys[place]] = Picture(jpeg, wanted[keys[place]])

    try:
        try:
            draw({strip: strip.frames for strip in strips})
        except InputError:  # labels may not know the video's length, or overstate it
            with VideoReader(path, threads=1) as reader:
                last = sum(map(len, reader.batches(Size(8, 8)))) - 1
            left = (strip for strip in strips if strip not in pictures and strip.frames[0] <= last)
            draw({strip: tuple(min(frame, last) for frame in strip.frames) for strip in left})
    except InputError as error:
        warn(f"{error}; {len(strips) - len(pictures)} of its errors are listed without pictures")
    return pictures

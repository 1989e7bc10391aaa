"""Tables for people, for spreadsheets, and for scripts that were written for PySceneDetect."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction

from sbdkit.core.csv_text import csv_text
from sbdkit.core.measures import MEASURE_COLUMNS
from sbdkit.core.results import Detection
from sbdkit.core.wording import aligned, one_line
from sbdkit.writers.common import clock_time, openings, source_timecode, summary

_READABLE_COLUMNS = ("Shot", "First", "Last", "Start", "End", "Seconds", "Opened by", "Score")
_TRANSITION_COLUMNS = ("video", "kind", "pre_frame", "post_frame", "score", "pre_time", "post_time")
_SHOT_COLUMNS = ("video", "shot", "first_frame", "last_frame", "start_time", "end_time", "frames", "duration")
_SCENE_COLUMNS = (
    "Scene Number",
    *(f"{edge} {unit}" for edge in ("Start", "End") for unit in ("Frame", "Timecode", "Time (seconds)")),
    *(f"Length ({unit})" for unit in ("frames", "timecode", "seconds")),
)


def readable_table(detections: Iterable[Detection], timecode: bool = False) -> Iterator[str]:
    for detection in detections:
        lines = aligned([_READABLE_COLUMNS, *_readable_rows(detection, timecode)])
        yield "\n".join([f"{one_line(detection.video)}: {summary(detection)}", *lines, ""])


def _readable_rows(detection: Detection, timecode: bool) -> Iterator[Sequence[str]]:
    shown = source_timecode(detection).at if timecode else clock_time
    for number, (shot, opening) in enumerate(zip(detection.shots, openings(detection), strict=True), 1):
        yield (
            *map(str, (number, shot.first_frame, shot.last_frame)),
            shown(shot.start_time),
            shown(shot.end_time),
            f"{float(shot.duration):.2f}",
            opening.kind if opening else "",
            "" if opening is None or opening.score is None else f"{opening.score:.2f}",
        )


def transitions_csv(detections: Iterable[Detection], timecode: bool = False) -> Iterator[str]:
    columns = _TRANSITION_COLUMNS + ("pre_timecode", "post_timecode") * timecode
    yield csv_text([columns])
    for detection in detections:
        labels = _labeller(detection, timecode)
        rows = [
            (detection.video, *row[:3], *map(_rounded, row[3:6]), *labels(row.pre_time, row.post_time))
            for row in detection.transitions
        ]
        # A name alone says that the video was examined.
        yield csv_text(rows or [[detection.video, *[None] * (len(columns) - 1)]])


def shots_csv(detections: Iterable[Detection], timecode: bool = False) -> Iterator[str]:
    yield csv_text([_SHOT_COLUMNS + MEASURE_COLUMNS + ("start_timecode", "end_timecode") * timecode])
    for detection in detections:
        labels = _labeller(detection, timecode)
        yield csv_text(
            (
                detection.video,
                number,
                *shot[:2],
                *map(_rounded, shot[2:]),
                shot.frames,
                _rounded(shot.duration),
                *_measure_cells(detection, number - 1),
                *labels(shot.start_time, shot.end_time),
            )
            for number, shot in enumerate(detection.shots, 1)
        )


def _labeller(detection: Detection, is_wanted: bool) -> Callable[..., list[str | None]]:
    """The cells of the source's timecode at some times, or none."""
    counting = source_timecode(detection) if is_wanted and detection.has_times else None
    return lambda *times: [counting and counting.at(each) for each in times if is_wanted]


def _measure_cells(detection: Detection, shot: int) -> Iterable[object]:
    return (
        detection.measures[shot].columns().values()
        if detection.is_measured
        else [None] * len(MEASURE_COLUMNS)
    )


def _rounded(number: Fraction | float | None) -> float | None:
    return None if number is None else round(float(number), 6)


def scene_csv(detection: Detection) -> str:
    """PySceneDetect counts frames from 1, and lists the cuts above the header: an empty line for none."""
    cuts = [clock_time(shot.start_time) for shot in detection.shots[1:]]
    rows = (
        (
            number,
            *_scene_cells(shot.first_frame + 1, shot.start_time),
            *_scene_cells(shot.last_frame + 1, shot.end_time),
            *_scene_cells(shot.frames, shot.duration),
        )
        for number, shot in enumerate(detection.shots, 1)
    )
    return csv_text([["Timecode List:", *cuts] if cuts else [], _SCENE_COLUMNS, *rows])


def _scene_cells(frames: int, seconds: Fraction) -> tuple[int, str, str]:
    return frames, clock_time(seconds), f"{float(seconds):.3f}"

"""One HTML file with a player, a timeline, the score curve and a picture of each shot."""

import base64
import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import jinja2
import numpy as np

from sbdkit.core.files import portable_path
from sbdkit.core.results import Detection
from sbdkit.writers.common import clock_time, openings, summary

CURVE_POINTS = 2000


def page(detection: Detection, thumbnails: Sequence[bytes], folder: Path) -> str:
    """The page links to the video from `folder`, where it will be saved, and holds everything else itself."""
    timeline, examined = detection.timeline, detection.frame_range
    start, end = timeline.time(examined.start), timeline.time(examined.stop)

    def percent(time: Fraction) -> float:
        return round(float(100 * (time - start) / (end - start)), 4)

    def player_time(frame: int) -> float:
        """The middle of the frame, since a player that seeks to its very start may show the one before."""
        return float(timeline.offset + (timeline.time(frame) + timeline.time(frame + 1)) / 2)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sbdkit.writers"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"clock_time": clock_time, "percent": percent, "player_time": player_time}
    pictures = (base64.b64encode(picture).decode() for picture in thumbnails)
    return environment.get_template("page.html.j2").render(
        detection=detection,
        summary=summary(detection),
        source=_player_source(detection, folder),
        cards=zip(detection.shots, openings(detection), pictures, strict=True),
        ticks=[start + (end - start) * quarter / 4 for quarter in range(5)],
        curve=_curve(detection),
        clock={
            "start": float(start),
            "end": float(end),
            "offset": float(timeline.offset),
            "shotStarts": [float(shot.start_time) for shot in detection.shots],
        },
    )


def _player_source(detection: Detection, folder: Path) -> str | None:
    path = detection.path
    if isinstance(path, Path):
        if not path.is_file():
            return None
        link = portable_path(path.resolve(), folder)
        return path.resolve().as_uri() if Path(link).is_absolute() else quote(os.fsencode(link))
    return path if path and path.lower().startswith(("http://", "https://")) else None


def _curve(detection: Detection) -> str:
    """SVG points in percent. Each is the highest score of its stretch, so that no peak is lost."""
    scores = detection.frame_scores
    if not len(scores):  # a saved result may have only its candidates' scores
        scores = np.zeros(len(detection.timeline), np.float32)
        for row in detection.candidates:
            scores[row.pre_frame + row.is_gradual : row.post_frame] = 1 if row.score is None else row.score
    first = detection.frame_range.start
    ticks = detection.timeline.ticks[first:]
    places = (ticks[:-1] - ticks[0]) / (ticks[-1] - ticks[0])
    _, starts = np.unique((places * CURVE_POINTS).astype(int), return_index=True)
    peaks = np.maximum.reduceat(scores[first:], starts)
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.0f}" for x, y in zip(places[starts], peaks, strict=True))

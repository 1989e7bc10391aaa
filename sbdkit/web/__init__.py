"""The timeline, film strip and style that all pages share, and the data that they draw from.

The scripts are ES modules, which import each other as `web/NAME.js`. An import map says where those are.
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.core.results import Detection

FOLDER = Path(__file__).parent


def embedded(*styles: str) -> str:
    """HTML for the head of a page that is one file: these style sheets, and an import map of every module."""
    imports = {
        f"web/{path.name}": f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted(FOLDER.glob("*.js"))
    }
    css = "".join((FOLDER / name).read_text(encoding="utf-8") for name in styles)
    return f'<style>\n{css}</style>\n<script type="importmap">{json.dumps({"imports": imports})}</script>'


def clock_data(detection: Detection) -> dict[str, Any]:
    """What `Clock` in clock.js is made from. The frames' durations go as runs of equal ones."""
    timeline = detection.timeline
    durations = timeline.durations
    starts = np.flatnonzero(np.diff(durations, prepend=-1))
    return {
        "first": detection.first_frame,
        "durations": durations[starts].tolist(),
        "repeats": np.diff(starts, append=len(durations)).tolist(),
        "timeBase": float(timeline.time_base),
        "rate": float(detection.rate or timeline.usual_rate),
        "timecode": detection.timecode,
    }


def curve_data(detection: Detection) -> str:
    """A byte for each frame's score, in base64."""
    scores = detection.frame_scores
    if not len(scores):  # a saved result may have only its candidates' scores
        scores = np.zeros(len(detection.timeline), np.float32)
        for row in detection.candidates:
            scores[row.pre_frame + (row.length > 0) : row.post_frame] = row.score or 0
    levels = np.nan_to_num(scores).clip(0, 1) * 255
    return base64.b64encode(levels.round().astype(np.uint8).tobytes()).decode()

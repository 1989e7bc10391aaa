"""One HTML file with a player, a timeline, a picture of each shot, and the two frames at each transition."""

import base64
import os
import shlex
from pathlib import Path
from urllib.parse import quote

import jinja2

from sbdkit import web
from sbdkit.core.files import portable_path
from sbdkit.core.results import Detection
from sbdkit.writers.common import file_name, openings, summary
from sbdkit.writers.thumbnails import frame_pictures, middle_frames

_CARD_SIDE = 240
_MANY_SHOTS = 300  # from here on all pictures are as small as the cards', to keep the file small


def page(detection: Detection, longest_side: int, folder: Path) -> str:
    """The page links to the video from `folder`, where it will be saved, and holds everything else itself."""
    small, middles = min(longest_side, _CARD_SIDE), middle_frames(detection)
    shots = list(zip(detection.shots, openings(detection), middles, strict=True))
    ends = [frame for row in detection.transitions for frame in row[1:3] if frame in detection.frame_range]
    ends += [shot.first_frame for shot in detection.shots]
    sides = dict.fromkeys(middles, small) | dict.fromkeys(
        ends, longest_side if len(shots) < _MANY_SHOTS else small
    )
    pictures = frame_pictures(detection, sides)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sbdkit.writers"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        detection=detection,
        summary=summary(detection),
        head=web.embedded("style.css", "parts.css"),
        command=f"sbdkit review {shlex.quote(file_name(detection))}",
        data={
            "source": _player_source(detection, folder),
            "clock": web.clock_data(detection),
            "scores": web.curve_data(detection),
            "threshold": detection.threshold,
            "aspect": detection.display_size.width / detection.display_size.height,
            "shots": [
                {
                    "first": int(shot.first_frame),
                    "last": int(shot.last_frame),
                    "middle": int(middle),
                    "opening": row and [row.kind, *map(int, row[1:3]), row.score and float(row.score)],
                }
                for shot, row, middle in shots
            ],
            "pictures": {int(frame): base64.b64encode(each).decode() for frame, each in pictures.items()},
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

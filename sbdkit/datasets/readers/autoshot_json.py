"""AutoShot's ground truth as JSON: each video's shots, by first and last frame."""

import re
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.datasets.readers.base import Format, between_shots
from sbdkit.datasets.readers.json_pairs import JsonByVideo
from sbdkit.datasets.text import plain_name

_START = re.compile(r'\s*\{\s*("[^"]*"\s*:\s*\[\s*\]\s*,\s*)*"[^"]*"\s*:\s*\[\s*\[')


def read(path: Path) -> Dataset:
    file = JsonByVideo(path)
    videos = (Video(video, between_shots(file.pairs(video, shots), path)) for video, shots in file.entries())
    return Dataset(plain_name(path).stem, tuple(videos))


FORMAT = Format("autoshot", (".json",), lambda _, start: _START.match(start), read)

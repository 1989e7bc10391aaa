"""A small labelled source of mixed sizes and rates, in which a frame's colour tells where it came from."""

import numpy as np

from sbdkit import Dataset, Video
from sbdkit.datasets import write_two_csv
from sbdkit.video import write_video

FRAMES = 40
SHAPES = [(48, 32, 25), (32, 48, 30), (64, 36, 24), (40, 40, 50), (48, 32, 25), (96, 40, 12)]


def colour(clip, frame):
    """Any two clips differ by 160 levels in red or green, or by 80 in green."""
    return np.array([40 + 160 * (clip % 2), 40 + 80 * (clip // 2), 30 + 4 * frame])


def write_clips(folder, *, labelled=True):
    videos = []
    for clip, (width, height, rate) in enumerate(SHAPES):
        path = folder / f"clip{clip}.mp4"
        frames = (np.full((height, width, 3), colour(clip, frame), np.uint8) for frame in range(FRAMES))
        write_video(path, frames, rate, crf=0)
        videos.append(Video(path.stem, path=path, frames=FRAMES))
    source = Dataset("clips", tuple(videos))
    if labelled:
        write_two_csv(source, folder)
    return source

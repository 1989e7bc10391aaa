"""Labelled videos whose shots are still, coloured patterns."""

import numpy as np

from sbdkit.video import write_video
from tests.support.labels import write_csv


def write_edited_video(path, spans, frames):
    """A cut or a dissolve at each `(pre, post)`."""

    def shot(number):
        generator = np.random.default_rng(number)
        blocks = generator.integers(0, 90, (4, 6, 3)) + np.roll([160, 60, 0], number)
        return blocks.repeat(8, axis=0).repeat(8, axis=1)

    def pictures():
        position = 0
        for number, (pre, post) in enumerate([*spans, (frames - 1, frames)]):
            old, new = shot(number), shot(number + 1)
            for frame in range(position, post):
                yield (old + (new - old) * max(0, frame - pre) / (post - pre)).astype(np.uint8)
            position = post

    write_video(path, pictures(), options={"preset": "ultrafast"})


def write_edited_dataset(folder, frames=90, **videos):
    """In the two-CSV form."""
    for name, spans in videos.items():
        write_edited_video(folder / f"{name}.mp4", spans, frames)
    rows = [f"{name},{name}.mp4,{frames},25" for name in videos]
    (folder / "videos.csv").write_text("\n".join(["video,file,frames,fps", *rows, ""]))
    write_csv(folder / "transitions.csv", **videos)
    return folder

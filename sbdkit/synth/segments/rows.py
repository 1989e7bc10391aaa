"""Recipe rows. Frame t of a segment is `α·old[old_frame + t] + (1 − α)·new[new_frame + t]`."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Self

import numpy as np

from sbdkit.core.dataset import Video
from sbdkit.core.errors import UsageError
from sbdkit.synth.mattes import Matte
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.plan import Mix, Rows, neutral_rows
from sbdkit.synth.takes import Take
from sbdkit.video.frames import Size

SEGMENT_FRAMES = 16
SEGMENT_SIZE = Size(112, 112)
NOTHING = -1


class Label(IntEnum):
    NONE = 0
    GRADUAL = 1
    SHARP = 2
    WIPE = 3


LABEL_NAMES = [label.name.lower() for label in Label]

SEGMENT = np.dtype(
    [
        ("test", "?"),
        ("pool", "i4"),  # the rows of a pool are neighbours, and draw on footage that fits in the cache
        ("label", "u1"),
        ("old_clip", "i4"),
        ("old_frame", "i4"),
        ("new_clip", "i4"),  # NOTHING without a transition
        ("new_frame", "i4"),
        ("pre_frame", "i1"),  # -1 or 16 where the blend reaches the end of the segment
        ("post_frame", "i1"),
        ("alpha", "f4", SEGMENT_FRAMES),  # the old shot's weight; in a wipe, the part still to run
        ("matte", "i4"),  # NOTHING except in a wipe
        ("softness", "f4"),
        ("border", "f4"),
        ("reverse", "?"),
    ]
)


@dataclass(frozen=True, slots=True, eq=False)
class Segments:
    """`SEGMENT` rows, with the videos and mattes that they number."""

    rows: Rows = field(repr=False)
    videos: tuple[Video, ...] = field(repr=False)
    seed: int
    size: Size = SEGMENT_SIZE
    matte_folder: Path | None = None
    pools: tuple[tuple[Take, ...], ...] = field(default=(), repr=False)  # known only to a fresh plan

    def __len__(self) -> int:
        return len(self.rows)

    def mattes(self) -> tuple[Matte, ...]:
        return load_mattes(self.matte_folder)

    @property
    def paths(self) -> list[Path]:
        return [video.path for video in self.videos if video.path]

    def clips(self) -> list[int]:
        """The places in `videos` of those that the rows show."""
        return np.setdiff1d(np.r_[self.rows["old_clip"], self.rows["new_clip"]], [NOTHING]).tolist()

    def split(self, name: str) -> Self:
        if name not in ("train", "test"):
            raise UsageError(f"no split '{name}': choose train or test")
        return replace(self, rows=self.rows[self.rows["test"] == (name == "test")])


def segment_file(index: int, test: bool, label: int) -> str:
    """Where a segment's video lies in the output folder."""
    return f"{'test' if test else 'train'}/{LABEL_NAMES[label]}/{index:07d}.mp4"


def frame_rows(segments: Rows) -> Rows:
    """What the renderer needs: 16 `plan.FRAME` rows for each recipe row."""
    rows = neutral_rows(len(segments) * SEGMENT_FRAMES).reshape(-1, SEGMENT_FRAMES)
    each, time = segments[:, None], np.arange(SEGMENT_FRAMES)
    old, new = rows["old"]["picture"], rows["new"]["picture"]
    new["clip"], new["frame"] = each["new_clip"], each["new_frame"] + time
    # Once the new shot has arrived it takes the old one's place, so that nothing needs mixing.
    arrived = segments["alpha"] == 0
    old["clip"] = np.where(arrived, new["clip"], each["old_clip"])
    old["frame"] = np.where(arrived, new["frame"], each["old_frame"] + time)
    rows["progress"] = np.where(arrived, 0, 1 - segments["alpha"])
    rows["mix"] = np.where(each["label"] == Label.WIPE, Mix.MATTE, Mix.BLEND)
    rows["matte"], rows["softness"], rows["reverse"] = each["matte"], each["softness"], each["reverse"]
    rows["edge_width"], rows["edge_colour"] = each["border"], 1
    return rows.ravel()

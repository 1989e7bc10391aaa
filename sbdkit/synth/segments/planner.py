"""Planning segments as the DeepSBD paper does, a whole column of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import UsageError
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.plan import Rows
from sbdkit.synth.segments.pools import Pool, make_pools
from sbdkit.synth.segments.rows import NOTHING, SEGMENT, SEGMENT_FRAMES, SEGMENT_SIZE, Label, Segments
from sbdkit.synth.splits import DEFAULT_MARGIN, check_seed, split_mattes, split_takes
from sbdkit.synth.takes import Take
from sbdkit.video.frames import Size

MAX_SEGMENTS = 5_000_000
MIN_WIPE_FRAMES = 4
_SOFTEST_DRAWN_EDGE = 0.2

# The paper gives SBD_Syn "a balanced portion" of segments without a transition: here, the mean of the others.
PRESETS: dict[str, dict[Label, int]] = {
    "sharp": {Label.SHARP: 200},
    "dissolves": {Label.GRADUAL: 200},
    "wipes": {Label.WIPE: 200},
    "sbd-syn": {Label.NONE: 110_170, Label.GRADUAL: 116_259, Label.SHARP: 104_080},
    "ucf101-sbd": dict.fromkeys(Label, 13_331),
}


@dataclass(frozen=True, slots=True)
class Wipes:
    """How wipes are drawn. Widths are shares of the whole wipe."""

    mattes: Path | None = None  # a folder of luma wipes, in place of the built-in 196
    hold_out: Sequence[str] = ()  # families that appear in test rows only, and are all that appears there
    softness: float | None = None  # if unset, half of the edges are hard and the rest vary
    border: float = 0  # a white line on the moving edge
    direction: Literal["forward", "reverse", "both"] = "both"

    def __post_init__(self) -> None:
        for name, width in (("softness", self.softness or 0), ("border", self.border)):
            if not 0 <= width <= 1:
                raise UsageError(f"{name} must be from 0 to 1, not {width}")
        if self.direction not in ("forward", "reverse", "both"):
            raise UsageError(f"no direction '{self.direction}': choose forward, reverse or both")


def plan_segments(
    source: Dataset,
    preset: str = "sbd-syn",
    count: int | None = None,
    *,
    seed: int = 0,
    size: Size = SEGMENT_SIZE,
    test_share: float | None = None,
    margin: int = DEFAULT_MARGIN,
    wipes: Wipes | None = None,
) -> Segments:
    """Plan `count` segments, divided equally among the preset's classes, or else the preset's own numbers.

    `source` is what `load_source` gives. Windows lie `margin` frames from its transitions and ignore ranges.
    """
    counts = _class_counts(preset, count)
    check_seed(seed)
    wipes = wipes or Wipes()
    allowed_mattes = split_mattes(load_mattes(wipes.mattes), wipes.hold_out)
    source = replace(source, videos=tuple(video for video in source.videos if video.path))
    train_takes, test_takes, test_share = split_takes(source, margin, SEGMENT_FRAMES, test_share)

    test_counts = np.diff(np.rint(counts.cumsum() * test_share).astype(int), prepend=0)
    rows = np.zeros(counts.sum(), SEGMENT)
    train, test = np.split(rows, [len(rows) - test_counts.sum()])
    test["test"] = True
    pools: list[tuple[Take, ...]] = []
    sides = ((train, counts - test_counts, train_takes), (test, test_counts, test_takes))
    for is_test, (side, side_counts, side_takes) in enumerate(sides):
        if not len(side):
            continue
        rng = np.random.default_rng([seed, is_test])
        side["label"] = rng.permutation(np.repeat(np.arange(len(Label)), side_counts))
        side_pools = make_pools(side_takes, len(side), rng)
        _draw_sources(side, side_pools, len(pools), rng)
        pools += [tuple(pool.takes) for pool in side_pools]
        _draw_timing(side, rng)
        _draw_wipes(side, allowed_mattes[is_test], wipes, rng)
    return Segments(rows, source.videos, seed, Size(*size), wipes.mattes, tuple(pools))


def _class_counts(preset: str, count: int | None) -> NDArray[np.int64]:
    if preset not in PRESETS:
        raise UsageError(f"no preset '{preset}': choose from {', '.join(PRESETS)}")
    counts = PRESETS[preset]
    if count is not None:
        if not 1 <= count <= MAX_SEGMENTS:
            raise UsageError(f"the number of segments must be from 1 to {MAX_SEGMENTS:,}, not {count:,}")
        counts = {label: (count + index) // len(counts) for index, label in enumerate(counts)}
    return np.array([counts.get(label, 0) for label in Label])


def _draw_sources(rows: Rows, pools: Sequence[Pool], first_pool: int, rng: Generator) -> None:
    windows = np.array([pool.windows for pool in pools])
    parts = np.split(rows, rng.multinomial(len(rows), windows / windows.sum()).cumsum()[:-1])
    for number, (pool, part) in enumerate(zip(pools, parts, strict=True), first_pool):
        part["pool"] = number
        pool.fill(part, rng)


def _draw_timing(rows: Rows, rng: Generator) -> None:
    label, time = rows["label"], np.arange(SEGMENT_FRAMES, dtype=np.int8)
    cut, wipe, still = label == Label.SHARP, label == Label.WIPE, label == Label.NONE
    length = np.where(cut | still, 0, rng.integers(np.where(wipe, MIN_WIPE_FRAMES, 1), SEGMENT_FRAMES + 1))
    # A cut needs a frame on each side, whereas a blend may fill the segment.
    start = np.where(still, SEGMENT_FRAMES, rng.integers(cut.astype(int), SEGMENT_FRAMES + 1 - length - cut))
    rows["pre_frame"], rows["post_frame"] = start - 1, start + length

    # Sorting a row of ones, N uniform draws and zeros puts the draws in falling order, in their place.
    alpha, pre, post = rows["alpha"], rows["pre_frame"][:, None], rows["post_frame"][:, None]
    alpha[:] = rng.random(alpha.shape, np.float32)
    np.maximum(alpha, np.finfo(np.float32).eps, out=alpha)
    alpha[wipe] = (post[wipe] - time).astype(np.float32) / (post[wipe] - pre[wipe])
    np.copyto(alpha, 1, where=time <= pre)
    np.copyto(alpha, 0, where=time >= post)
    alpha[:, ::-1].sort(axis=1)


def _draw_wipes(rows: Rows, mattes: NDArray[np.intp], wipes: Wipes, rng: Generator) -> None:
    at = np.flatnonzero(rows["label"] == Label.WIPE)
    rows["matte"] = NOTHING
    rows["matte"][at] = rng.permutation(np.resize(rng.permutation(mattes), len(at)))  # each equally often
    drawn_softness = np.maximum(0, rng.uniform(-_SOFTEST_DRAWN_EDGE, _SOFTEST_DRAWN_EDGE, len(at)))
    rows["softness"][at] = drawn_softness if wipes.softness is None else wipes.softness
    rows["border"][at] = wipes.border
    rows["reverse"][at] = rng.random(len(at)) < {"forward": 0, "both": 0.5, "reverse": 1}[wipes.direction]

"""A whole video through the reader, as tiny frames."""

from typing import NamedTuple

import numpy as np

from sbdkit.video import Size, Timeline, VideoReader

TINY = Size(48, 32)


class Decoded(NamedTuple):
    pixels: np.ndarray
    timeline: Timeline
    warnings: list[str]


def decode(source, size=TINY, rate=None, threads=2, **options):
    with VideoReader(source, rate=rate, threads=threads) as reader:
        pixels = np.concatenate([batch.pixels for batch in reader.batches(size, **options)])
        return Decoded(pixels, reader.timeline(), reader.warnings())


def assert_same(one, other):
    assert one.timeline.ticks.tolist() == other.timeline.ticks.tolist()
    assert one.warnings == other.warnings
    assert np.array_equal(one.pixels, other.pixels)

"""The constants of the Lu-style detector. The defaults are where tuning starts."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from sbdkit.core.checking import STRICT


@dataclass(frozen=True, config=STRICT)
class HistogramSettings:
    piece_mean: float = 0.25  # a piece is kept above this share of its neighbours' mean distance...
    piece_deviation: float = 0.0  # ...plus this many of their deviations
    half_ratio: PositiveFloat = (
        3.0  # a half that changes this many times as much as the other holds the transition
    )
    dimensions: PositiveInt = 10  # kept by the SVD
    cut_ends: PositiveFloat = 0.05  # the least cosine distance across a cut candidate: 1 − G
    cut_share: PositiveFloat = 0.52  # the share of that distance which one pair of frames must make up: 1 − p
    cut_peak: PositiveFloat = 3.0  # that pair's distance over the mean of the other pairs'
    gradual_ends: PositiveFloat = 0.3  # the least cosine distance across a gradual candidate
    gradual_margin: Annotated[int, Field(ge=0, le=50)] = 5  # frames added to each side of it
    gradual_off_centre: PositiveFloat = 0.25  # how far from the middle the point of the V may lie
    gradual_roughness: PositiveFloat = 0.1  # how much of the V may run the wrong way
    join_gap: Annotated[int, Field(ge=0, le=50)] = 4  # detections this close are one transition

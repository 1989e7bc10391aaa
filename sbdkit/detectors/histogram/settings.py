"""The constants of the Lu-style detector. The defaults are where tuning starts."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class HistogramSettings:
    piece_mean: float = 0.25  # a piece is kept above this share of its neighbours' mean distance...
    piece_deviation: float = 0.0  # ...plus this many of their deviations
    half_ratio: float = 3.0  # a half that changes this many times as much as the other holds the transition
    dimensions: int = 10  # kept by the SVD
    cut_ends: float = 0.05  # the least cosine distance across a cut candidate: 1 − G
    cut_share: float = 0.52  # the share of that distance which one pair of frames must make up: 1 − p
    cut_peak: float = 3.0  # that pair's distance over the mean of the other pairs'
    gradual_ends: float = 0.3  # the least cosine distance across a gradual candidate
    gradual_margin: int = 5  # frames added to each side of it
    gradual_off_centre: float = 0.25  # how far from the middle the point of the V may lie
    gradual_roughness: float = 0.1  # how much of the V may run the wrong way
    join_gap: int = 4  # detections this close are one transition, as the halves of a fade are

"""Labelled windows of 16 frames: the paper's segments, and windows cut from longer sequences."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sbdkit.core.errors import SbdkitError
from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.deepsbd.settings import WINDOW_FRAMES
from sbdkit.synth.segments.dataset import SegmentDataset
from sbdkit.synth.segments.rows import Label
from sbdkit.training.sequences import Sequences

UNCLEAR = -1
_SEQUENCE_FRAMES = 64
_FRAMES_A_WINDOW = 3  # rendered anew for each window drawn: neighbouring windows share most of theirs
_STOCK_STEPS = 64
_MIN_SHOWN = 6  # frames of a gradual that a window must hold, unless it holds them all
_VISIBLE_LEVELS = 1.5

Windows = list[tuple[Tensor, int]]


def label_windows(frames: Tensor, transitions: Sequence[Transition], classes: int) -> NDArray[np.int64]:
    """The label of the window that starts at each frame.

    It is UNCLEAR for one that touches an ignore range, mixes classes, or shows too little of a transition.
    """
    labels = np.zeros(len(frames) - WINDOW_FRAMES + 1, np.int64)
    starts = np.arange(len(labels))
    pictures = frames[:, ::4, ::4].flatten(1).float().cpu().numpy()
    for row in transitions:
        first = np.maximum(row.pre_frame, starts)
        last = np.minimum(row.post_frame, starts + WINDOW_FRAMES - 1)
        if row.kind is Kind.IGNORE:
            labels[first <= last] = UNCLEAR
            continue
        at = np.flatnonzero(first < last)
        label = Label.SHARP if row.length == 0 else Label.GRADUAL
        if row.kind is Kind.WIPE and classes > Label.WIPE:
            label = Label.WIPE
        shown = (last - first)[at] >= min(row.length + 1, max(_MIN_SHOWN, min(row.length // 2, 12)))
        visible = np.abs(pictures[first[at]] - pictures[last[at]]).mean(axis=1) >= _VISIBLE_LEVELS
        labels[at] = np.where(shown & visible & np.isin(labels[at], (Label.NONE, label)), label, UNCLEAR)
    return labels


class _Labelled(NamedTuple):
    frames: Tensor
    labels: NDArray[np.int64]


class SequenceWindows:
    """Draws from a rolling stock of sequences, since rendering a window costs more than learning from it.

    The stock at a step depends on that step and the seed alone, so a resumed training sees the same.
    """

    def __init__(
        self, sequences: Sequences, class_shares: Sequence[float], batch: int, seed: Sequence[int]
    ) -> None:
        self._sequences = sequences
        self._class_shares = np.array(class_shares)
        self._sequences_a_step = batch * _FRAMES_A_WINDOW / _SEQUENCE_FRAMES
        self._stock_size = int(np.ceil(_STOCK_STEPS * self._sequences_a_step))
        self._seed = seed
        self._sequence = lru_cache(2 * self._stock_size)(self._render)

    def _render(self, number: int) -> _Labelled:
        plans = self._sequences.plan(1, _SEQUENCE_FRAMES, [*self._seed, number])
        frames = self._sequences.render(plans)[0]
        return _Labelled(frames, label_windows(frames, plans[0][1].transitions, len(self._class_shares)))

    def draw(self, count: int, step: int, rng: np.random.Generator) -> Windows:
        oldest = int(step * self._sequences_a_step)
        stock = [self._sequence(oldest + place) for place in range(self._stock_size)]
        labels = np.stack([each.labels for each in stock])
        clear = np.argwhere(labels != UNCLEAR)
        if not len(clear):
            raise SbdkitError(
                f"the training data has hardly any {WINDOW_FRAMES} frames in a row with clear labels"
            )
        clear_labels = labels[labels != UNCLEAR]
        probabilities = self._class_shares[clear_labels] / np.bincount(clear_labels)[clear_labels]
        return [
            (stock[place].frames[start : start + WINDOW_FRAMES], int(labels[place, start]))
            for place, start in clear[rng.choice(len(clear), count, p=probabilities / probabilities.sum())]
        ]


class SegmentWindows:
    """Draws from a fixed plan of the paper's segments."""

    def __init__(self, segments: SegmentDataset) -> None:
        self._segments = segments

    def draw(self, count: int, step: int, rng: np.random.Generator) -> Windows:
        return [self._segments[index] for index in rng.integers(len(self._segments), size=count)]


def vary(window: Tensor, rng: np.random.Generator) -> Tensor:
    """Mirror, turn, reverse and recolour at random. None of them changes a label."""
    axes = np.flatnonzero(rng.random(4) < 0.5).tolist()
    return torch.flip(window.transpose(1, 2) if rng.random() < 0.25 else window, axes)

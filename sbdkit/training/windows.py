"""Labelled windows of 16 frames: the paper's segments, and windows cut from longer sequences."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sbdkit.core.errors import SbdkitError
from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.deepsbd.settings import WINDOW_FRAMES
from sbdkit.synth.edits import Edit
from sbdkit.synth.segments.dataset import SegmentDataset
from sbdkit.synth.segments.rows import Label
from sbdkit.training.feed import Batch, chosen_by_chance, some_changed
from sbdkit.training.sequences import Sequences

UNCLEAR = -1
_SEQUENCE_FRAMES = 48
_TRIES_A_WINDOW = 8  # sequences planned in search of the wanted classes, before any will do
_MAX_TRIES = 1000
_MIN_SHOWN = 6  # frames of a gradual that a window must hold, unless it holds them all
_VISIBLE_LEVELS = 1.5

Windows = list[tuple[Tensor, int]]


def label_windows(frames: int, transitions: Sequence[Transition], classes: int) -> NDArray[np.int64]:
    """The label of the window that starts at each frame.

    It is UNCLEAR for one that touches an ignore range, mixes classes, or shows too little of a transition.
    """
    labels = np.zeros(frames - WINDOW_FRAMES + 1, np.int64)
    starts = np.arange(len(labels))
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
        labels[at] = np.where(shown & np.isin(labels[at], (Label.NONE, label)), label, UNCLEAR)
    return labels


def shows_its_transitions(window: Tensor, start: int, transitions: Sequence[Transition]) -> bool:
    """A window in the blank of a fade, for one, does not."""
    ends = np.clip(
        [(row.pre_frame - start, row.post_frame - start) for row in transitions], 0, len(window) - 1
    )
    return all(
        (window[first, ::4, ::4].float() - window[last, ::4, ::4]).abs().mean() >= _VISIBLE_LEVELS
        for first, last in ends.tolist()
        if first < last
    )


class SequenceWindows:
    """Plans sequences until it has found each class, and renders only the windows that it takes."""

    def __init__(self, sequences: Sequences, class_shares: Sequence[float]) -> None:
        self._sequences = sequences
        self._class_shares = np.array(class_shares) / sum(class_shares)

    def draw(self, count: int, rng: np.random.Generator) -> Windows:
        wanted = rng.multinomial(count, self._class_shares)
        windows: Windows = []
        for tries in range(_MAX_TRIES + count * _TRIES_A_WINDOW):
            if len(windows) >= count:
                return windows[:count]
            if tries == (count + 4) * _TRIES_A_WINDOW:
                wanted[:] = count
            ((source, edit),) = self._sequences.plan(1, _SEQUENCE_FRAMES, [int(rng.integers(1 << 62))])
            labels = label_windows(_SEQUENCE_FRAMES, edit.transitions, len(wanted))
            for label in np.intersect1d(labels, np.flatnonzero(wanted)).tolist():
                start = int(rng.choice(np.flatnonzero(labels == label)))
                (window,) = self._sequences.render([(source, Edit(edit.rows[start:][:WINDOW_FRAMES], []))])
                if shows_its_transitions(window, start, edit.transitions):
                    windows.append((window, label))
                    wanted[label] -= 1
        raise SbdkitError(
            f"the training data has hardly any {WINDOW_FRAMES} frames in a row with clear labels"
        )


class SegmentWindows:
    """Draws from a fixed plan of the paper's segments."""

    def __init__(self, segments: SegmentDataset) -> None:
        self._segments = segments

    def draw(self, count: int, rng: np.random.Generator) -> Windows:
        return [self._segments[index] for index in rng.integers(len(self._segments), size=count)]


def make_batch(
    sources: Sequence[SegmentWindows | SequenceWindows],
    shares: NDArray[np.float64],
    count: int,
    seed: Sequence[int],
    step: int,
) -> Batch:
    rng = np.random.default_rng([*seed, step])
    counts = rng.multinomial(count, shares).tolist()
    drawn = [each for source, some in zip(sources, counts, strict=True) for each in source.draw(some, rng)]
    return Batch(torch.stack([window for window, _ in drawn]), torch.tensor([label for _, label in drawn]))


def vary(batch: Batch) -> Batch:
    """Mirror, turn, reverse and recolour at random. None of them changes a label."""
    windows = some_changed(
        batch.inputs, chosen_by_chance(batch.inputs, 0.25), lambda each: each.transpose(2, 3)
    )
    for axis in range(1, windows.ndim):
        windows = some_changed(windows, chosen_by_chance(windows, 0.5), partial(torch.flip, dims=[axis]))
    return Batch(windows, batch.targets)

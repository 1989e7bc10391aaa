"""What `fast` learns from: batches of sequences with a target for each gap, and cheap variations of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.fast.layout import CENTRE, CUT, GRADUAL, KIND_OUTPUTS, KINDS, OUTPUTS
from sbdkit.synth.targets import frame_weights, ignoring_invisible
from sbdkit.training.feed import Batch, chosen_by_chance, some_changed
from sbdkit.training.sequences import Sequences

_CUT_WEIGHT = 5  # a cut has one gap to learn from, where a gradual has many


@dataclass(frozen=True)
class Origins:
    """For each sequence of a batch: its source's place in the recipe, its clip and frames, and its labels."""

    sources: list[int]
    shown: list[tuple[int, NDArray[np.int32]]]
    labels: list[list[Transition]]


def make_batch(sequences: Sequences, count: int, frames: int, seed: Sequence[int], step: int) -> Batch:
    plans = sequences.plan(count, frames, [*seed, step])
    pixels = sequences.render(plans)
    labels = [
        ignoring_invisible(edit.transitions, each.numpy())
        for (_, edit), each in zip(plans, pixels, strict=True)
    ]
    pictures = [edit.rows["old"]["picture"] for _, edit in plans]
    shown = [(int(each["clip"][0]), each["frame"].copy()) for each in pictures]
    targets = torch.from_numpy(np.stack([make_targets(each, frames) for each in labels]))
    return Batch(pixels, targets, Origins([source for source, _ in plans], shown, labels))


def make_targets(transitions: Sequence[Transition], frames: int) -> NDArray[np.float32]:
    """The targets and their weights, as (2, frames, outputs). Kinds have a loss of their own."""
    targets, weights = both = np.zeros((2, frames, OUTPUTS), np.float32)
    weights[:, [CUT, GRADUAL, CENTRE]] = np.outer(frame_weights(transitions, frames), (_CUT_WEIGHT, 1, 1))
    for row in transitions:
        gaps, count = slice(row.pre_frame, row.post_frame), row.length + 1
        if row.kind is Kind.IGNORE:
            continue
        if count == 1:
            targets[gaps, CUT] = 1
            continue
        targets[gaps, GRADUAL] = 1
        targets[gaps, CENTRE] = np.exp(
            -0.5 * ((np.arange(count) - row.length / 2) / max(1.5, count / 5)) ** 2
        )
        weights[gaps, [GRADUAL, CENTRE]] *= np.clip(6 / count, 1, 2.5)
        if row.kind in KINDS:
            targets[gaps, KIND_OUTPUTS.start + KINDS.index(row.kind)] = 1
    return both


def vary(batch: Batch) -> Batch:
    """Mirror, recolour and reverse at random."""
    frames, targets, _ = batch
    for probability, change in (
        (0.5, lambda pixels: pixels.flip(3)),
        (0.25, lambda pixels: pixels.flip(2)),
        (0.4, lambda pixels: pixels.flip(4)),
        (0.4, lambda pixels: pixels.roll(1, 4)),
        (0.06, lambda pixels: 255 - pixels),
    ):
        frames = some_changed(frames, chosen_by_chance(frames, probability), change)
    backwards = chosen_by_chance(frames, 0.35)
    # A target belongs to the gap after its frame, and the last frame has none.
    return Batch(
        some_changed(frames, backwards, lambda pixels: pixels.flip(1)),
        some_changed(targets, backwards, lambda values: values.flip(2).roll(-1, 2)),
    )

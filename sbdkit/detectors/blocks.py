"""Streaming for the paper's detectors: measure each frame once, then decide a block of frames at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.base import Findings

Measures = NDArray[Any]
"""One record, or one picture, per frame."""

ACCEPTED = 0.5  # the score of a candidate that only just passes its tests
LOWEST_SCORE = 0.05  # weaker candidates are of no use even to a curve
BLOCK_FRAMES = 600  # this and the margin are multiples of every detector's stride
MARGIN_FRAMES = 120


class Block(NamedTuple):
    """Consecutive frames' measures. Those in `own` are to be decided; the rest are context."""

    measures: Measures
    first_frame: int
    own: range


def logistic(log_odds: NDArray[np.floating]) -> NDArray[np.float64]:
    """In double precision, so that very sure candidates can still be ranked."""
    return 0.5 + 0.5 * np.tanh(np.asarray(log_odds, np.float64) / 2)


def split_into_blocks(parts: Iterable[Measures], frames: int, margin: int) -> Iterator[Block]:
    """Blocks start at fixed frames, so that no result depends on how the frames arrived."""
    held: list[Measures] = []
    first = done = seen = 0
    for part in parts:
        held.append(part)
        seen += len(part)
        while seen >= done + frames + margin:
            measures = held[0] if len(held) == 1 else np.concatenate(held)
            stop = done + frames
            yield Block(measures[: stop + margin - first], first, range(done - first, stop - first))
            held = [measures[stop - margin - first :]]
            first, done = stop - margin, stop
    if seen > done:
        yield Block(np.concatenate(held), first, range(done - first, seen - first))


def decide_blocks(
    parts: Iterable[Measures], decide: Callable[[Block], Sequence[Transition]]
) -> Iterator[Findings]:
    """`decide` gives a block's candidates in order, counting frames from the block's first."""
    reached = 0
    for block in split_into_blocks(parts, BLOCK_FRAMES, MARGIN_FRAMES):
        scores = np.zeros(len(block.measures), np.float32)
        candidates = []
        for found in decide(block):
            scores[found.pre_frame : found.post_frame] = found.score
            pre, post = found.pre_frame + block.first_frame, found.post_frame + block.first_frame
            if found.pre_frame in block.own and post > reached:
                candidates.append(found._replace(pre_frame=pre, post_frame=post))
                reached = post
        yield Findings(candidates, scores[block.own.start : block.own.stop])


def settle_overlaps(candidates: Iterable[Transition], gap: int) -> list[Transition]:
    """Put candidates in order and apart, the better first.

    Accepted ones that overlap, or lie within `gap` frames of each other, are one transition unless both are
    cuts. Any other that overlaps a better one is dropped.
    """
    kept: list[Transition] = []
    for new in sorted(candidates, key=lambda found: -(found.score or 0)):
        reach = gap if new.passes(ACCEPTED) else -1
        near = [old for old in kept if frames_apart(old, new) <= (-1 if _both_sharp(old, new) else reach)]
        if not near:
            kept.append(new)
        elif new.passes(ACCEPTED):
            kept = [old for old in kept if old not in near] + [_union([*near, new])]
    return sorted(kept, key=lambda found: found.pre_frame)


def frames_apart(one: Transition, other: Transition) -> int:
    return max(one.pre_frame - other.post_frame, other.pre_frame - one.post_frame)


def _both_sharp(one: Transition, other: Transition) -> bool:
    return one.kind is other.kind is Kind.SHARP


def _union(parts: Sequence[Transition]) -> Transition:
    return Transition(
        max(parts, key=lambda part: part.length).kind,
        min(part.pre_frame for part in parts),
        max(part.post_frame for part in parts),
        max(part.score or 0 for part in parts),
    )

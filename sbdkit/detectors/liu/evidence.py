"""What the verifiers know of a proposal. Intervals are arrays of first and of last frames."""

import numpy as np
from numpy.typing import NDArray

from sbdkit.detectors.blocks import Measures
from sbdkit.detectors.liu.motion import match_blocks

Frames = NDArray[np.intp]
Values = NDArray[np.floating]

SIDE_FRAMES = 5  # how much of each shot is looked at
QUARTERS = np.array([0.25, 0.5, 0.75])
X_MISFIT = 0  # its column in a wipe's evidence


def cut_evidence(measures: Measures, pre: Frames, post: Frames) -> Values:
    """The error's peak against its surroundings, and whether the two sides still differ further out."""
    errors = measures["error"]
    before, after = _errors_outside(measures, pre, post)
    peak = [errors[post], before[:, 0], after[:, 0], before[:, 1], after[:, 1]]
    sides = [before.mean(axis=1), after.mean(axis=1), before.max(axis=1), after.max(axis=1)]
    columns = [*np.log1p([*peak, *sides]), measures["unmatched"][post], measures["motion"][post]]
    columns += _contrast(measures, pre, post) + _likeness(measures, pre, post)
    for first, last in ((pre - 1, post + 1), (pre - 3, post + 3)):
        columns += [np.log1p(compensated_error(measures, first, last)), *_likeness(measures, first, last)]
    columns += _likeness(measures, pre - 1, pre) + _likeness(measures, post, post + 1)
    return np.stack(columns, axis=1)


def gradual_evidence(measures: Measures, pre: Frames, post: Frames) -> Values:
    """How the ends differ, how well the frames between them fit a blend, and how much moves."""
    middle = (pre + post) // 2
    before, after = _errors_outside(measures, pre, post)
    inside = [measures[first + 1 : last + 1] for first, last in zip(pre, post, strict=True)]
    errors = [
        compensated_error(measures, pre, post),
        before.mean(axis=1),
        after.mean(axis=1),
        [part["error"].mean() for part in inside],
        [part["error"].max() for part in inside],
        [part["deviation"].min() for part in inside],
    ]
    columns = [np.log(post - pre), *np.log1p(errors), np.array([part["motion"].mean() for part in inside])]
    columns += _contrast(measures, pre, post) + _likeness(measures, pre, post)
    columns += _likeness(measures, pre - SIDE_FRAMES, pre) + _likeness(measures, post, post + SIDE_FRAMES)
    columns += _likeness(measures, pre - SIDE_FRAMES, post + SIDE_FRAMES)
    columns += [np.log1p(measures["deviation"][middle]), *_blend_fit(measures, pre, post)]
    return np.stack(columns, axis=1)


def wipe_evidence(measures: Measures, pre: Frames, post: Frames) -> Values:
    return np.column_stack([_wipe_misfits(measures, pre, post), gradual_evidence(measures, pre, post)])


def _wipe_misfits(measures: Measures, pre: Frames, post: Frames) -> Values:
    """How far the motion-compensated errors against the first and last frames are from a perfect X."""
    inner = (pre[:, None] + QUARTERS * (post - pre)[:, None]).astype(np.intp).ravel()
    from_first, from_last = (
        compensated_error(measures, end.repeat(len(QUARTERS)), inner).reshape(-1, len(QUARTERS))
        for end in (pre, post)
    )
    rise, fall = compensated_error(measures, pre, post), compensated_error(measures, post, pre)
    misfits = x_misfit(from_first / (rise[:, None] + 1), from_last / (fall[:, None] + 1), np.ones(len(pre)))
    # Drifting pictures make an X too, but the blocks of one end are then found in the other.
    return misfits + 1 / (np.minimum(rise, fall) + 1)


def x_misfit(from_first: Values, from_last: Values, change: Values) -> Values:
    scale = change[:, None] + 1e-3
    squares = (from_first / scale - QUARTERS) ** 2 + (from_last / scale - QUARTERS[::-1]) ** 2
    return np.sqrt(squares.mean(axis=1) / 2)


def compensated_error(measures: Measures, these: Frames, those: Frames) -> Values:
    return match_blocks(_at(measures, "luma", those), _at(measures, "luma", these)).error


def _at(measures: Measures, name: str, frames: Frames) -> Measures:
    return measures[name][np.clip(frames, 0, len(measures) - 1)]


def _errors_outside(measures: Measures, pre: Frames, post: Frames) -> tuple[Values, Values]:
    """Nearest first."""
    out = np.arange(SIDE_FRAMES)
    return _at(measures, "error", pre[:, None] - out), _at(measures, "error", post[:, None] + 1 + out)


def _contrast(measures: Measures, pre: Frames, post: Frames) -> list[Values]:
    return list(np.log1p(np.sort(measures["deviation"][np.stack([pre, post])], axis=0)))


def _centred(measures: Measures, frames: Frames) -> Values:
    luma = _at(measures, "luma", frames)[:, ::2, ::2].astype(np.float32)
    return luma - luma.mean(axis=(1, 2), keepdims=True)


def _product(these: Values, those: Values) -> Values:
    return (these * those).mean(axis=(1, 2))


def _likeness(measures: Measures, these: Frames, those: Frames) -> list[Values]:
    """The distance between the colour histograms, and that between the pictures whatever their exposure."""
    overlap = (_at(measures, "colours", these) * _at(measures, "colours", those)).sum(axis=1)
    one, other = _centred(measures, these), _centred(measures, those)
    correlation = (_product(one, other) + 1) / np.sqrt(
        (_product(one, one) + 1) * (_product(other, other) + 1)
    )
    return [np.sqrt(np.maximum(1 - overlap, 0)), np.sqrt(np.maximum(1 - correlation, 0))]


def _blend_fit(measures: Measures, pre: Frames, post: Frames) -> list[Values]:
    """At each quarter: how far the blend has gone, and what of the frame no blend explains."""
    old = _centred(measures, pre)
    change = _centred(measures, post) - old
    size = _product(change, change) + 1
    columns = []
    for quarter in QUARTERS:
        moved = _centred(measures, np.rint(pre + quarter * (post - pre)).astype(np.intp)) - old
        progress = _product(moved, change) / size
        rest = np.maximum(_product(moved, moved) / size - progress**2, 0)
        columns += [np.clip(progress, -1, 2), np.sqrt(np.minimum(rest, 1))]
    return columns

"""Dividing footage and mattes into a training side and a test side that share nothing."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import SbdkitError, UsageError, warn
from sbdkit.synth.mattes import Matte
from sbdkit.synth.takes import Take, clean_takes

DEFAULT_MARGIN = 10
DEFAULT_TEST_SHARE = 0.2
_MIN_GROUPS = 2
_UNSPLITTABLE = f"separate training and test sets need {2 * _MIN_GROUPS} unrelated videos"


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise UsageError(f"the seed must be from 0 to {2**63 - 1}, not {seed}")


def split_takes(
    source: Dataset, margin: int, min_frames: int, test_share: float | None
) -> tuple[list[Take], list[Take], float]:
    """The takes for training, those for testing, and the share of the output that is for testing.

    The sides do not depend on a seed or on the share, so separate jobs never leak into each other.
    """
    if test_share is not None and not 0 <= test_share <= 1:
        raise UsageError(f"the test share must be from 0 to 1, not {test_share}")
    if margin < 0:
        raise UsageError(f"the margin must be 0 frames or more, not {margin}")
    train = test = takes = clean_takes(source.videos, margin, min_frames)
    too_little = f"{source.name}: too little footage"
    clean = f"{min_frames} frames, {margin} clear of any transition"
    if len(takes) < 2:
        raise SbdkitError(f"{too_little}: a transition needs 2 stretches of {clean}; found {len(takes)}")
    if held_out := _test_groups(source.videos, takes):
        train = [take for take in takes if take.group not in held_out]
        test = [take for take in takes if take.group in held_out]
        if not train and test_share != 1:
            if test_share is not None:
                raise SbdkitError(
                    f"{source.name} has no training split, and test videos are never trained on"
                )
            warn(f"{source.name} has no training split, so everything is marked for testing")
            test_share = 1
    elif test_share is None:
        warn(f"{source.name}: {_UNSPLITTABLE}, so everything is marked for training")
        test_share = 0
    elif 0 < test_share < 1:
        raise SbdkitError(f"{too_little}: {_UNSPLITTABLE}; add some, or use --test-share 0")
    test_share = DEFAULT_TEST_SHARE if test_share is None else test_share
    if test_share < 1 and len(train) < 2:
        raise SbdkitError(f"{too_little}: its training split needs 2 stretches of {clean}; found 1")
    if test_share > 0 and len({take.clip for take in test}) < 2:
        raise SbdkitError(
            f"{too_little}: testing needs 2 videos with {clean}; add one, or use --test-share 0"
        )
    return train, test, test_share


def side_takes(source: Dataset, split: str, margin: int, min_frames: int) -> list[Take]:
    """The takes of one side. Footage that is too little to divide is all for training."""
    if split not in ("train", "test"):
        raise UsageError(f"no split '{split}': choose train or test")
    takes = clean_takes(source.videos, margin, min_frames)
    if split == "test" and takes and not _test_groups(source.videos, takes):
        raise SbdkitError(f"{source.name}: too little footage: {_UNSPLITTABLE}")
    train, test, _ = split_takes(source, margin, min_frames, float(split == "test"))
    return test if split == "test" else train


def _test_groups(videos: Sequence[Video], takes: Sequence[Take]) -> set[str]:
    """The groups that the source keeps out of training, or else a fifth of them, chosen by name."""
    groups = {take.group for take in takes}
    kept_out = groups & {video.group or video.id for video in videos if video.is_held_out}
    if kept_out:
        return kept_out
    if len(groups) < 2 * _MIN_GROUPS:
        return set()
    shuffled = sorted(groups, key=lambda group: hashlib.sha256(group.encode(errors="replace")).digest())
    return set(shuffled[: max(_MIN_GROUPS, round(DEFAULT_TEST_SHARE * len(groups)))])


def split_mattes(mattes: Sequence[Matte], hold_out: Sequence[str]) -> tuple[NDArray[np.intp], ...]:
    """The numbers of the mattes for training, and for testing."""
    families = dict.fromkeys(matte.family for matte in mattes)
    if unknown := [name for name in hold_out if name not in families]:
        raise UsageError(f"no matte family '{unknown[0]}': choose from {', '.join(families)}")
    held = np.array([matte.family in hold_out for matte in mattes])
    if held.all():
        raise UsageError("every matte family is held out, which leaves none for training")
    return np.flatnonzero(~held), np.flatnonzero(held if held.any() else ~held)

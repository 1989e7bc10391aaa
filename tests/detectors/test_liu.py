import numpy as np
import pytest
from sklearn.svm import SVC

from sbdkit.core.transitions import Kind
from sbdkit.detectors.liu.detector import propose
from sbdkit.detectors.liu.evidence import X_MISFIT
from sbdkit.detectors.liu.motion import FRAME_SIZE, match_blocks, measure_frames
from sbdkit.detectors.liu.settings import LiuSettings
from sbdkit.detectors.liu.verifier import Verifier
from sbdkit.video import FrameBatch
from tests.support.filmed import joined


def noise(seed):
    return np.random.default_rng(seed).integers(256, size=(3, *FRAME_SIZE[::-1]), dtype=np.uint8)


@pytest.mark.parametrize(("down", "right"), [(0, 0), (0, 5), (-3, 0), (3, -4)])
def test_block_matching_undoes_a_shift(down, right):
    frames = noise(0)
    frames[:, :8] = frames[:, -8:] = frames[:, :, :8] = frames[:, :, -8:] = 0
    match = match_blocks(frames, np.roll(frames, (down, right), axis=(1, 2)))
    assert list(match.error) == [0, 0, 0]
    assert all(match.motion >= np.hypot(down, right) / 2)  # the black half of the blocks may stay still
    assert all(match.motion <= np.hypot(down, right))


def test_unrelated_frames_match_nowhere():
    assert list(match_blocks(noise(0), noise(1)).unmatched) == [1, 1, 1]


def proposed(kind, pixels):
    (measures,) = measure_frames([FrameBatch(pixels, np.arange(len(pixels)), np.zeros(len(pixels)))])
    (found,) = propose(measures, LiuSettings(), [kind])
    return found


@pytest.mark.parametrize("kind", [Kind.FADE, Kind.DISSOLVE, Kind.WIPE])
def test_each_detector_proposes_its_own_kind_where_it_is(kind):
    found = proposed(kind, joined(kind, 20, 36, 60, FRAME_SIZE))
    assert any((abs(found.pre - 20) <= 2) & (abs(found.post - 36) <= 2))


def test_a_wipe_fits_an_x_better_than_a_cut_does():
    wipe = proposed(Kind.WIPE, joined("wipe", 20, 36, 60, FRAME_SIZE))
    cut = proposed(Kind.WIPE, joined("wipe", 27, 31, 60, FRAME_SIZE)[[*range(28), 29, *range(31, 60)]])
    assert wipe.evidence[:, X_MISFIT].min() < cut.evidence[:, X_MISFIT].min()


def test_a_verifier_decides_as_scikit_learn_does():
    points, scale = np.random.default_rng(0).normal(size=(40, 3)), np.array([0.5, 1, 2])
    svm = SVC(gamma=1.0).fit(points * scale, points[:, 0] > 0)
    verifier = Verifier(scale, svm.support_vectors_, svm.dual_coef_[0], svm.intercept_)
    assert verifier.decide(points) == pytest.approx(svm.decision_function(points * scale))

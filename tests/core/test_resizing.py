import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sbdkit.core.resizing import enlarge


@given(st.integers(4, 96), st.integers(4, 64), st.integers(0, 50), st.integers(0, 50))
def test_enlarging_equals_opencvs(width, height, wider, higher):
    picture = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    size = width + wider, height + higher
    assert np.array_equal(enlarge(picture, *size), cv2.resize(picture, size))

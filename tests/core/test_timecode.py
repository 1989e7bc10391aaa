from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import opentime

from sbdkit.core.timecode import NTSC, Timecode
from sbdkit.video import VideoReader

MODES = [(24 * NTSC, False), (25, False), (30 * NTSC, False), (30 * NTSC, True), (60 * NTSC, True)]


@given(st.sampled_from(MODES), st.integers(0, 2_000_000) | st.integers(1790, 3610))
def test_labels_are_opentimelineios_and_read_back(mode, count):
    rate, drop_frame = mode
    timecode = Timecode(Fraction(rate), 0, drop_frame)
    counted_at = float(rate if drop_frame else timecode.base)
    expected = opentime.RationalTime(count, counted_at).to_timecode(counted_at, drop_frame)
    assert timecode.label(count) == expected
    assert timecode.count(expected) == count


@pytest.mark.parametrize(
    ("first", "rate", "frames", "later"),
    [
        (None, 25, 50, "00:00:02:00"),
        ("01:00:00:100", 120, 50, "01:00:01:30"),
        ("01:00:00:10", 15, 50, "01:00:04:00"),
        ("00:00:59;29", 30 * NTSC, 1, "00:01:00;02"),
        ("23:59:59;29", 30 * NTSC, 2, "00:00:00;01"),
    ],
)
def test_counting_on_from_a_sources_timecode(first, rate, frames, later):
    assert Timecode.of(first, Fraction(rate)).at(frames / Fraction(rate)) == later


@pytest.mark.parametrize(
    ("first", "rate", "edited"),
    [
        ("01:00:00:100", 120, "01:00:00:50"),
        ("01:00:00:10", 15, "01:00:00:20"),
        ("01:01:00;08", 120 * NTSC, "01:01:00;04"),
        ("10:00:00:00", Fraction(25, 2), "10:00:00:00"),
    ],
)
def test_an_editing_rate_keeps_the_moment(first, rate, edited):
    assert Timecode.of(first, Fraction(rate)).for_editing().at(Fraction(0)) == edited


@pytest.mark.parametrize(
    ("label", "rate"), [("00:00:00:25", 25), ("00:00:00;00", 25), ("00:01:00;01", 30), ("noon", 25)]
)
def test_impossible_labels_are_refused(label, rate):
    with pytest.raises(ValueError, match=r"frames a second|HH:MM:SS:FF"):
        Timecode.of(label, Fraction(rate))


def test_timecode_in_a_gop_header_is_read(ffmpeg):
    ffmpeg(
        "-f lavfi -i testsrc2=s=64x48:r=30000/1001:d=0.2 -c:v mpeg2video -gop_timecode '01:00:00;00' a.mpg"
    )
    with VideoReader("a.mpg") as reader:
        assert reader.timecode == "01:00:00;00"

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import opentime

import sbdkit
from sbdkit.core.shots import ShotRules
from sbdkit.core.timecode import NTSC, Timecode
from sbdkit.video import VideoReader
from tests.support.detections import detection_of
from tests.support.grey_videos import JumpDetector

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


@pytest.mark.parametrize(
    ("name", "first", "start", "end"),
    [
        ("a.mkv", "00:00:59;25", "00:00:59;27", "00:01:00:09"),
        ("a.mov", "23:59:59:25", "23:59:59:27", "00:00:00:07"),
        ("a.mp4", None, "00:00:00:02", "00:00:00:12"),
    ],
)
def test_a_range_may_be_in_the_sources_timecode(ffmpeg, name, first, start, end):
    ffmpeg(f"-f lavfi -i color=s=64x48:r=30000/1001:d=1 {f'-timecode {first}' if first else ''} {name}")
    found = sbdkit.detect(name, JumpDetector(), start=start, end=end)
    assert (found.frame_range, found.reached_end) == (range(2, 12), False)
    if first:
        with pytest.raises(sbdkit.InputError, match=f"{name}: .* before the video's first frame, {first}"):
            sbdkit.detect(name, JumpDetector(), end=first.replace("25", "24"))


def test_a_length_may_be_a_timecode():
    found = detection_of([(29, 30), (58, 59)], rules=ShotRules(False, "00:00:01:05", "00:00:02:10"))
    sbdkit.write_outputs(found, "a.json")
    for each in (found, *sbdkit.load_detections("a.json")):
        assert [shot.frames for shot in each.shots] == [30, 60, 60]
    with pytest.raises(sbdkit.UsageError, match="00:00:01:25 cannot be used: no frame has it at 25"):
        detection_of([], rules=ShotRules(min_length="00:00:01:25"))

"""Times, ranges, crops, orientation and single frames."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit.core.errors import InputError, UsageError
from sbdkit.video import Crop, Size, VideoReader, frames_at, read_frames
from sbdkit.video.timeline import Clock
from tests.support.decoding import TINY, decode


def clocked(stamps):
    clock = Clock(Fraction(1, 100), Fraction(10))
    for stamp in stamps:
        clock.add(stamp, None)
    return clock.timeline(None)


@pytest.mark.parametrize(
    ("stamps", "ticks"),
    [
        ([500, 510, 540], [0, 10, 40, 50]),
        ([None, None], [0, 10, 20]),
        ([None, 70, None, 95], [0, 10, 20, 35, 45]),
        ([50, 60, 0, 15], [0, 10, 20, 35, 45]),
        ([0, 10, 10, 30], [0, 10, 20, 30, 40]),
        ([7, 7, 7], [0, 10, 20, 30]),
    ],
)
def test_clock(stamps, ticks):
    assert clocked(stamps).ticks.tolist() == ticks


@given(st.lists(st.none() | st.integers(-50, 50), min_size=1))
def test_time_always_rises_and_finds_its_frame(stamps):
    timeline = clocked(stamps)
    assert (np.diff(timeline.ticks) > 0).all()
    assert [timeline.frame_at(timeline.time(index)) for index in range(len(stamps))] == [*range(len(stamps))]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("start", "end", "frames"),
    [
        (1, 2, range(25, 50)),
        ("0:04.01", None, range(101, 150)),
        ("99f", "101f", range(99, 101)),
        (0, 99, range(150)),
    ],
)
def test_range_keeps_the_whole_videos_numbers(base, exact, start, end, frames):
    with VideoReader(base) as reader:
        batches = list(reader.batches(TINY, 16, start=start, end=end, exact=exact))
        assert reader.timeline().end == Fraction(frames.stop, 25)
    assert np.concatenate([batch.indices for batch in batches]).tolist() == list(frames)
    assert batches[0].seconds[0] == pytest.approx(frames.start / 25)
    whole = decode(base, exact=exact).pixels
    assert np.array_equal(np.concatenate([batch.pixels for batch in batches]), whole[frames])


def test_end_before_start(base):
    with pytest.raises(UsageError, match="must come after"):
        decode(base, start=2, end=1)


def test_single_frames(base):
    whole = decode(base).pixels
    assert np.array_equal(frames_at(base, [120, 3, 120], TINY), whole[[120, 3, 120]])
    assert np.array_equal(read_frames(base, TINY, 140, 50), whole[140:])
    assert np.array_equal(read_frames(base, TINY, 7), whole[7:])
    assert frames_at(base, [], TINY).shape == read_frames(base, TINY, 150).shape == (0, 32, 48, 3)
    with pytest.raises(InputError, match="no frame 150"):
        frames_at(base, [150], TINY)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_and_crops_are_upright(base, three_shots, turns, mirrored):
    with av.open(base) as source, av.open("turned.mp4", "w") as output:
        stream = output.add_stream("libx264", 25, width=320, height=192)
        stream.set_display_rotation(90 * turns, hflip=mirrored)
        output.mux([*stream.encode(next(source.decode())), *stream.encode()])
    upright = np.rot90(three_shots[:1], turns, (1, 2))[:, :, :: -1 if mirrored else 1]
    for crop, wanted in [(None, upright), (Crop(10, 30, 100, 120), upright[:, 30:150, 10:110])]:
        found = decode("turned.mp4", crop=crop).pixels
        assert np.abs(found.astype(int) - decode(wanted).pixels).mean() < 8


@pytest.mark.parametrize(
    "arguments",
    [
        "-c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 0 a.avi",
        "-c:v rawvideo -pix_fmt yuyv422 a.nut",
        "-c:v ffv1 -pix_fmt yuv422p10le a.mkv",
        "-c:v png -pix_fmt gray16be a.mov",
        "-c:v png -pix_fmt pal8 a.mov",
    ],
)
def test_crop_of_any_pixel_format(ffmpeg, arguments):
    path = ffmpeg(f"-i BASE -frames:v 1 {arguments}")
    wanted = decode(read_frames(path, Size(320, 192))[:, 20:180, 100:300]).pixels
    assert np.abs(decode(path, crop=Crop(100, 20, 200, 160)).pixels.astype(int) - wanted).mean() < 3


def test_nothing_outside_a_crop_shows():
    frames = np.full((1, 41, 61, 3), 255, np.uint8)
    frames[:, 5:30, 7:40] = 0
    assert decode(frames, crop=Crop(7, 5, 33, 25)).pixels.max() == 0
    with pytest.raises(InputError, match="does not fit in 61x41"):
        decode(frames, crop=Crop(7, 5, 55, 25))
    with pytest.raises(UsageError, match="a crop needs"):
        decode(frames, crop=Crop(-1, 5, 10, 10))

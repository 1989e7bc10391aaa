"""Every kind of sound file gives the same frames, at the same times, with shortcuts and without."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from sbdkit.video import Size, VideoReader, frames_at
from tests.support.decoding import TINY, assert_same, decode

X264 = "-i BASE -x264-params scenecut=0:"
X265 = "-i BASE -c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=52:scenecut=0"
SOUND = "-f lavfi -i sine=d=9 -i BASE -c:v copy -c:a mp2"

# Each holds the base video's 150 frames at 25 a second.
SAME_AS_BASE = {
    "late start": "-i BASE -c copy -output_ts_offset 10 a.ts",
    "clock wraps around": "-i BASE -c copy -output_ts_offset 95440 a.ts",
    "no timestamps": "-i BASE -c copy a.h264",
    "no duration": "-i BASE -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 60 -live 1 a.webm",
    "fragments": "-i BASE -c copy -movflags frag_keyframe+empty_moov a.mp4",
    "flash video": "-i BASE -c copy a.flv",
    "B-frames in AVI": "-i BASE a.avi",
    "MPEG-4 with B-frames": "-i BASE -c:v mpeg4 -q:v 3 -bf 2 a.avi",
    "open GOP": f"{X264}open-gop=1:keyint=55:b-adapt=0 a.mp4",
    "intra refresh": f"{X264}intra-refresh=1:keyint=50 a.mkv",
    "HDR10": f"{X265} -pix_fmt yuv420p10le -color_primaries 9 -color_trc 16 -colorspace 9 a.mp4",
    "AV1": "-i BASE -c:v libaom-av1 -usage realtime -cpu-used 8 -g 60 a.mp4",
    "VP8": "-i BASE -c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M -g 60 a.webm",
    "MPEG-1": "-i BASE -c:v mpeg1video -q:v 3 -bf 2 a.mpg",
    "interlaced MPEG-2": "-i BASE -s 416x256 -c:v mpeg2video -q:v 3 -bf 2 -flags +ilme+ildct a.ts",
    "Windows Media": "-i BASE -c:v wmv2 -q:v 3 a.wmv",
    "full range": "-i BASE -c:v mjpeg -q:v 4 a.mov",
    "RGB": "-i BASE -s 96x64 -c:v rawvideo -pix_fmt bgr24 a.avi",
    "palette": "-i BASE -s 96x64 -c:v gif a.gif",
    "12 bits": "-i BASE -s 64x48 -c:v rawvideo -pix_fmt yuva444p12le a.nut",
    "log transfer": "-i BASE -c copy -bsf:v h264_metadata=transfer_characteristics=9 a.mp4",
    "reserved colours": "-i BASE -c copy -bsf:v h264_metadata=colour_primaries=3:matrix_coefficients=3 a.mp4",
    "odd size": "-i BASE -s 333x217 -pix_fmt yuv444p a.mp4",
    "third stream, shorter than the sound": f"{SOUND} -map 0 -map 0 -map 1 a.mkv",
    "smaller stream first": "-f lavfi -i color=s=32x32:d=1 -i BASE -map 0 -map 1 -c:1 copy a.ts",
    "Latin-1 tag": "-i BASE -c copy -metadata title=caf\udce9 a.mkv",
}


def assert_shows(path, frames, seconds):
    pixels, timeline, warnings = exact = decode(path, exact=True)
    assert [timeline.time(index) for index in range(len(timeline))] == seconds
    assert np.abs(pixels.astype(int) - frames).mean(axis=(1, 2, 3)).max() < 14
    assert warnings == []
    assert_same(decode(path), exact)
    some = [3, len(pixels) // 2 + 2, len(pixels) - 2]
    assert np.array_equal(frames_at(path, some, TINY), pixels[some])


def at_25(numbers):
    return [Fraction(number, 25) for number in numbers]


@pytest.fixture(scope="module")
def small(three_shots):
    return decode(three_shots).pixels


@pytest.mark.parametrize("arguments", SAME_AS_BASE.values(), ids=SAME_AS_BASE)
def test_same_as_base(ffmpeg, small, arguments):
    assert_shows(ffmpeg(arguments), small, at_25(range(150)))


@pytest.mark.parametrize(
    "name", ["видео 映画 100%d 'a'.mp4", "concat:a|b.mp4", "-i.mp4", "no suffix", "a.jpg.avi"]
)
def test_any_name(base, name):
    Path(name).write_bytes(base.read_bytes())
    assert len(decode(name).timeline) == 150


def test_variable_rate(ffmpeg, small):
    kept = [*range(0, 50, 5), *range(50, 150)]
    path = ffmpeg("-i BASE -vf select='gte(n\\,50)+not(mod(n\\,5))' -fps_mode vfr a.mp4")
    assert_shows(path, small[kept], at_25(kept))


def test_edit_list_hides_frames(ffmpeg, small):
    assert_shows(ffmpeg("-ss 1 -i BASE -c copy a.mp4"), small[25:], at_25(range(125)))


def test_time_goes_on_where_timestamps_restart(ffmpeg, small):
    part = ffmpeg("-i BASE -frames:v 100 -c copy part.ts").read_bytes()
    Path("a.ts").write_bytes(part + part)
    assert_shows("a.ts", np.concatenate([small[:100]] * 2), at_25(range(200)))


def test_size_changes(ffmpeg, small):
    first = ffmpeg("-i BASE -frames:v 75 -bf 0 first.h264").read_bytes()
    second = ffmpeg("-ss 3 -i BASE -s 160x90 -bf 0 second.h264").read_bytes()
    Path("both.h264").write_bytes(first + second)
    assert_shows(ffmpeg("-r 25 -i both.h264 -c copy a.mkv"), small, at_25(range(150)))


def test_stamps_in_decoding_order_are_sorted(ffmpeg, small):
    assert_shows(ffmpeg("-i BASE -c copy -bsf:v setts=ts=N*512 a.mov"), small, at_25(range(150)))


def test_raw_stream_has_its_own_rate_unless_one_is_given(ffmpeg):
    path = ffmpeg("-r 30000/1001 -i BASE -frames:v 31 a.h264")
    assert decode(path).timeline.time(30) == Fraction(1001, 1000)
    assert decode(path, rate=10).timeline.time(30) == 3


def test_offset_counts_from_the_container_start(ffmpeg):
    late = decode(ffmpeg("-i BASE -c copy -output_ts_offset 10 -muxdelay 0 a.ts")).timeline
    assert (late.offset, late.first_timestamp) == (0, 10)
    after_sound = ffmpeg("-itsoffset 0.5 -i BASE -f lavfi -i sine=d=2 -c:v copy -c:a pcm_s16le a.mkv")
    assert decode(after_sound).timeline.offset == Fraction(1, 2)


def test_timecode_and_rate(ffmpeg):
    with VideoReader(ffmpeg("-r 30000/1001 -i BASE -frames:v 2 -timecode '01:00:00;00' a.mov")) as reader:
        assert (reader.timecode, reader.rate) == ("01:00:00;00", Fraction(30000, 1001))


def test_anamorphic_size(ffmpeg):
    with VideoReader(ffmpeg("-i BASE -frames:v 1 -vf scale=240:180,setsar=4/3 a.mp4")) as reader:
        assert (reader.size, reader.display_size) == (Size(240, 180), Size(320, 180))


@pytest.mark.parametrize("matrix", [3, 8, 10, 14, 77])
def test_colour_matrix_that_swscale_lacks(ffmpeg, base, matrix):
    path = ffmpeg(f"-i BASE -c copy -bsf:v h264_metadata=matrix_coefficients={matrix} a.mp4")
    assert np.array_equal(decode(path).pixels, decode(base).pixels)

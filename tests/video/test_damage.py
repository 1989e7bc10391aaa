from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from sbdkit.core.errors import InputError, SbdkitWarning
from sbdkit.core.transitions import Transition
from sbdkit.detectors.scanning import detect
from sbdkit.video import VideoReader, frames_at, write_video
from tests.support.decoding import TINY, assert_same, decode


def overwrite(path, start, stop):
    """Put noise in place of these bytes."""
    data = bytearray(path.read_bytes())
    data[start:stop] = np.random.default_rng(0).bytes(stop - start)
    path.write_bytes(data)


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def decode_every_way(path):
    """Neither the way nor the number of threads may change a frame or a warning."""
    plain = decode(path, exact=True)
    assert plain.warnings
    assert_same(decode(path, threads=4), plain)
    some = list(range(len(plain.pixels) - 1, 0, -7))
    assert np.array_equal(frames_at(path, some, TINY), plain.pixels[some])
    return plain


@pytest.mark.parametrize(
    "arguments",
    [
        "-c copy -movflags +faststart a.mp4",
        "-c copy -movflags frag_keyframe+empty_moov a.mp4",
        "-c copy a.mkv",
        "-c copy a.flv",
        "-c:v mpeg4 a.avi",
    ],
)
def test_truncated_file_gives_its_start(ffmpeg, arguments):
    path = ffmpeg(f"-i BASE {arguments}")
    position, size = packet_places(path)[80]
    path.write_bytes(path.read_bytes()[: position + size // 2])
    _, timeline, warnings = decode_every_way(path)
    assert len(timeline) == 80
    assert len(warnings) == 1
    assert warnings[0].startswith(f"{path}: the file ends early")


@pytest.mark.parametrize("broken", [[60, 61, 62], [5], [101], [147], [149]])
def test_lost_frames_do_not_shift_later_times(ffmpeg, broken):
    path = ffmpeg("-i BASE -c copy a.mp4")
    for position, size in [packet_places(path)[number] for number in broken]:
        overwrite(path, position, position + size)
    _, timeline, warnings = decode_every_way(path)
    assert len(timeline) == 150 - len(broken)
    assert {2, 4} <= {timeline.time(index) for index in range(len(timeline))}
    assert f"{len(broken)} of its packets could not be decoded" in warnings[0]


@pytest.mark.parametrize(("keyframes", "repairs"), [("0,2,3.6,4", {87}), ("0,2,4", set())])
def test_keyframe_that_repairs_the_picture_is_no_cut(ffmpeg, keyframes, repairs):
    path = ffmpeg(f"-i BASE -force_key_frames {keyframes} a.mp4")
    for position, size in packet_places(path)[60:63]:
        overwrite(path, position, position + size)
    with VideoReader(path) as reader:
        list(reader.batches(TINY))
    cuts = {Transition("sharp", frame - 1, frame) for frame in range(1, 147)}
    assert {cut.post_frame for cut in cuts.difference(reader.without_repairs(cuts))} == repairs
    with pytest.warns(SbdkitWarning):
        assert [row.post_time for row in detect(path).transitions] == [2, 4]


@pytest.mark.parametrize("broken", [2, 140])
def test_bad_vp9_packet_does_not_jam_a_decoder_with_threads(ffmpeg, broken):
    path = ffmpeg("-i BASE -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 30 a.ivf")
    position, size = packet_places(path)[broken]
    overwrite(path, position + 12, position + 12 + min(size, 30))
    assert len(decode_every_way(path).timeline) >= 120


def test_frames_that_hevc_drops_without_an_error_are_reported(ffmpeg):
    x265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=50:bframes=0"
    path = ffmpeg(f"-i BASE {x265} a.mp4")
    position, _ = packet_places(path)[60]
    data = bytearray(path.read_bytes())
    data[position + 4] = 48 << 1  # a type of NAL unit that decoders ignore
    path.write_bytes(data)
    assert "frames are missing after 2.36 s" in decode_every_way(path).warnings[0]


def test_damage_in_mpeg2(ffmpeg):
    path = ffmpeg("-i BASE -c:v mpeg2video -q:v 3 a.mp4")
    position, size = packet_places(path)[60]
    overwrite(path, position + size // 2, position + size // 2 + 200)
    assert len(decode_every_way(path).timeline) == 150


def test_concealed_errors_are_reported(ffmpeg):
    path = ffmpeg("-i BASE -c copy a.mp4")
    position, size = packet_places(path)[50]
    overwrite(path, position + size // 2, position + size)
    _, timeline, warnings = decode_every_way(path)
    assert len(timeline) == 150
    assert "errors are concealed" in warnings[0]


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_hole_in_the_middle(ffmpeg, name):
    path = ffmpeg(f"-i BASE -c copy {name}")
    places, data = packet_places(path), path.read_bytes()
    start, stop = places[60][0], places[70][0]
    path.write_bytes(data[:start] + (bytes(stop - start) if name == "a.mkv" else b"") + data[stop:])
    _, timeline, warnings = decode_every_way(path)
    assert len(timeline) < 150
    assert timeline.end == 6
    assert "damaged" in warnings[0]


def test_capture_that_starts_between_keyframes(ffmpeg):
    path = ffmpeg("-i BASE -c copy a.ts")
    path.write_bytes(path.read_bytes()[packet_places(path)[20][0] :])
    for exact in (False, True):
        timeline = decode(path, exact=exact).timeline
        assert (len(timeline), timeline.end) == (100, Fraction(4))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "the file is empty"),
        ("a.mp4", b"<html>404</html>", "not a video"),
        ("a.txt", b"Some notes.\n" * 500, "no video stream"),
        ("a.y4m", b"YUV4MPEG2 W16 H16 F25:1 C420\n", "none of its frames can be decoded"),
        ("a.y4m", b"YUV4MPEG2 W20000 H16 F25:1 C420\n", "frames of 20000x16 are past the limit"),
        ("a.y4m", b"YUV4MPEG2 W9000 H9000 F25:1 C420\n", "frames of 9000x9000 are past the limit"),
        ("a.y4m", b"YUV4MPEG2 W15000 H15000 F25:1 C420\n", "past the limit"),
        ("a.pgm", b"P5 15000 15000 255\n" + bytes(999), "past the limit"),
    ],
    ids=range(8),
)
def test_refused_with_name_and_cause(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        VideoReader(name)


def test_missing_file():
    with pytest.raises(InputError, match=r"^a\.mp4: No such file"):
        VideoReader("a.mp4")


def test_cover_art_is_not_video(ffmpeg):
    ffmpeg("-i BASE -frames:v 1 -c:v png cover.png")
    path = ffmpeg(
        "-f lavfi -i sine=d=1 -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic a.m4a"
    )
    with pytest.raises(InputError, match="no video stream"):
        VideoReader(path)


def test_frames_that_grow_past_the_limit(monkeypatch):
    write_video(Path("small.h264"), np.zeros((60, 32, 32, 3), np.uint8))
    write_video(Path("large.h264"), np.zeros((2, 32, 128, 3), np.uint8))
    Path("a.h264").write_bytes(Path("small.h264").read_bytes() + Path("large.h264").read_bytes())
    monkeypatch.setattr("sbdkit.video.container.MAX_SIDE", 100)
    with pytest.raises(InputError, match="frames of 128x32 are past the limit"):
        decode("a.h264")

"""Shortcuts save work and change nothing."""

import platform
import sys
from pathlib import Path

import av
import numpy as np
import pytest

import sbdkit
from sbdkit.bench.stress_videos import stress_videos
from sbdkit.bench.suites.shortcuts import compare
from sbdkit.detectors import load_detector
from sbdkit.video import Size, VideoReader, frames_at, write_video
from sbdkit.video.scaling import Orientation, Scaler, avoid_gathers
from sbdkit.video.shortcuts import gops, parallel
from tests.support.decoding import TINY, assert_same, decode

X264 = "-x264-params scenecut=0:keyint=30"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=30:scenecut=0"
SMALL = "-s 96x64"
CODECS = {
    "h264": f"{X264} a.mp4",
    "h264, open GOP": f"{X264}:open-gop=1:b-adapt=0 a.ts",
    "h264, no timestamps": f"{X264} a.h264",
    "h264, AVI": f"{X264} a.avi",
    "h264, FLV": f"{X264} a.flv",
    "hevc": f"{X265} a.mkv",
    "vp8": "-c:v libvpx -deadline realtime -cpu-used 8 -g 30 a.webm",
    "vp9": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 30 -chroma_sample_location left a.webm",
    "av1": f"{SMALL} -c:v libaom-av1 -usage realtime -cpu-used 8 -g 30 a.mp4",
    "mpeg1video": "-c:v mpeg1video -q:v 2 a.mpg",
    "mpeg2video": "-c:v mpeg2video -q:v 3 -bf 2 a.ts",
    "mpeg4": "-c:v mpeg4 -q:v 3 -bf 2 a.avi",
    "msmpeg4v3": "-c:v msmpeg4 a.avi",
    "wmv2": "-c:v wmv2 a.wmv",
    "flv1": "-c:v flv a.flv",
    "prores": f"{SMALL} -c:v prores -pix_fmt yuva444p10le a.mov",
    "dnxhd": "-s 256x128 -c:v dnxhd -profile:v dnxhr_lb -pix_fmt yuv422p a.mov",
    "mjpeg": "-c:v mjpeg a.avi",
    "jpeg2000": f"{SMALL} -c:v jpeg2000 a.mov",
    "dvvideo": "-frames:v 50 -s 720x576 -c:v dvvideo a.dv",
    "ffv1": f"{SMALL} -c:v ffv1 a.mkv",
    "ffvhuff": f"{SMALL} -c:v ffvhuff a.avi",
    "huffyuv": f"{SMALL} -c:v huffyuv a.avi",
    "utvideo": f"{SMALL} -c:v utvideo a.avi",
    "magicyuv": f"{SMALL} -c:v magicyuv a.avi",
    "speedhq": f"{SMALL} -c:v speedhq a.mov",
    "v210": f"{SMALL} -c:v v210 a.mov",
}


@pytest.fixture
def detours(monkeypatch):
    """The first packet of each stretch that one decoder has had to run through."""
    found, straight = [], parallel.ParallelDecoder._straight_through

    def noting(self, previous, first, *rest):
        found.append(first.first_packet)
        return straight(self, previous, first, *rest)

    monkeypatch.setattr(parallel.ParallelDecoder, "_straight_through", noting)
    return found


def test_every_codec_that_is_split_is_tested():
    assert {name.split(",")[0] for name in CODECS} == gops._SEPARABLE


@pytest.mark.parametrize("arguments", CODECS.values(), ids=CODECS)
def test_sound_file_is_decoded_side_by_side_and_sought(ffmpeg, detours, decoded_frames, arguments):
    path = ffmpeg(f"-i BASE {arguments}")
    exact = decode(path, exact=True)
    assert_same(decode(path, threads=5), exact)
    last = len(exact.pixels) - 1
    with VideoReader(path) as reader:
        reader.read_frame(last, TINY)
        for index in last - 20, 3, last // 2, last:
            decoded_frames.clear()
            assert np.array_equal(reader.frames_at([index], TINY)[0], exact.pixels[index])
            assert 1 <= len(decoded_frames) <= 34
    assert detours == []


def test_seeded_comparison_with_exact(base, tmp_path):
    detector = load_detector("fast")
    videos = stress_videos([base], tmp_path, contents=1, frames=120, damaged_copies=2, seed=1)
    found = {video.path.name: compare(video.path, detector, threads=3) for video in videos}
    assert {name: each for name, each in found.items() if any(each[3:])} == {}
    assert sum(each.has_warnings for each in found.values()) >= 5
    assert sum(each.transitions for each in found.values()) >= 10


def test_the_comparison_notices_a_lossy_decoder(base, monkeypatch):
    configure = gops.configure
    monkeypatch.setattr(gops, "configure", lambda codec, *_: configure(codec, {"skip_loop_filter": "all"}))
    found = compare(base, load_detector("fast"), threads=2)
    assert found.other_frames > 0
    assert found.other_seeks > 0


@pytest.mark.parametrize("name", ["a.h264", "a.mp4", "a.mkv"])
def test_parameter_sets_that_change_once_in_band(ffmpeg, detours, name):
    """Only the quantisers differ, so a decoder with the old set meets no error."""
    common = "-bf 0 -x264-params scenecut=0:keyint=25:stitchable=1"
    first = ffmpeg(f"-i BASE -frames:v 25 {common} first.h264").read_bytes()
    units = ffmpeg(f"-ss 1 -i BASE {common}:cqm=jvt rest.h264").read_bytes().split(b"\0\0\1")
    once = [unit for n, unit in enumerate(units[1:]) if unit[0] & 31 not in (7, 8) or n < 2]
    Path("both.h264").write_bytes(first + b"\0\0\1" + b"\0\0\1".join(once))
    with av.open("both.h264") as source, av.open(name, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(each for each in source.demux() if each.size):
            packet.pts = packet.dts = number * packet.duration
            packet.stream = stream
            output.mux(packet)
    exact = decode(name, exact=True)
    assert (len(exact.pixels), exact.warnings) == (150, [])
    assert_same(decode(name), exact)
    assert np.array_equal(frames_at(name, [140], TINY)[0], exact.pixels[140])
    assert detours == []


def test_side_by_side_resumes_after_damage(ffmpeg, decoded_frames):
    path = ffmpeg(f"-stream_loop 3 -i BASE {X264} a.mp4")
    with av.open(path) as container:
        packet = list(container.demux())[130]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    exact = decode(path, exact=True)
    decoded_frames.clear()
    assert_same(decode(path), exact)
    assert len(exact.pixels) == 599
    assert len(decoded_frames) < 599 + 130
    wanted = [125, 131, 149, 150, 598]
    assert np.array_equal(frames_at(path, wanted, TINY), exact.pixels[wanted])


def test_gops_too_large_to_hold(ffmpeg, monkeypatch, detours):
    path = ffmpeg("-i BASE -x264-params scenecut=0 -force_key_frames 0,0.4,0.8,4,4.4,5 a.mp4")
    monkeypatch.setattr(gops, "_MAX_PACKETS", 60)
    exact = decode(path, exact=True)
    assert_same(decode(path), exact)
    assert detours == [0]
    assert np.array_equal(frames_at(path, [15, 90, 149], TINY), exact.pixels[[15, 90, 149]])


def test_frames_before_the_start_are_not_decoded(ffmpeg, decoded_frames):
    path = ffmpeg(f"-stream_loop 3 -i BASE {X264} a.mp4")
    exact = decode(path, start=22, exact=True)
    decoded_frames.clear()
    assert_same(decode(path, start=22), exact)
    assert len(decoded_frames) < 100


@pytest.mark.parametrize("size", [TINY, Size(96, 64), Size(640, 384)])
def test_any_size_of_frame(base, size):
    assert_same(decode(base, size), decode(base, size, exact=True))


def test_short_black_insert_in_mpeg2(ffmpeg, takes):
    write_video(Path("in.mp4"), [takes[0][0] * np.uint8(not 40 <= index < 43) for index in range(80)])
    path = ffmpeg("-i in.mp4 -s 1280x720 -c:v mpeg2video -q:v 4 -bf 3 a.ts")
    assert np.flatnonzero(decode(path).pixels.mean(axis=(1, 2, 3)) < 3).tolist() == [40, 41, 42]
    found = sbdkit.detect(path, "histogram").transitions
    assert found
    assert found == sbdkit.detect(path, "histogram", exact=True).transitions


def test_lossless_jpeg(ffmpeg):
    path = ffmpeg("-i BASE -frames:v 3 -s 640x360 -c:v ljpeg -pix_fmt yuvj420p a.avi")
    assert_same(decode(path), decode(path, exact=True))


def test_fine_lines_are_averaged_not_sampled():
    frames = np.zeros((7, 1080, 1920, 3), np.uint8)
    for shift, frame in enumerate(frames):
        frame[shift::7] = 255
    write_video(Path("a.mp4"), frames, options={"qp": "0", "preset": "ultrafast"})
    assert np.abs(decode("a.mp4").pixels.astype(int) - 255 / 7).max() < 10


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj422p", "yuv411p", "nv12", "gray", "rgb24"])
def test_scaling_without_gathers_gives_the_same_pixels(layout):
    noise = np.random.default_rng(0).integers(0, 256, (360, 644, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(noise, "rgb24").reformat(format=layout)
    scaled = []
    for avoid in False, True:
        if not avoid_gathers(avoid):
            assert (sys.platform, platform.machine()) != ("linux", "x86_64"), "PyAV has moved its library"
            pytest.skip("FFmpeg's flags cannot be set here")
        scaled.append([Scaler(size, Orientation())(frame) for size in (Size(48, 32), Size(300, 171))])
    assert all(map(np.array_equal, *scaled))


@pytest.mark.parametrize("suffix", ["png", "jpg", "dpx", "tif", "bmp", "tga", "exr"])
def test_images_decoded_once_are_those_opened_one_by_one(ffmpeg, suffix):
    codec = {"jpg": "mjpeg", "tif": "tiff", "tga": "targa"}.get(suffix, suffix)
    ffmpeg(f"-i BASE -frames:v 24 -s 96x64 -c:v {codec} %d.{suffix}")
    ffmpeg(f"-i BASE -frames:v 1 -c:v ppm -f image2 -update 1 3.{suffix}")  # another format and size
    Path(f"4.{suffix}").write_bytes(b"")
    rng = np.random.default_rng(0)
    for number in range(5, 23):
        data = bytearray(Path(f"{number}.{suffix}").read_bytes())
        start = int(rng.integers(40 if number % 4 == 0 else len(data)))
        data[start : start + 20 if number % 3 else None] = rng.bytes(20)
        Path(f"{number}.{suffix}").write_bytes(data)
    for end in None, "3f":
        default, exact = (decode(f"%d.{suffix}", threads=3, exact=exact, end=end) for exact in (False, True))
        assert np.array_equal(default.pixels, exact.pixels)
        assert (default.timeline, default.warnings) == (exact.timeline, exact.warnings)
        assert end or "cannot be read" in exact.warnings[0]

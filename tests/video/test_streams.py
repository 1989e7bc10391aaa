"""The shortcuts that are taken in AV1 and VP9 streams themselves."""

import re
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit.bench.videos import encoded
from sbdkit.video import write_video
from sbdkit.video.streams.av1 import remove_cdef, spare_frames
from sbdkit.video.streams.vp9 import remove_loop_filter
from sbdkit.video.track import Track
from tests.support.decoding import decode

CUTS = [21, 42, 63, 84]


@pytest.fixture(scope="module")
def layered(takes, tmp_path_factory):
    """SVT-AV1's usual structure, with cuts on spare frames and on others."""
    folder = tmp_path_factory.mktemp("av1")
    write_video(folder / "in.mp4", [takes[frame // 21 % 3][frame] for frame in range(100)])
    return encoded(folder / "in.mp4", "AV1", 192, 4, folder)


@pytest.fixture(scope="module")
def packets(layered):
    return packets_of(layered)


def after(remove, packets):
    copies = [memoryview(bytearray(packet)) for packet in packets]
    remove(copies)
    return list(map(bytes, copies))


def packets_of(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def test_spare_frames_are_among_those_that_the_decoder_would_skip(layered, packets):
    with av.open(layered) as container:
        container.streams.video[0].codec_context.skip_frame = "NONREF"
        needed = {round(frame.time * 25) for frame in container.decode()}
    spare = spare_frames(packets)
    assert len(spare) > 40
    assert needed.isdisjoint(spare)


@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.ivf"])
def test_frames_are_exact_or_blended_and_exact_around_cuts(ffmpeg, layered, monkeypatch, name):
    path = ffmpeg(f"-i {layered} -c copy {name}")
    plain = decode(path)
    monkeypatch.setattr("sbdkit.video.shortcuts.LONGEST_UNFILTERED", 0)
    monkeypatch.setattr(Track, "stamp", None)  # no falling back on plain decoding
    quick = decode(path, quick=True, threads=1)
    errors = np.abs(quick.pixels.astype(int) - plain.pixels).mean(axis=(1, 2, 3))
    assert 10 < np.count_nonzero(errors) <= 50
    assert errors.max() < 4
    assert not errors[CUTS].any()
    assert not errors[np.subtract(CUTS, 1)].any()
    assert np.array_equal(quick.timeline.ticks, plain.timeline.ticks)
    assert np.array_equal(decode(path, quick=True, threads=4).pixels, quick.pixels)


AOM, VPX = "-c:v libaom-av1 -usage realtime -cpu-used 8", "-c:v libvpx-vp9 -cpu-used 5"


@pytest.mark.parametrize(
    "encoding",
    [
        AOM,
        f"{AOM} -tiles 2x2 -s 256x256 -pix_fmt yuv420p10le -colorspace bt709",
        f"{AOM} -aom-params enable-qm=1:enable-chroma-deltaq=1:enable-order-hint=0:tune-content=screen",
        VPX,
        f"{VPX} -deadline realtime -error-resilient 1 -pix_fmt yuv444p10le",
    ],
)
def test_ffmpeg_reads_no_change_but_to_filter_strengths(ffmpeg, ffmpeg_binary, encoding):
    def fields(path):
        command = [ffmpeg_binary, "-i", path, "-c", "copy", "-bsf:v", "trace_headers", "-f", "null", "-"]
        return re.findall(
            r"(\S+) +[01]+ = (-?\d+)", subprocess.run(command, capture_output=True, text=True).stderr
        )

    path = ffmpeg(f"-i BASE -frames:v 12 -b:v 100k {encoding} a.ivf")
    packets, content = packets_of(path), path.read_bytes()
    rewritten = after(remove_cdef if "av1" in encoding else remove_loop_filter, packets)
    for old, new in zip(packets, rewritten, strict=True):
        content = content.replace(old, new)
    Path("b.ivf").write_bytes(content)
    changed = [new for old, new in zip(fields(path), fields("b.ivf"), strict=True) if old != new]
    assert len(changed) > 3
    assert all(
        re.match(r"cdef_\w+_strength|loop_filter_level", name) and value == "0" for name, value in changed
    )


def test_every_frame_of_a_vp9_superframe_loses_its_filter(ffmpeg):
    frames = packets_of(ffmpeg(f"-i BASE -frames:v 3 -b:v 30k {VPX} a.ivf"))[1:]
    index = b"\xc9" + b"".join(len(frame).to_bytes(2, "little") for frame in frames) + b"\xc9"
    apart = after(remove_loop_filter, frames)
    assert all(old != new for old, new in zip(frames, apart, strict=True))
    assert after(remove_loop_filter, [b"".join(frames) + index]) == [b"".join(apart) + index]


@pytest.mark.parametrize("encoding", [AOM, f"{VPX} -deadline realtime"])
def test_tiny_frames_hardly_miss_the_filter(ffmpeg, monkeypatch, encoding):
    path = ffmpeg(f"-i BASE -frames:v 60 -b:v 150k {encoding} a.webm")
    plain = decode(path).pixels
    monkeypatch.setattr(Track, "stamp", None)
    assert 0 < np.abs(decode(path, quick=True).pixels.astype(int) - plain).mean(axis=(1, 2, 3)).max() < 3


@given(st.integers(0, 9), st.integers(0, 40), st.binary(min_size=1, max_size=4), st.booleans())
def test_damaged_headers_never_raise(packets, number, place, junk, cut_off):
    damaged = packets[:10]
    rest = b"" if cut_off else damaged[number][place + len(junk) :]
    damaged[number] = damaged[number][:place] + junk + rest
    assert all(0 <= start < len(damaged[number]) for number, start in spare_frames(damaged).items())
    for remove in remove_cdef, remove_loop_filter:
        assert after(remove, damaged)[number][0] == damaged[number][0]

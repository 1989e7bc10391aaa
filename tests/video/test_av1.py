"""Leaving out AV1's spare frames."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit.bench.videos import encoded
from sbdkit.video import write_video
from sbdkit.video.av1 import spare_frames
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
    with av.open(layered) as container:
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
    monkeypatch.setattr(Track, "stamp", None)  # no falling back on plain decoding
    quick = decode(path, quick=True, threads=1)
    errors = np.abs(quick.pixels.astype(int) - plain.pixels).mean(axis=(1, 2, 3))
    assert 20 < np.count_nonzero(errors) <= 50
    assert errors.max() < 4
    assert not errors[CUTS].any()
    assert not errors[np.subtract(CUTS, 1)].any()
    assert np.array_equal(quick.timeline.ticks, plain.timeline.ticks)
    assert np.array_equal(decode(path, quick=True, threads=4).pixels, quick.pixels)


@given(st.integers(0, 9), st.integers(0, 40), st.binary(max_size=4), st.booleans())
def test_damaged_headers_never_raise(packets, number, place, junk, cut_off):
    damaged = packets[:10]
    rest = b"" if cut_off else damaged[number][place + len(junk) :]
    damaged[number] = damaged[number][:place] + junk + rest
    assert all(0 <= start < len(damaged[number]) for number, start in spare_frames(damaged).items())

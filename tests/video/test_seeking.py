"""Frames by number, from a reader that stays open."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sbdkit.core.errors import InputError
from sbdkit.video import VideoReader
from sbdkit.video.shortcuts import seeking
from tests.support.decoding import TINY, decode

GOPS_OF_30 = "-stream_loop 1 -i BASE -x264-params scenecut=0:keyint=30"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264", "a.avi", "a.flv", "a.mpg"])
def test_seeks_land_without_reading_from_the_start(ffmpeg, monkeypatch, name):
    path = ffmpeg(f"{GOPS_OF_30} -c:v libx264 -preset superfast {name}")
    whole, indices = decode(path, exact=True).pixels, [299, 31, 150, 149, 200]
    monkeypatch.setattr(seeking, "_count_to", None)
    with VideoReader(path) as reader:
        assert np.array_equal([reader.read_frame(index, TINY) for index in indices], whole[indices])


def test_a_seek_that_misses_is_made_good(ffmpeg, monkeypatch):
    path = ffmpeg(f"{GOPS_OF_30} a.mp4")
    monkeypatch.setattr(seeking, "_MAX_SEARCH", 0)
    with VideoReader(path) as reader:
        assert np.array_equal(reader.read_frame(200, TINY), decode(path).pixels[200])


def test_indexing_decodes_next_to_nothing(ffmpeg, decoded_frames):
    with VideoReader(ffmpeg(f"{GOPS_OF_30} a.mp4")) as reader:
        reader.frames_at([271], TINY)
    assert len(decoded_frames) < 25


@pytest.mark.parametrize("step", [1, -1])
def test_stepping_seldom_decodes(ffmpeg, decoded_frames, step):
    path = ffmpeg(f"{GOPS_OF_30} a.mp4")
    whole, indices = decode(path).pixels, range(100, 200)[::step]
    decoded_frames.clear()
    with VideoReader(path) as reader:
        assert np.array_equal([reader.read_frame(index, TINY) for index in indices], whole[indices])
    assert len(decoded_frames) < 3 * len(indices)


def test_threads_share_a_reader(ffmpeg):
    path = ffmpeg(f"{GOPS_OF_30} a.mp4")
    indices = np.random.default_rng(0).integers(300, size=20).tolist()
    with VideoReader(path) as reader, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda index: reader.read_frame(index, TINY), indices))
    assert np.array_equal(found, decode(path).pixels[indices])


def test_abandoned_pick_lets_go(ffmpeg):
    path, before = ffmpeg(f"{GOPS_OF_30} a.mp4"), threading.active_count()
    with VideoReader(path, threads=2) as reader:
        picked = reader.pick(range(0, 300, 20), TINY)
        next(picked)
    assert threading.active_count() == before


@pytest.mark.parametrize("kind", ["file", "unsplit codec", "images", "array"])
def test_any_source_in_any_order(ffmpeg, base, three_shots, kind):
    source = {"file": base, "array": three_shots}.get(kind)
    if kind == "images":
        (source := Path("frames")).mkdir()
        ffmpeg("-i BASE -s 64x48 -c:v png frames/%03d.png")
        Path("frames/020.png").write_bytes(b"broken")
    elif kind == "unsplit codec":
        source = ffmpeg("-i BASE -s 64x48 -c:v gif a.gif")
    whole = decode(source).pixels
    with VideoReader(source) as reader:
        for index in 5, 140, 30, 141, len(whole) - 1, 0:
            assert np.array_equal(reader.frames_at([index], TINY)[0], whole[index])
            assert np.array_equal(reader.read_frame(index, TINY), whole[index])
        for index in -1, len(whole):
            with pytest.raises(InputError, match=f"no frame {index}$"):
                reader.read_frame(index, TINY)


def test_file_that_changes_under_the_index(ffmpeg):
    path = ffmpeg(f"{GOPS_OF_30} a.ts")
    with VideoReader(path) as reader:
        reader.read_frame(299, TINY)
        ffmpeg(f"{GOPS_OF_30} -vf negate a.ts")
        with pytest.raises(InputError, match="has changed"):
            reader.read_frame(150, TINY)

import gc
import os
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sbdkit
from sbdkit.core import spool
from sbdkit.detectors.fast.layout import CUT, OUTPUTS
from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph
from sbdkit.video import FrameBatch, Size, VideoReader, write_video

WAIT = 60  # only a failure waits this long


@pytest.fixture(scope="module")
def detector():
    return sbdkit.load_detector()


@pytest.fixture(scope="module")
def edited():
    """300 frames, with a cut at 80 and a dissolve from 160 to 180."""
    rng = np.random.default_rng(0)
    a, b, c = (np.array(list(film(photograph(name), rng, Size(192, 128), 140))) for name in PHOTOGRAPHS)
    mix = np.linspace(0, 1, 22)[1:-1, None, None, None]
    return np.concatenate([a[:80], b[:80], (b[80:100] * (1 - mix) + c[:20] * mix).astype(np.uint8), c[20:]])


def spans(rows):
    return [(row.pre_frame, row.post_frame) for row in rows]


@pytest.mark.parametrize("rate", [1, 12, 25, 60])
def test_transitions_are_told_within_two_seconds(detector, edited, rate):
    edited = edited[70:90] if rate == 1 else edited
    with VideoReader(edited, rate=rate) as reader:
        (whole,) = reader.batches(detector.frame_size, len(edited))
    given = []

    def one_by_one():
        for at in range(len(whole)):
            given.append(at)
            yield FrameBatch(
                whole.pixels[at : at + 1], whole.indices[at : at + 1], whole.seconds[at : at + 1]
            )

    told = [(row, given[-1]) for found in detector.scan_live(one_by_one()) for row in found.candidates]
    passing = [row for row, _ in told if row.passes(detector.threshold)]
    in_file = sbdkit.detect(edited, rate=rate).transitions
    assert len(passing) == len(in_file) == (1 if rate == 1 else 2)
    assert np.abs(np.subtract(spans(passing), spans(in_file))).max() <= 2
    assert max(latest - row.post_frame for row, latest in told) <= 2 * rate

    at_once = list(detector.scan_live([whole]))
    assert [row for found in at_once for row in found.candidates] == [row for row, _ in told]
    assert sum(len(found.frame_scores) for found in at_once) == len(edited)


@pytest.fixture(scope="module")
def feed(edited, tmp_path_factory):
    """A transport stream, divided where 2 s after its cut have been sent."""
    path = tmp_path_factory.mktemp("feed") / "a.ts"
    write_video(path, edited[50:150])
    with av.open(path) as container:
        position = next(islice(container.demux(), 30 + 50, None)).pos
    return path.read_bytes()[:position], path.read_bytes()[position:]


def told_before_the_rest(source, open_sink, feed):
    is_told = threading.Event()

    def send():
        with open_sink() as sink:
            sink.write(feed[0])
            sink.flush()
            was_told = is_told.wait(WAIT)
            sink.write(feed[1])
        return was_told

    with ThreadPoolExecutor() as pool:
        sent, coming = pool.submit(send), sbdkit.iter_transitions(source, live=True)
        first = next(coming)
        is_told.set()
        return sent.result() and spans([first, *coming])


def test_pipe(feed):
    os.mkfifo("pipe")
    assert told_before_the_rest("pipe", partial(Path("pipe").open, "wb"), feed) == [(29, 30)]


def test_growing_file(feed, monkeypatch):
    monkeypatch.setattr("sbdkit.video.container.NETWORK_TIMEOUT_SECONDS", 2)
    Path("a.ts").touch()
    assert told_before_the_rest("a.ts", partial(Path("a.ts").open, "ab"), feed) == [(29, 30)]


def test_stream(feed):
    def accept():
        with server.accept()[0] as connection:
            return connection.makefile("wb")

    with socket.create_server(("127.0.0.1", 0)) as server:
        assert told_before_the_rest(f"tcp://127.0.0.1:{server.getsockname()[1]}", accept, feed) == [(29, 30)]


def test_finished_mp4_is_read_at_once(video):
    assert spans(sbdkit.iter_transitions(video, live=True)) == [(19, 20), (39, 40)]


def test_memory_is_flat(detector, monkeypatch):
    """Arithmetic stands in for the network, so that many frames take little time."""
    monkeypatch.setattr(spool, "_KEPT", 64)

    def head(levels):
        logits = np.full((len(levels), OUTPUTS), -9, np.float32)
        logits[:-1, CUT] += 18 * (np.diff(levels) != 0)
        return logits

    def encoder(frames):
        return frames[:, 0, 0, 0].copy()

    head.prepare = encoder.prepare = lambda: None
    frames = np.tile(np.repeat(np.uint8([50, 200]), 100), 20).reshape(-1, 1, 1, 1)
    stand_in = replace(detector, encoder=encoder, head=head)
    coming = sbdkit.iter_transitions(np.broadcast_to(frames, (4000, 4, 4, 3)), stand_in, rate=25, live=True)

    def held_by_sbdkit():
        """Threads that other tests left behind allocate too."""
        gc.collect()
        ours = tracemalloc.Filter(True, f"{Path(sbdkit.__file__).parent}/*")
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([ours]).traces)

    tracemalloc.start()
    try:
        held = [held_by_sbdkit() for row in coming if row.post_frame in (600, 3800)]
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 6 * 3200  # a time and a score would be 12 bytes a frame


@given(st.lists(st.lists(st.integers(-9, 9), max_size=9)), st.integers(0, 30))
def test_spool_is_a_list(parts, first):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_KEPT", 2)
        numbers, plain = spool.Spool("q", spills=True), []
        for part in parts:
            numbers.extend(part)
            plain += part
            assert [numbers[at] for at in range(len(numbers))] == plain
        assert numbers.to_numpy(first).tolist() == plain[first:]

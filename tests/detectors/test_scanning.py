import dataclasses
import gc
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import sbdkit
from sbdkit.video import write_video
from tests.support.grey_videos import JumpDetector, write_greys

LEVELS = [60] * 30 + [160] * 30 + [130] * 5 + [40] * 35


@pytest.fixture
def video():
    return write_greys("clip.one.mp4", LEVELS)


def spans(rows):
    return [(row.pre_frame, row.post_frame) for row in rows]


def test_result(video):
    found = sbdkit.detect(video, JumpDetector())
    assert (found.video, found.path, found.frames, found.rate, found.size) == (
        "clip.one",
        video,
        100,
        25,
        (64, 36),
    )
    assert spans(found.candidates) == [(29, 30), (59, 60), (64, 65)]
    assert [row.post_time for row in found.transitions] == [Fraction(6, 5), Fraction(13, 5)]
    assert [shot[:2] for shot in found.shots] == [(0, 29), (30, 64), (65, 99)]
    assert np.flatnonzero(found.frame_scores).tolist() == [29, 59, 64]
    assert found.to_pandas().post_time.tolist() == pytest.approx([1.2, 2.6])
    assert pickle.loads(pickle.dumps(found)).shots == found.shots
    assert len(dataclasses.replace(found, threshold=0.2).shots) == 4


def test_video_without_transitions_is_one_shot():
    found = sbdkit.detect(np.zeros((1, 8, 8, 3), np.uint8), JumpDetector(), rate=2)
    assert (found.video, found.path, found.shots) == ("array", None, [(0, 0, 0, Fraction(1, 2))])
    assert found.to_pandas().empty


def test_range(video):
    found = sbdkit.detect(video, JumpDetector(), start=2, end="90f")
    assert (found.frame_range, len(found.frame_scores)) == (range(50, 90), 90)
    assert spans(found.transitions) == [(64, 65)]
    assert [(shot.start_time, shot.last_frame) for shot in found.shots] == [(2, 64), (Fraction(13, 5), 89)]
    with pytest.raises(sbdkit.InputError, match=r"holds no frame.*4\.00 s"):
        sbdkit.detect(video, JumpDetector(), start=5)


def test_crop():
    frames = np.zeros((20, 40, 80, 3), np.uint8)
    frames[5:, :, :40], frames[12:, :, 40:] = 200, 200
    assert spans(sbdkit.detect(frames, JumpDetector(), crop=(40, 0, 40, 40)).transitions) == [(11, 12)]


@pytest.mark.parametrize("option", [{"threshold": 27}, {"threads": 0}, {"start": "soon"}, {"crop": (1, 2)}])
def test_wrong_options(video, option):
    with pytest.raises(sbdkit.UsageError):
        sbdkit.detect(video, JumpDetector(), **option)


def test_warning_is_raised_and_kept():
    path = write_greys("a.mkv", LEVELS)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.warns(sbdkit.SbdkitWarning, match="a.mkv: the file ends early") as caught:
        found = sbdkit.detect(path, JumpDetector())
    assert found.warnings == (str(caught[0].message),)


def open_files():
    gc.collect()
    return len(list(Path("/dev/fd").iterdir())), threading.active_count()


@pytest.fixture(scope="module")
def long_frames():
    pictures = np.random.default_rng(0).integers(0, 256, (40, 4, 6, 3), np.uint8)
    return pictures.repeat(50, 0).repeat(8, 1).repeat(8, 2)


def test_transitions_come_while_the_video_is_still_arriving(long_frames):
    write_video(Path("a.ts"), long_frames)
    data, may_finish = Path("a.ts").read_bytes(), threading.Event()
    os.mkfifo("pipe")

    def feed():
        with Path("pipe").open("wb", buffering=0) as pipe:
            pipe.write(data[: len(data) * 3 // 4])
            if may_finish.wait(30):
                pipe.write(data[len(data) * 3 // 4 :])

    threading.Thread(target=feed, daemon=True).start()
    coming = sbdkit.iter_transitions("pipe", exact=True)
    first = next(coming)
    may_finish.set()
    assert [first, *coming] == sbdkit.detect("a.ts", exact=True).transitions


def test_abandoned_iterator_lets_go(long_frames):
    write_video(Path("a.mp4"), long_frames, options={"preset": "ultrafast"})
    before = open_files()
    coming = sbdkit.iter_transitions("a.mp4", threads=3)
    next(coming)
    coming.close()
    assert open_files() == before


def test_threads_share_a_detector(long_frames):
    detector = sbdkit.load_detector()
    paths = [Path(f"{number}.mp4") for number in range(4)]
    for number, path in enumerate(paths):
        write_video(path, long_frames[7 * number :][:120], options={"preset": "ultrafast"})
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda path: sbdkit.detect(path, detector).candidates, paths * 2))
    assert together == [sbdkit.detect(path, detector).candidates for path in paths] * 2


def test_many_calls_leak_nothing():
    good, bad = write_greys("a.mp4", [60, 160]), Path("bad.y4m")
    bad.write_text("YUV4MPEG2 W16 H16 F25:1 C420\n")

    def calls(count):
        for _ in range(count):
            sbdkit.detect(good, JumpDetector(), threads=2)
            with pytest.raises(sbdkit.InputError):
                sbdkit.detect(bad, JumpDetector())
        return open_files(), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        (files, memory), (later_files, later_memory) = calls(5), calls(30)
    finally:
        tracemalloc.stop()
    assert later_files == files
    assert later_memory - memory < 30_000


def test_detecting_loads_no_heavy_library_and_no_telemetry(video, tmp_path):
    heavy = "{'torch', 'pandas', 'matplotlib', 'pyarrow', 'cv2'}"
    code = f"import sbdkit, sys; sbdkit.detect('{video}'); print(sorted({heavy} & set(sys.modules)))"
    home = {"HOME": str(tmp_path / "home")}
    Path("home").mkdir()
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=home) == "[]\n"
    assert not list(Path("home").iterdir())  # where onnxruntime would queue its reports

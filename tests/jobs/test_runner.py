import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from sbdkit import load_run
from sbdkit.core import progress
from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.detectors import load_detector
from sbdkit.detectors.scanning import detect
from sbdkit.jobs.detecting import detect_videos
from sbdkit.jobs.inputs import list_videos
from tests.support.grey_videos import CRASH, HANG, JumpDetector, write_cut
from tests.support.processes import wait_until


def cuts(run):
    return {video.id: [row.pre_frame for row in video.transitions] for video in run.videos}


def scanned_lengths():
    return sorted(map(int, Path("log").read_text().split()))


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        ("in", ["a.mkv", "a.mp4", "x/a", "x/b", "y/a"]),
        (["in/x", "in/y"], ["x/a", "x/b", "y/a"]),
        (["in/x/b.mp4", "in/y"], ["b", "a"]),
        (["in/x/a.mp4", "in/y/a.mp4"], ["x/a", "y/a"]),
        (["in/a.mp4", "in/a.mkv"], ["a.mp4", "a.mkv"]),
        (["in/x", "in/x/../x/a.mp4"], ["a", "b"]),
        (["in/x/a.mp4", "http://127.0.0.1/1/a.mp4?k=1", "http://127.0.0.1/2/a.mp4"], ["a", "a~2", "a~3"]),
        ("http://127.0.0.1/master.m3u8", ["master"]),
    ],
)
def test_ids_stay_apart(given, ids):
    for name in ("a.mp4", "a.mkv", "x/a.mp4", "x/b.mp4", "y/a.mp4", "y/notes.txt"):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    assert [video.id for video in list_videos(given)] == ids


def test_a_folder_without_videos_is_refused(tmp_path):
    with pytest.raises(InputError, match="no videos"):
        list_videos(tmp_path)


def test_bad_files_are_listed_and_the_rest_are_done():
    write_cut("in/a.mp4", 4)
    write_cut("in/sub/a.mp4", 7)
    write_cut("in/crash.mp4", 4, CRASH)
    write_cut("in/hang.mp4", 4, HANG)
    Path("in/text.mp4").write_text("not a video")
    steps = []
    run, failures = detect_videos(
        "in", JumpDetector(), stall_seconds=2, progress=lambda *step: steps.append(step)
    )
    assert cuts(run) == {"a": [4], "sub/a": [7]}
    assert (run.detector, run.threshold) == ("jump", 0.5)
    causes = ["in/crash.mp4: crashed", "in/hang.mp4: made no progress", "in/text.mp4: not a video"]
    assert [str(failure)[: len(cause)] for failure, cause in zip(failures, causes, strict=True)] == causes
    assert steps == [("Videos", done, 5) for done in range(6)]


def test_on_a_gpu_the_workers_feed_one_detector_in_this_process():
    class Unsendable(JumpDetector):
        lock = threading.Lock()

    for name, pre_frame in {"a": 4, "b": 300, "c": 140}.items():
        write_cut(f"in/{name}.mp4", pre_frame)
    Path("in/text.mp4").write_text("not a video")
    shared = detect_videos("in", Unsendable(), device="cuda", start="2f")
    assert cuts(shared.run) == {"a": [4], "b": [300], "c": [140]}
    alone = detect("in/b.mp4", Unsendable(), device="cuda", start="2f")
    assert shared.run.videos[1] == alone
    assert len(shared.run.videos[1].frame_scores) == 311
    assert [failure.video for failure in shared.failures] == ["text"]


def test_a_dataset_keeps_its_ids_and_a_named_detector_gives_what_detect_does():
    dataset = Dataset("set", (Video("First", path=write_cut("a.mp4", 30)), Video("absent")))
    run, failures = detect_videos(dataset, "histogram")
    alone = detect("a.mp4", "histogram", video_id="First")
    assert run.videos == (alone,)
    assert np.array_equal(run.videos[0].frame_scores, alone.frame_scores)
    assert [str(failure) for failure in failures] == ["absent: there is no file for this video"]


def test_a_wrong_option_stops_the_batch():
    with pytest.raises(UsageError, match="threshold"):
        detect_videos(write_cut("a.mp4", 4), JumpDetector(), threshold=2)
    with pytest.raises(TypeError, match="gaples"):
        detect_videos("a.mp4", JumpDetector(), gaples=True)


def test_frames_before_the_range_count_as_progress(monkeypatch):
    beats = []
    monkeypatch.setattr(progress, "heartbeat_listeners", [lambda: beats.append(1)])
    detect(write_cut("a.mp4", 100), JumpDetector(), start="105f")
    assert len(beats) > 20


def test_a_killed_batch_resumes_without_redoing_or_losing_videos():
    write_cut("in/a.mp4", 200)
    write_cut("in/b.mp4", 100)
    write_cut("in/hang.mp4", 1, HANG)
    journal = Path("journal")
    script = (
        f"import sys; sys.path[:] = {sys.path!r}\n"
        "from sbdkit.detection.batch import detect_videos\n"
        "from tests.support.grey_videos import JumpDetector\n"
        f"detect_videos('in', JumpDetector(), journal='{journal}', workers=1)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as first:
        try:
            wait_until(lambda: len(list(journal.glob("[0-9a-f]*"))) == 2)
        finally:
            first.kill()
    run, failures = detect_videos("in", JumpDetector("log", hangs=False), journal=journal)
    assert (cuts(run), failures) == ({"a": [200], "b": [100], "hang": [1]}, [])
    assert scanned_lengths() == [12]
    assert cuts(load_run(journal)) == cuts(run)


def test_a_resumed_detection_equals_a_fresh_one():
    write_cut("a.mp4", 20)
    both = []
    for _ in range(2):
        options = {"start": "3f", "max_length": "9f", "on_detection": both.append}
        detect_videos("a.mp4", JumpDetector("log"), journal="journal", **options)
    assert len(scanned_lengths()) == 1
    assert both[0] == both[1] and both[0].shots == both[1].shots
    assert np.array_equal(both[0].frame_scores, both[1].frame_scores)


def damage_journal():
    next(Path("journal").iterdir()).write_bytes(b"PK\x03\x04")


@pytest.mark.parametrize(
    ("change", "weights", "options"),
    [
        (lambda: write_cut("a.mp4", 6), "1", {}),
        (damage_journal, "1", {}),
        (list, "2", {}),
        (list, "1", {"end": "9f"}),
    ],
)
def test_stale_results_are_not_reused(change, weights, options):
    detect_videos(write_cut("a.mp4", 4), JumpDetector("log"), journal="journal")
    change()
    detect_videos("a.mp4", JumpDetector("log", weights), journal="journal", **options)
    assert len(scanned_lengths()) == 2


def test_the_default_detector_may_be_given_already_loaded():
    run, _ = detect_videos(write_cut("a.mp4", 30), load_detector())
    assert run.videos == (detect("a.mp4"),)

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from sbdkit.bench import peers
from sbdkit.bench.timing import Command, time_commands
from sbdkit.bench.videos import ENCODINGS, describe, encoded, looped, opening, synthetic
from sbdkit.core.errors import SbdkitError
from sbdkit.video import Size
from tests.support.decoding import decode
from tests.support.grey_videos import write_greys


@pytest.fixture
def video(tmp_path):
    return write_greys(tmp_path / "in.mp4", [60] * 10 + [160] * 15)


def python(code):
    return Command("python", [sys.executable, "-S", "-c", code])


def test_peak_memory_is_the_commands_own():
    ballast = np.ones(200_000_000, np.uint8)
    small, large = time_commands([python("pass"), python("b'x' * 100_000_000")], repeats=1)
    assert small.peak_megabytes < 50 < 100 < large.peak_megabytes < ballast.size / 1e6


def test_each_run_starts_in_an_empty_folder():
    assert len(time_commands([python("open('result', 'x')")], repeats=2)) == 1


def test_failing_command_is_not_timed():
    with pytest.raises(SbdkitError, match="python failed while it was timed: no luck"):
        time_commands([python("raise SystemExit('no luck')")], repeats=1)


@pytest.mark.parametrize("codec", ENCODINGS)
def test_encodes_loop_without_a_seam(video, tmp_path, codec):
    clip = looped(encoded(video, codec, 72, 1, tmp_path), 2.5, tmp_path)
    assert (clip.label, clip.frames) == (f"{codec} 72p, 3 s", 75)
    _, timeline, warnings = decode(clip.path)
    assert (len(timeline), timeline.end, warnings) == (75, 3, [])


def test_inputs_are_made_once(video, tmp_path):
    clip = opening(video, 0.4, tmp_path)
    made = clip.path.stat().st_mtime_ns
    assert describe(clip.path).frames == 10
    assert opening(video, 0.4, tmp_path).path.stat().st_mtime_ns == made


def test_report(cli, video, ffmpeg_binary, monkeypatch):
    monkeypatch.setattr(peers, "find_program", {"ffmpeg": ffmpeg_binary, "scenedetect": "false"}.get)
    result = cli("bench", video.name, "--quick", "--suite", "detect", "--suite", "transnet")
    ours, theirs, _ = json.loads(Path("reports/speed.json").read_text())["rows"]
    assert theirs["speedup"] == theirs["timing"]["seconds"] / ours["timing"]["seconds"]
    assert f"{theirs['speedup']:.2f}× as fast" in result.stdout
    assert "PySceneDetect failed on H.264 36p, 1 s." in Path("reports/speed.md").read_text()
    assert "TransNetV2 is not installed" in Path("reports/speed.md").read_text()
    assert Path("reports/speed.png").read_bytes().startswith(b"\x89PNG")


def test_preparing_without_a_video_makes_one_and_times_nothing(cli):
    cli("bench", "--quick", "--suite", "detect", "--inputs", "kept", "--prepare-only")
    assert describe(Path("kept/synthetic-360p.mp4")).height == 360
    assert not Path("reports").exists()


def test_wrong_calls(cli):
    assert "no suite 'sped': use codecs" in cli("bench", "--suite", "sped", status=2).stderr
    assert "gone.mp4: No such file" in cli("bench", "gone.mp4", status=1).stderr


@pytest.mark.skipif(not hasattr(os, "sched_getscheduler"), reason="no scheduling policies here")
def test_encoding_av1_leaves_our_scheduling_policy_alone(tmp_path):
    before = os.sched_getscheduler(0)
    encoded(synthetic(Size(64, 36), tmp_path), "AV1", 72, 0.2, tmp_path)
    assert os.sched_getscheduler(0) == before

"""`--live` on the command line, and what Ctrl-C leaves."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import sbdkit
from tests.support.edited import write_edited_video
from tests.support.grey_videos import JumpDetector, write_greys

pytestmark = pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")
LEVELS = ([60] * 50 + [160] * 50) * 10


def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)


def stopped_early(*outputs):
    with pytest.raises(KeyboardInterrupt):
        sbdkit.detect_to_files(
            "a.mp4",
            outputs,
            JumpDetector(),
            progress=lambda _, done, total: (done, total) == (128, 1000) and ctrl_c(),
        )
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_stopped_video_is_kept_and_marked():
    whole = sbdkit.detect(write_greys("a.mp4", LEVELS), JumpDetector())
    stopped_early("a.json", "a.parquet", "a.csv", "pictures/")
    for name in "a.json", "a.parquet":
        (found,) = sbdkit.load_run(name).videos
        assert (found.partial, found.reached_end, whole.partial) == (True, False, False)
        assert 50 < found.frames < 1000
        assert "the result is partial" in found.warnings[0]
        assert found.transitions == [row for row in whole.transitions if row.post_frame < found.frames]
    assert sorted(path.name for path in Path().glob("partial-*")) == ["partial-a.csv", "partial-pictures"]
    assert not Path("a.csv").exists()


def test_saved_partial_result_gives_every_format(cli):
    write_greys("a.mp4", LEVELS)
    stopped_early("a.json")
    assert ", partial" in cli("detect", "a.json", "-o", "a.edl", "-o", "-").stdout
    assert "002  " in Path("a.edl").read_text()


def closed_pipe(_):
    raise BrokenPipeError


def test_files_are_written_though_ctrl_c_ended_the_reader_of_a_pipe():
    video = write_greys("a.mp4", LEVELS)
    with pytest.raises(BrokenPipeError):
        sbdkit.detect_to_files(
            video,
            ["-", "a.json"],
            JumpDetector(),
            printer=closed_pipe,
            progress=lambda _, done, total: (done, total) == (128, 1000) and ctrl_c(),
        )
    assert json.loads(Path("a.json").read_text())["partial"]


def test_feed_is_stopped_and_kept_when_its_reader_goes():
    write_edited_video(Path("a.ts"), [(19, 20)], 100)
    command = [sys.executable, "-m", "sbdkit", "detect", "-", "--live", "-o", "a.json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        process.stdout.close()
        process.stdin.write(Path("a.ts").read_bytes())
        process.stdin.flush()
        assert process.wait() == 1
    saved = json.loads(Path("a.json").read_text())
    assert (saved["partial"], [row["post_frame"] for row in saved["transitions"]]) == (True, [20])


def test_partial_result_replaces_no_whole_one():
    sbdkit.detect_to_files(write_greys("a.mp4", LEVELS), ["a.json"], JumpDetector())
    stopped_early("a.json")
    assert [json.loads(Path(name).read_text())["partial"] for name in ("a.json", "partial-a.json")] == [
        False,
        True,
    ]


class Interrupting(JumpDetector):
    """Presses Ctrl-C in the parent process, early in a video that starts bright."""

    def scan(self, batches):
        def watched():
            for batch in batches:
                if batch.indices[0] == 0 and batch.pixels[0].mean() > 100:
                    os.kill(os.getppid(), signal.SIGINT)
                    time.sleep(1)
                yield batch

        return super().scan(watched())


def test_stopped_folder_keeps_finished_and_unfinished_videos_apart():
    Path("videos").mkdir()
    for name, levels in ("a", LEVELS), ("b", LEVELS[50:550]), ("c", LEVELS[:100]):  # the largest goes first
        write_greys(f"videos/{name}.mp4", levels)
    with pytest.raises(KeyboardInterrupt):
        sbdkit.detect_to_files("videos", ["run.json", "each/{video}.vtt"], Interrupting(), workers=1)
    kept = [(each.id, each.partial, each.frames) for each in sbdkit.load_run("partial-run.json").videos]
    assert (kept, Path("run.json").exists()) == ([("a", False, 1000), ("b", True, 128)], False)
    assert sorted(path.name for path in Path("each").iterdir()) == ["a.vtt", "partial-b.vtt"]
    assert [each.id for each in sbdkit.load_run(".run.json.resume").videos] == ["a"]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_live_feed_is_told_and_then_stopped_while_silent(number, status):
    write_edited_video(Path("a.ts"), [(19, 20), (79, 80)], 100)
    command = [
        sys.executable,
        "-m",
        "sbdkit",
        "detect",
        "-",
        "--live",
        "--json",
        "-o",
        "a.json",
        "-o",
        "a.csv",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(Path("a.ts").read_bytes())
        process.stdin.flush()
        told = [json.loads(process.stdout.readline())]
        process.send_signal(number)
        told += map(json.loads, process.stdout)
        assert process.wait() == status
    saved = json.loads(Path("a.json").read_text())
    assert (saved["partial"], saved["transitions"], told[0]["post_frame"]) == (True, told, 20)
    assert len(Path("a.csv").read_text().splitlines()) == 1 + len(told)


@pytest.mark.parametrize("sent", [0, 0.9])
def test_ctrl_c_reaches_python_while_a_pipe_is_silent(sent):
    data = write_greys("a.ts", LEVELS).read_bytes()
    os.mkfifo("pipe")
    pipe = os.open("pipe", os.O_RDWR)
    threading.Thread(target=os.write, args=[pipe, data[: int(sent * len(data))]], daemon=True).start()
    threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sbdkit.detect("pipe", JumpDetector(), threads=2)
    os.close(pipe)


def test_live_prints_text(cli, video):
    lines = cli("detect", video, "--live").stdout.splitlines()
    assert [line.split()[:6] for line in lines] == [
        ["00:00:00.800", "sharp", "frames", "19", "to", "20"],
        ["00:00:01.600", "sharp", "frames", "39", "to", "40"],
    ]


@pytest.mark.parametrize(
    "more", [["b.mp4"], ["-f", "csv"], ["-o", "a.html"], ["-o", "sheet.jpg"], ["--min-length", "1"]]
)
def test_what_live_cannot_do(cli, video, more):
    assert "--live" in cli("detect", video, "--live", *more, status=2).stderr

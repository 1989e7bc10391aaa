from pathlib import Path

import click
import pytest

from sbdkit.bench import suite
from sbdkit.bench.suites import commands, editing, folder, functions, gpu, shortcuts
from sbdkit.bench.timing import Timing
from sbdkit.cli import main
from sbdkit.core.progress import no_progress
from sbdkit.video import Size, read_frames
from tests.support.grey_videos import write_cut


@pytest.fixture
def bench(tmp_path):
    return suite.Bench([write_cut(tmp_path / "a.mp4", 40)], None, tmp_path, 1, True, False, no_progress)


def parse_instead_of_timing(timed, repeats):
    """Running them all takes minutes, but a renamed option or a missing input shows at once."""
    command, arguments = main, list(timed[0].arguments[3:])
    assert all(Path(each).exists() for each in arguments if Path(each).is_absolute())
    if arguments != ["--help"]:
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        command.make_context("sbdkit", arguments)
    return [Timing(1, 1, 1)]


def test_the_commands_are_valid_calls_at_two_sizes(bench, monkeypatch):
    monkeypatch.setattr(suite, "time_commands", parse_instead_of_timing)
    cases = [row.case for row in commands.run(bench).rows]
    assert {"score: 500 transitions", "score: 5,000 transitions"} <= set(cases)
    assert {"ingest", "synth", "train", "mine", "detect", "report"} <= {
        case.split()[0].rstrip(":") for case in cases
    }


def test_the_functions_are_valid_calls(bench):
    rows = bench.measure("", "", list(functions._cases(bench, 1))).rows
    assert {"write_outputs, edl: 100 shots", "score, trecvid: 500 transitions"} <= {row.case for row in rows}


def test_the_comparison_with_exact_has_a_row_for_each_codec(bench, monkeypatch):
    monkeypatch.setattr(suite, "time_commands", lambda timed, _: [Timing(1)] * len(timed))
    rows = [line.split(" | ") for line in shortcuts.run(bench).method.splitlines() if line.startswith("| ")]
    assert {"| as given", "| AV1", "| VP8"} <= {row[0] for row in rows}
    assert rows[-1][:2] == ["| all", "18"]


def test_editors_files_and_the_folder_hold_the_frames_that_are_reported(bench, monkeypatch):
    def count_instead_of_timing(timed, _):
        path = timed[0].arguments[4]
        videos = Path(path).iterdir() if Path(path).is_dir() else [path]
        return [Timing(sum(len(read_frames(video, Size(8, 8))) for video in videos))] * len(timed)

    monkeypatch.setattr(suite, "time_commands", count_instead_of_timing)
    rows = [*editing.run(bench).rows, *folder.run(bench).rows]
    assert {"ProRes 422 240p, 0 s", "DPX images 240p, 0 s"} < {row.case for row in rows}
    assert [row.timing.seconds for row in rows] == [row.frames for row in rows]


def test_the_gpu_suite_runs_on_any_device_of_torch(bench):
    rows = gpu.measure(bench, "cpu", "a CPU").rows
    assert [row.program for row in rows[:4]] == ["sbdkit", "on the CPU", "decoding alone", "sbdkit"]
    assert rows[3].timing.seconds > 0

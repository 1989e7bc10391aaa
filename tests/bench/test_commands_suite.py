from pathlib import Path

import click

from sbdkit.bench import suite
from sbdkit.bench.suites import commands
from sbdkit.bench.timing import Timing
from sbdkit.cli import main
from sbdkit.core.progress import no_progress
from tests.support.grey_videos import write_cut


def parse_instead_of_timing(timed, repeats):
    """Running them all takes minutes, but a renamed option or a missing input shows at once."""
    command, arguments = main, list(timed[0].arguments[3:])
    assert all(Path(each).exists() for each in arguments if Path(each).is_absolute())
    if arguments != ["--help"]:
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        command.make_context("sbdkit", arguments)
    return [Timing(1, 1, 1)]


def test_the_commands_are_valid_calls_at_two_sizes(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "time_commands", parse_instead_of_timing)
    bench = suite.Bench([write_cut(tmp_path / "a.mp4", 40)], None, tmp_path, 1, True, False, no_progress)
    cases = [row.case for row in commands.run(bench).rows]
    assert {"score: 500 transitions", "score: 5,000 transitions"} <= set(cases)
    assert {"ingest", "synth", "train", "mine", "detect", "report"} <= {
        case.split()[0].rstrip(":") for case in cases
    }

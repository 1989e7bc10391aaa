import shlex
import subprocess

import pytest

from tests.support.edited import write_edited_video


@pytest.fixture(scope="session")
def ffmpeg(ffmpeg_binary):
    def run(arguments):
        command = [ffmpeg_binary, "-nostdin", "-v", "error", "-y", *shlex.split(arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture
def video(tmp_path):
    """60 frames at 25 a second, with new shots at 20 and 40."""
    write_edited_video(tmp_path / "a.mp4", [(19, 20), (39, 40)], 60)
    return "a.mp4"

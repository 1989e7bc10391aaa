import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph
from sbdkit.video import Size, write_video


@pytest.fixture(scope="session")
def takes():
    """Three unrelated takes of 100 frames."""
    rng = np.random.default_rng(0)
    return [np.array(list(film(photograph(name), rng, Size(320, 192), 100))) for name in PHOTOGRAPHS]


@pytest.fixture(scope="session")
def three_shots(takes):
    """150 frames, with new shots at 50 and 100."""
    return np.concatenate([take[:50] for take in takes])


@pytest.fixture(scope="session")
def base(three_shots, tmp_path_factory):
    """`three_shots` at 25 frames a second, with B-frames and with keyframes at the cuts."""
    path = tmp_path_factory.mktemp("base") / "base.mp4"
    write_video(path, three_shots, crf=23)
    return path


@pytest.fixture
def decoded_frames(monkeypatch):
    """Grows by one for each frame that any decoder gives."""
    sizes = []
    monkeypatch.setattr("sbdkit.video.demuxer.check_size", lambda *size: sizes.append(size))
    return sizes


@pytest.fixture
def ffmpeg(ffmpeg_binary, base):
    """Run ffmpeg on arguments in which BASE is the base video, and return the last, the output."""

    def run(arguments):
        words = [str(base) if word == "BASE" else word for word in shlex.split(arguments)]
        quickly = [] if "copy" in words or "-c:v" in words else ["-preset", "superfast"]
        command = [
            ffmpeg_binary,
            "-nostdin",
            "-v",
            "error",
            "-y",
            *words[:-1],
            *quickly,
            "-threads",
            "1",
            words[-1],
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stderr
        return Path(words[-1])

    return run

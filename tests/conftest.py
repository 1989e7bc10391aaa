import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from sbdkit.cli import main
from tests.support.edited import write_edited_video

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which lies beside the checkout or nowhere."""
    if not (SHARED / "annotations").is_dir():
        pytest.skip("the shared data is absent")
    return SHARED


@pytest.fixture(autouse=True)
def private_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty workspace, and none touches the user's cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SBDKIT_WORKSPACE", raising=False)
    monkeypatch.setenv("SBDKIT_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def cli():
    """Run a command in this process and check its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def ffmpeg_binary():
    return shutil.which("ffmpeg") or pytest.skip("ffmpeg is not installed")


@pytest.fixture(scope="session")
def browser():
    executable = shutil.which("chromium") or pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        yield chromium
        chromium.close()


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

"""To have a page's examples run, list it here. They start in a folder with `video.mp4` and `videos/`."""

import shutil

import numpy as np
import pytest

from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph
from sbdkit.video import Size, write_video
from tests.support.doc_examples import run_examples

PAGES = [
    "docs/detectors.md",
    "docs/detect.md",
    "docs/editors.md",
    "docs/split.md",
    "docs/pyscenedetect.md",
    "docs/curating.md",
    "docs/python.md",
    "docs/video.md",
    "docs/live.md",
    "docs/bootstrapping.md",
    "docs/review.md",
    "docs/scale.md",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Six seconds with new shots at frames 50 and 100, and a keyframe every second."""
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    takes = [film(photograph(name), rng, Size(160, 90), 50) for name in list(PHOTOGRAPHS)[:3]]
    frames = (frame for take in takes for frame in take)
    write_video(folder / "video.mp4", frames, options={"preset": "veryfast", "g": "25", "sc_threshold": "0"})
    (folder / "videos").mkdir()
    for name in ("one", "two"):
        shutil.copy(folder / "video.mp4", folder / "videos" / f"{name}.mp4")
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, inputs, cli, ffmpeg_binary, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    assert run_examples(page, cli) > 0

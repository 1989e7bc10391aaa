"""Results that no longer fit their videos or detectors, and outputs that lie among the inputs."""

import json
import shutil
from pathlib import Path

import pytest

import sbdkit
from sbdkit.datasets import write_run
from tests.support.edited import write_edited_dataset, write_edited_video

DETECTOR = """
import numpy as np

class Difference:
    frame_size = 16, 16

    def __init__(self):
        self.gain = 4

    def scan(self, batches):
        pixels = np.concatenate([batch.pixels for batch in batches]) / 255
        changes = np.abs(np.diff(pixels, axis=0, append=pixels[-1:])).mean((1, 2, 3))
        yield np.minimum(self.gain * changes, 1)

class Needy(Difference):
    def __init__(self, gain):
        self.gain = gain

class Silent:
    def scan(self, batches):
        pass

class Pairs(Difference):
    def scan(self, batches):
        yield from (([], scores) for scores in super().scan(batches))
"""


@pytest.fixture
def own():
    Path("own.py").write_text(DETECTOR)
    return "own.py:Difference"


def files(folder):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*.mp4")}


def test_split_never_replaces_an_input_that_is_named_like_a_clip(cli, video, ffmpeg_binary):
    Path("in").mkdir()
    for name in ("a.mp4", "a-001.mp4"):
        shutil.copy(video, Path("in", name))
    before = files("in")
    assert "an input cannot be an output" in cli("split", "in", "-o", "in", "--overwrite", status=2).stderr
    assert files("in") == before


@pytest.mark.parametrize("output", ["in", "in/clips"])
def test_split_again_does_not_split_its_own_clips(video, own, ffmpeg_binary, output):
    Path("in").mkdir()
    shutil.copy(video, "in")
    for _ in range(2):
        sbdkit.split("in", output, own, workers=1)
        assert sorted(files("in")) == sorted(["in/a.mp4", *(f"{output}/a-00{n}.mp4" for n in (1, 2, 3))])


@pytest.mark.parametrize("command", ["split a.parquet", "detect a.parquet -o a.html", "mine a.parquet -j 1"])
def test_a_saved_run_is_not_applied_to_a_video_that_has_changed(cli, video, ffmpeg_binary, command):
    cli("detect", video, "-o", "a.parquet")
    write_edited_video(Path(video), [(9, 10)], 60)
    assert "a.mp4: it has changed since its shots were found" in cli(*command.split(), status=1).stderr
    assert "it has changed since a.parquet" in cli("detect", video, "--run", "a.parquet").stderr


def test_a_run_on_shorter_copies_leaves_the_labels_whole(own):
    write_edited_dataset(Path("whole"), a=[(19, 20), (69, 70)])
    write_edited_video(Path("a.mp4"), [(19, 20)], 40)
    with pytest.warns(sbdkit.SbdkitWarning, match="covers only part"):
        assert sbdkit.score("whole", sbdkit.detect("a.mp4", own), "transnet").total["all"] == (1, 0, 1)


def test_a_loaded_detector_gets_a_new_identity_when_it_is_changed(video, own):
    detector = sbdkit.load_detector(own)
    first = sbdkit.detect(video, detector).weights_hash
    assert first == sbdkit.detect(video, own).weights_hash == detector.weights_hash
    detector.gain = 0.01
    assert sbdkit.detect(video, detector).weights_hash != first


def test_edits_to_a_run_of_frame_scores_outlast_a_new_threshold(cli, video, own):
    cli("detect", video, "-d", own, "-o", "a.json")
    record = json.loads(Path("a.json").read_text())
    record["transitions"][0] = {"kind": "sharp", "pre_frame": 49, "post_frame": 50}
    Path("a.json").write_text(json.dumps(record))
    (found,) = sbdkit.load_run("a.json", threshold=0.2).videos
    assert [row.pre_frame for row in found.transitions] == [39, 49]


def test_a_run_is_never_written_over_a_video(video):
    before = files(".")
    with pytest.raises(sbdkit.UsageError, match="a video's name"):
        write_run(sbdkit.detect(video), video)
    assert files(".") == before


def test_slips_in_a_users_detector_get_one_line(cli, video, own):
    assert "give that argument a default" in cli("detect", video, "-d", "own.py:Needy", status=2).stderr
    assert "must yield" in cli("detect", video, "-d", "own.py:Silent", status=1).stderr
    assert [row.pre_frame for row in sbdkit.detect(video, "own.py:Pairs").transitions] == [19, 39]

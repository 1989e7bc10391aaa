"""What release 0.1.0 stored opens whole. `expected.json` is how that release read it back."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import astuple
from pathlib import Path

import pytest

import sbdkit
from sbdkit.mining import bootstrapped_dataset
from sbdkit.scoring import stored_scores
from sbdkit.synth import load_segments

STORED = Path(__file__).with_name("format-1")
EXPECTED = json.loads((STORED / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")


@pytest.fixture(autouse=True)
def workspace(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def described(detection):
    return {
        "video": detection.video,
        "candidates": [[*row[:4], str(row.pre_time), str(row.post_time)] for row in detection.candidates],
        "shots": [[*shot[:2], *map(str, shot[2:])] for shot in detection.shots],
        "frame_range": [detection.frame_range.start, detection.frame_range.stop],
        "frame_scores": [len(detection.frame_scores), round(float(detection.frame_scores.sum()), 4)],
        "facts": [str(detection.rate), *detection.size, *detection.display_size, detection.stream_index],
        "made_by": [detection.detector, detection.weights_hash, detection.threshold],
        "warnings": list(detection.warnings),
    }


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_runs_open_and_survive_being_written_anew(name):
    detections = sbdkit.load_detections(name)
    assert list(map(described, detections)) == EXPECTED["runs"][name]
    assert all(detection.path.is_file() for detection in detections)
    for new in ("new.json", "new.parquet"):
        sbdkit.write_outputs(detections, new)
        assert list(map(described, sbdkit.load_detections(new))) == EXPECTED["runs"][name]


@pytest.mark.parametrize("name", ["folder.csv", "folder-shots.csv"])
def test_tables(name):
    assert sbdkit.score("labels", name, "pyscenedetect").total["all"] == (2, 0, 0)


def test_manifest():
    videos = sbdkit.load_dataset("labels").videos
    assert [
        [*map(str, astuple(video)[3:]), [[*row[:3], row.problem] for row in video.rows]] for video in videos
    ] == EXPECTED["labels"]
    assert videos[0].path.samefile("videos/a.mp4")


def test_scored_runs():
    assert EXPECTED["scores"] == sorted(
        [each.run.name, each.protocol.name, each.signature.rpartition("|")[0], *each.total["all"]]
        for each in stored_scores()
    )
    assert sbdkit.score("labels", "runs/labels/frames/frames.parquet", threshold=0.3).f1 == 1


def test_candidates_and_answers():
    videos = bootstrapped_dataset("candidates").videos
    assert [[list(row[:3]) for row in video.rows] for video in videos] == EXPECTED["answers"]


def test_segments():
    assert load_segments("segments").rows.tobytes().hex() == EXPECTED["segments"]


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_models(name):
    found = sbdkit.detect("videos/a.mp4", f"models/{name}").candidates
    assert [[*row[:3], round(row.score, 2)] for row in found] == EXPECTED["models"][name]


def test_a_scored_run_without_frame_times_takes_them_from_its_videos(cli):
    assert cli("detect", "runs/labels/fast/fast.parquet").stdout.count(": 2 shots in 90 frames") == 2
    shutil.rmtree("videos")
    assert "fast is out of date" in cli("score", "--gt", "labels", "fast").stdout


def test_a_half_done_journal_is_done_again():
    run, _ = sbdkit.detect_videos("videos/a.mp4", "histogram", journal="journal")
    assert run.detector == "histogram"


@pytest.mark.parametrize(
    ("version", "refusal"), [('"1"', None), ("1.0", None), ("3", "newer"), ('"x"', "whole")]
)
@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("folder.json", lambda: sbdkit.load_run("folder.json")),
        ("runs/labels/peer/scoring.json", lambda: sbdkit.score_runs("labels", ["peer"])),
        ("models/histogram/model.json", lambda: sbdkit.load_detector("models/histogram")),
        ("candidates/candidates.json", lambda: bootstrapped_dataset("candidates")),
        ("candidates/answers.jsonl", lambda: bootstrapped_dataset("candidates")),
    ],
)
def test_a_version_is_read_however_it_was_saved(file, read, version, refusal):
    text = Path(file).read_text()
    Path(file).write_text(edited := text.replace('"format_version": 1', f'"format_version": {version}'))
    assert edited != text
    with pytest.raises(sbdkit.InputError, match=refusal) if refusal else nullcontext():
        assert read()

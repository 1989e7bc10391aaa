import json
from pathlib import Path

import pytest

import sbdkit
from sbdkit import Dataset, Video
from sbdkit.datasets import write_two_csv
from sbdkit.experiments import ablations, segments, speed
from sbdkit.video import Size, write_video
from tests.support.deepsbd_recipe import RECIPE, write_recipe
from tests.support.edited import write_edited_dataset
from tests.support.filmed import joined, shot
from tests.support.labels import row

pytestmark = pytest.mark.filterwarnings("ignore:.*unrelated videos")
SIZE = Size(64, 48)


def write_dataset(folder, **videos):
    """Each video is its frames, then its rows."""
    listed = []
    for name, (pixels, *rows) in videos.items():
        write_video(folder / f"{name}.mp4", pixels)
        listed.append(Video(name, tuple(row(*each) for each in rows), folder / f"{name}.mp4", len(pixels)))
    write_two_csv(Dataset(folder.name, tuple(listed)), folder)
    return str(folder)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    videos = {f"v_Pan_g0{number}_c01": [shot(number, 30, SIZE)] for number in range(3)}
    return write_dataset(tmp_path_factory.mktemp("clips"), **videos)


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    spans = {"sharp": (20, 21), "dissolve": (42, 58)}
    videos = {kind: [joined(kind, *span, 100, SIZE), span] for kind, span in spans.items()}
    return write_dataset(tmp_path_factory.mktemp("edits"), **videos)


def by_name(experiment):
    return {name: cells for name, *cells in experiment.table.rows}


def test_ucf101_scores_each_class_beside_the_papers(clips):
    rows = by_name(segments.ucf101(clips, count=40))
    assert [sum(cells[-4:]) for cells in rows.values()] == [10] * 4
    assert all(cells[2] > 0.6 for cells in rows.values())
    assert rows["wipe"][3:6] == [0.976, 0.936, 0.956]


def test_liu_gains_from_skipping_what_the_network_explains(clips):
    precision = {name: cells[0] for name, cells in by_name(segments.wipes(clips, count=40)).items()}
    assert precision["Liu-style+"] > precision["Liu-style"] > 0.25


def test_stages_writes_its_page(cli, edits):
    assert "fc6 + SVM" in cli("experiment", "stages", "--gt", edits).stdout
    page = Path("reports/deepsbd/stages.md").read_text()
    assert "| fc8 + SVM + histogram step | 1.000 | 1.000 | 1.000 |" in page
    assert "of the paper's width" in page


def test_training_sets_trains_five_models_for_each_seed_and_clears_them_away():
    steps = []
    recipe = write_recipe(RECIPE.replace("steps = 4", "steps = 1"))
    result = ablations.training_sets(
        "labelled", str(recipe), seeds=2, progress=lambda *step: steps.append(step)
    )
    assert list(by_name(result)) == ["r", "S", "S + r", "S + BT", "S + r + BT"]
    assert steps.count(("Training", 1, 1)) == 10
    assert not list(Path("runs").rglob("*.json"))


def test_only_sets_whose_seeds_all_fall_behind_are_called_worse():
    scores = {"r": [0.80, 0.82], "S": [0.84, 0.87], "S + r": [0.86, 0.88]}
    assert ablations.verdict(scores) == (
        "S + r has the best mean F1. Behind it with every seed: r. Within the spread of its seeds: S."
    )


def test_speed_has_a_row_for_each_batch_size():
    rows = by_name(speed.speed(windows=2, batch_sizes=(1, 100)))
    assert {name: cells[1] for name, cells in rows.items()} == {"1": "11.2", "100": "19.3"}


def test_responses_draws_a_figure(cli, clips):
    cli("experiment", "responses", "--source", clips, "-o", "out")
    assert "(responses.png)" in Path("out/responses.md").read_text()
    assert Path("out/responses.png").read_bytes().startswith(b"\x89PNG")


def test_tuning_writes_a_detector_and_never_over_one(cli, edits):
    cli("experiment", "tune", "histogram", edits)
    assert json.loads(Path("baselines/histogram-tuned/model.json").read_text())["training"]["f1"] == 1
    assert len(sbdkit.detect(Path(edits, "sharp.mp4"), "histogram-tuned").transitions) == 1
    assert "already holds" in cli("experiment", "tune", "histogram", edits, status=1).stderr
    Path("baselines/histogram-tuned/model.json").write_text("{}")
    cli("experiment", "tune", "histogram", edits, "--overwrite")
    assert sbdkit.load_detector("histogram-tuned").threshold


def test_liu_is_tuned_on_synthetic_videos(cli, clips):
    options = ["-n", 2, "--frames", 900, "--distractions", 5, "--size", "64x48", "--test-share", 0, "-j", 1]
    cli("synth", "videos", "--source", clips, *options, "-o", "made")
    cli("experiment", "tune", "liu", "made", "-o", "mine")
    assert sbdkit.load_detector("mine").weights_hash != sbdkit.load_detector("liu").weights_hash
    assert json.loads(Path("mine/model.json").read_text())["training"]["f1"] > 0.7


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["stages", "--gt", "labelled", "-d", "histogram"], 2, "not a DeepSBD model"),
        (["wipes", "--source", "labelled", "--baseline", "histogram"], 2, "not a Liu-style model"),
        (["ucf101", "--source", "labelled"], 1, "has no UCF101 clip"),
        (["training-sets", "--gt", "labelled", "--recipe", "fast-finetune"], 1, "does not train DeepSBD"),
        (["tune", "liu", "labelled"], 1, "too little data"),
    ],
)
def test_a_wrong_call_is_explained(cli, arguments, status, message):
    write_edited_dataset(Path("labelled"), one=[(29, 30)])
    assert message in cli("experiment", *arguments, status=status).stderr

import json
from functools import partial
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import sbdkit
from sbdkit import Kind, Transition
from sbdkit.core.workspace import Workspace, bundled
from sbdkit.detectors.fast.detector import SHIPPED_MODEL
from sbdkit.detectors.fast.layout import CUT, GRADUAL, Architecture
from sbdkit.detectors.fast.torch_stage import load_network
from sbdkit.training import load_recipe, train
from sbdkit.training.bootstrap import MAX_PLACES, NO_PLACES, with_errors, wrong_gaps
from sbdkit.training.fast_samples import make_batch, make_targets, vary
from sbdkit.training.feed import Batch, Replay, fresh_batches
from sbdkit.training.sources import training_videos
from sbdkit.training.task import make_task
from tests.support.edited import write_edited_dataset

RECIPE = """
network = "fast"

[schedule]
steps = 12
batch = 2
optimiser = "muon"
learning_rate = 0.01
checkpoint_steps = 4

[settings]
sequence_frames = 32
validation_sequences = 2
bootstrap_share = 0.9

[[data]]
name = "S"
kind = "synthetic"
dataset = "labelled"

[[data]]
name = "r"
kind = "real"
dataset = "labelled"
"""


@pytest.fixture
def recipe():
    write_edited_dataset(Path("labelled"), one=[(29, 30), (50, 60)], two=[(44, 45)])
    Path("tiny.toml").write_text(RECIPE)
    return Path("tiny.toml")


def test_the_workers_of_a_gpu_make_the_same_batches(recipe):
    make = partial(make_batch, first_task(recipe).sequences, 3, 40, [0])
    alone = [make(step) for step in range(4)]
    assert not torch.equal(alone[0].inputs, alone[1].inputs)
    # Where workers are not forked, they get a copy.
    assert torch.equal(ForkingPickler.loads(ForkingPickler.dumps(make))(2).inputs, alone[2].inputs)
    fed = list(fresh_batches(make, range(4), torch.device("meta")))
    assert [batch.origins.labels for batch in fed] == [batch.origins.labels for batch in alone]
    assert fed[0].inputs.is_meta


def test_varied_sequences_keep_their_cuts_where_the_targets_are():
    frames = torch.full((40, 10, 2, 2, 3), 20, dtype=torch.uint8)
    frames[:, 3:] = 200
    targets = torch.from_numpy(make_targets([Transition(Kind.SHARP, 2, 3)], 10)).expand(40, -1, -1, -1)
    torch.manual_seed(0)
    frames, targets, _ = vary(Batch(frames, targets))
    cuts = frames[:, :, 0, 0, 0].diff().ne(0).int().argmax(1)
    assert set(cuts.tolist()) == {2, 6}
    assert torch.equal(targets[:, 0, :, CUT].argmax(1), cuts)
    assert not targets[:, 1, -1].any()


def test_replay_keeps_the_latest_samples_and_prefers_the_hard_ones():
    torch.manual_seed(0)
    batches = [Batch(torch.tensor([2 * step, 2 * step + 1]), torch.zeros(2)) for step in range(100)]
    replay = Replay(batches[0], focus=0.5)
    for batch in batches:
        replay.add(batch, torch.tensor([0.01, 0.16]))
    drawn = torch.cat([replay.draw(2)[1].inputs for _ in range(500)])
    assert drawn.min() >= 72
    assert (drawn % 2).float().mean() == pytest.approx(0.8, abs=0.05)


def test_a_time_limit_ends_the_training_with_a_model_of_the_given_width(recipe):
    recipe.write_text(RECIPE.replace("steps = 12", "steps = 1000000\nminutes = 1e-9"))
    recipe.write_text(recipe.read_text().replace("[settings]", "[settings]\narchitecture = {width = 0.5}"))
    folder = train(recipe, "model")
    assert json.loads((folder / "model.json").read_text())["training"]["step"] == 1
    assert load_network(folder).head.logits.in_features == 48


def test_training_learns_and_resumes_exactly_after_a_kill(recipe):
    def die_at_step_six(name, done, total):
        if done == 6:
            raise KeyboardInterrupt

    text = RECIPE.replace("batch = 2", "batch = 2\nreuse = 3\nfocus = 0.5")
    recipe.write_text(text)
    before = torch.get_rng_state()
    whole = train(recipe, "whole")
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, "resumed", progress=die_at_step_six)
    assert not Path("resumed/model.json").exists()

    recipe.write_text(text.replace("0.01", "0.02"))
    with pytest.raises(sbdkit.InputError, match="belongs to another recipe"):
        train(recipe, "resumed")
    recipe.write_text(text)
    steps = []
    resumed = train(recipe, "resumed", progress=lambda name, done, total: steps.append(done))

    assert steps[0] == 4
    assert (resumed / "weights.safetensors").read_bytes() == (whole / "weights.safetensors").read_bytes()
    log = np.genfromtxt(resumed / "training.csv", delimiter=",", names=True)
    assert log["step"].tolist() == [4, 8, 12]
    assert log["loss"][-1] < log["loss"][0]
    assert (resumed / "training.png").stat().st_size > 0


def test_fine_tuning_gives_a_detector_and_never_replaces_one(recipe, cli):
    folder = cli("train", "fast-finetune", "--data", "labelled", "--steps", "1").stdout.strip()
    tuned, shipped = (load_file(Path(model) / "weights.safetensors") for model in (folder, SHIPPED_MODEL))
    assert 0 < (tuned["head.logits.weight"] - shipped["head.logits.weight"]).abs().max() < 0.01
    found = sbdkit.detect("labelled/two.mp4", "fast-finetune-trained").transitions
    assert [row[:3] for row in found] == [("sharp", 44, 45)]
    again = cli("train", "fast-finetune", "--data", "labelled", status=1)
    assert "already holds a trained model" in again.stderr


def first_task(recipe):
    workspace = Workspace.find(None)
    return make_task(load_recipe(recipe, workspace), workspace, torch.device("cpu"))


def test_errors_are_false_alarms_away_from_labels_and_missed_transitions():
    probabilities = np.zeros(80)
    probabilities[[5, 20, 22, 50, 70]] = 0.4, 0.9, 0.9, 0.9, 0.3
    labels = [Transition(Kind.SHARP, 20, 21), Transition(Kind.FADE, 30, 41), Transition(Kind.IGNORE, 48, 52)]
    assert wrong_gaps(probabilities, [*labels, Transition(Kind.SHARP, 70, 71)]).tolist() == [5, 35, 70]


def test_a_place_is_listed_once_and_the_oldest_make_room():
    places = with_errors(NO_PLACES, 1, 2, np.array([3, 5, 40]))
    assert with_errors(places, 1, 2, np.array([9])).tolist() == [[1, 2, 32], [1, 2, 0]]
    assert set(with_errors(places, 1, 3, np.arange(MAX_PLACES) * 16)[:, 1]) == {3}


def test_training_lists_its_false_alarms_and_draws_samples_around_them(recipe):
    """The labels leave out the cut of the second video, so finding it is a false alarm."""
    recipe.write_text(RECIPE.replace('"fast"', '"fast"\nstart_from = "fast"').replace("= 4", "= 8"))
    Path("labelled/transitions.csv").write_text(
        "video,kind,pre_frame,post_frame\none,sharp,29,30\none,dissolve,50,60\n"
    )
    task = first_task(recipe)
    task.network.eval()
    list(task.losses(range(24)))
    places = task.state["errors"].numpy()
    assert [1, 1, 32] in places.tolist()

    task.sequences.revisit(np.repeat([[1, 1, 44]], 200, 0), 0.9)
    shown = [edit.rows["old"]["picture"] for _, edit in task.sequences.plan(40, 16, [0])]
    assert (
        sum(each["clip"][0] == 1 and each["frame"].min() <= 44 <= each["frame"].max() for each in shown) > 30
    )


def test_a_network_grows_without_a_setback_and_is_calibrated_on_held_out_videos(recipe):
    released = Path(__file__).parents[1] / "released/format-1/models/fast"
    larger = "held_out_videos = ['two']\narchitecture = {flow = true, encoder_dilations = [1, 2, 4, 1]}\n"
    text = RECIPE.replace('"fast"', f'"fast"\nstart_from = "{released.as_posix()}"')
    recipe.write_text(text.replace("[settings]\n", f"[settings]\n{larger}"))
    task = first_task(recipe)
    plans = task.sequences.plan(12, 32, [0])
    assert {clip for _, edit in plans for clip in edit.rows["old"]["picture"]["clip"]} <= {-1, 0}
    frames = task.sequences.render(plans[:1])
    with torch.no_grad():
        torch.testing.assert_close(
            task.network.eval()(frames), load_network(released).eval()(frames), atol=0.01, rtol=0
        )
    Path("grown").mkdir()
    task.export(Path("grown"), {})
    settings = sbdkit.load_detector("grown").settings
    assert settings.architecture == Architecture(True, (1, 2, 4, 1))
    assert settings.calibration.offsets["sharp"] > 0
    assert [row[:3] for row in sbdkit.detect("labelled/two.mp4", "grown").transitions] == [("sharp", 44, 45)]


def test_videos_of_a_test_split_are_never_trained_on(recipe):
    Path("labelled/videos.csv").write_text("video,file,split\none,one.mp4,test\ntwo,two.mp4,train\n")
    loaded = load_recipe(recipe)
    videos = training_videos(loaded, loaded.data[0], Workspace.find())
    assert [(video.id, video.frames) for video in videos] == [("two", 90)]


def test_ignore_ranges_teach_nothing():
    rows = [Transition(Kind.SHARP, 3, 4), Transition(Kind.IGNORE, 8, 9), Transition(Kind.FADE, 12, 16)]
    targets, weights = make_targets(rows, 20)
    assert np.flatnonzero(targets[:, CUT]).tolist() == [3]
    assert np.flatnonzero(targets[:, GRADUAL]).tolist() == [12, 13, 14, 15]
    assert np.flatnonzero(~weights.any(1)).tolist() == [7, 8, 9, 19]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps = 12", "steps = 0", "tiny.toml: schedule.steps"),
        ("batch =", "bach =", "schedule.bach: no such key"),
        ("sequence_frames = 32", 'held_out_effects = ["sparkle"]', "no effect or matte family 'sparkle'"),
        ("sequence_frames = 32", 'held_out_videos = ["three"]', "no training video 'three'"),
        ("sequence_frames = 32", "architecture = {flw = true}", "settings.architecture.flw: no such key"),
        ("sequence_frames = 32", "architecture = {head_dilations = [0]}", "give 1 to 32 dilations"),
        ("[settings]", "[settings", "tiny.toml: not TOML"),
        ('"labelled"', '"absent"', "sbdkit ingest absent"),
    ],
)
def test_a_wrong_recipe_gets_one_line_and_leaves_nothing(recipe, cli, old, new, message):
    recipe.write_text(RECIPE.replace(old, new))
    assert message in cli("train", recipe, "-o", "model", status=1).stderr
    assert not Path("model").exists()


def test_unlabelled_videos_are_refused(recipe, cli):
    Path("labelled/transitions.csv").unlink()
    assert "has no labels" in cli("train", recipe, status=1).stderr


@pytest.mark.parametrize("path", sorted(bundled("baselines").glob("*/*.toml")), ids=lambda path: path.stem)
def test_every_shipped_recipe_loads_by_its_name(path):
    assert load_recipe(load_recipe(path).name).path == path

from dataclasses import replace

import pytest
import torch

from sbdkit.core.errors import InputError
from sbdkit.detectors import load_detector
from sbdkit.detectors.deepsbd.settings import NetworkSettings
from sbdkit.training import load_recipe, train
from sbdkit.training.deepsbd_task import DeepSbdSettings
from sbdkit.training.windows import UNCLEAR, label_windows, shows_its_transitions
from tests.support.deepsbd_recipe import RECIPE, write_recipe
from tests.support.labels import row

pytestmark = pytest.mark.filterwarnings("ignore:.*unrelated videos")


@pytest.mark.parametrize(
    ("rows", "classes", "expected"),
    [
        ([], 4, 0),
        ([(0, 1)], 4, 2),
        ([(14, 15)], 4, 2),
        ([(15, 16)], 4, 0),
        ([(3, 4), (9, 10)], 4, 2),
        ([(3, 5)], 4, 1),
        ([(9, 19)], 4, 1),
        ([(10, 19)], 4, UNCLEAR),
        ([(3, 12, "wipe")], 4, 3),
        ([(3, 12, "wipe")], 3, 1),
        ([(1, 2), (4, 12)], 4, UNCLEAR),
        ([(15, 18, "ignore")], 4, UNCLEAR),
        ([(0, 2, "ignore"), (7, 8)], 4, UNCLEAR),
    ],
)
def test_a_window_is_labelled_by_what_it_shows(rows, classes, expected):
    assert label_windows(20, [row(*each) for each in rows], classes)[0] == expected


def test_the_blank_of_a_fade_teaches_nothing():
    brightening = (10 * torch.arange(16, dtype=torch.uint8)).reshape(-1, 1, 1, 1).expand(-1, 4, 4, 3)
    assert shows_its_transitions(brightening, 5, [row(0, 30, "fade"), row(40, 41)])
    assert not shows_its_transitions(0 * brightening, 5, [row(0, 30, "fade")])


def test_training_resumes_exactly_and_goes_on_from_weights():
    def die_at_step_three(name, done, total):
        if done == 3:
            raise KeyboardInterrupt

    whole = train(write_recipe(), "whole")
    with pytest.raises(KeyboardInterrupt):
        train("tiny.toml", "resumed", progress=die_at_step_three)
    resumed = train("tiny.toml", "resumed")
    assert (resumed / "weights.safetensors").read_bytes() == (whole / "weights.safetensors").read_bytes()

    further = train(
        write_recipe('start_from = "whole"' + RECIPE.replace("rate = 0.01", "rate = 1e-9")), "further"
    )
    weights = [load_detector(folder).classifier.network.fc7.weight for folder in (whole, further)]
    assert torch.allclose(*weights, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["S"]', '["r"]', "no synthetic source 'r'"),
        ("svm_windows = 4", "class_shares = [1, 2, 3]", "one for each of 4 classes"),
        ("side = 16", "sides = 16", "network.sides: no such key"),
        ("[schedule]", 'start_from = "deepsbd"\n[schedule]', "differs from that of deepsbd"),
    ],
)
def test_a_wrong_setting_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        train(write_recipe(RECIPE.replace(old, new)), "model")


def test_the_papers_recipe_is_the_papers_and_trains_when_shrunk():
    recipe = load_recipe("deepsbd-paper")
    settings = recipe.settings_as(DeepSbdSettings)
    assert settings.network == NetworkSettings()
    assert not settings.stages.narrow_cuts
    assert recipe.schedule.steps * recipe.schedule.batch == 6 * 3 * settings.segments_per_class

    write_recipe()
    small = {"network": {"width": 0.01, "side": 16}, "svm_windows": 4, "validation_windows": 2}
    recipe = replace(
        recipe, schedule=replace(recipe.schedule, steps=3, batch=2), settings=recipe.settings | small
    )
    folder = train(recipe.with_datasets({source.dataset: "labelled" for source in recipe.data}), "model")
    assert load_detector(folder).classifier.svm_fc8.weight.shape == (3, 3)

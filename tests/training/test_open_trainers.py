"""Another package's trainer, and the options of `sbdkit train`."""

import json
import sys
from pathlib import Path

import pytest

import sbdkit
from tests.support.grey_videos import write_cut

PACKAGE = """
import json

import numpy as np
import torch


class Task:
    def __init__(self, recipe, workspace, device):
        self.network, self.state = torch.nn.Linear(1, 1), {}

    def losses(self, steps):
        for _ in steps:
            yield self.network.weight.square().sum()

    def validate(self):
        return None

    def export(self, folder, training):
        model = {"format_version": 1, "network": "steps", "threshold": 0.5, "training": training}
        (folder / "model.json").write_text(json.dumps(model))


class Detector:
    def __init__(self, folder):
        self.steps = json.loads((folder / "model.json").read_text())["training"]["step"]

    def scan(self, batches):
        yield np.concatenate([batch.indices == self.steps for batch in batches])
"""
RECIPE = """
network = "steps"
schedule = {steps = 2, batch = 1, learning_rate = 0.1}
data = [{name = "r", kind = "real", dataset = "unread"}]
"""


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("stepping.py").write_text(PACKAGE)
    Path("stepping-1.dist-info").mkdir()
    Path("stepping-1.dist-info/METADATA").write_text("Name: stepping\nVersion: 1\n")
    Path("stepping-1.dist-info/entry_points.txt").write_text(
        "[sbdkit.detectors]\nsteps = stepping:Detector\n[sbdkit.trainers]\nsteps = stepping:Task\n"
    )
    Path("recipe.toml").write_text(RECIPE)
    yield
    sys.modules.pop("stepping", None)


def test_an_installed_trainer_makes_a_model_that_detects(cli, installed):
    def cuts():
        return [each.pre_frame for each in sbdkit.detect("a.mp4", "model").transitions]

    write_cut("a.mp4", 4)
    call = ("train", "recipe.toml", "-o", "model")
    assert json.loads(cli(*call, "--json").stdout) == {"folder": "model"}
    assert "--overwrite" in cli(*call, "--steps", 3, status=1).stderr
    assert cuts() == [2]
    cli(*call, "--steps", 3, "--overwrite")
    assert cuts() == [3]


def test_an_unknown_network_is_refused_with_the_known_ones(cli, installed):
    Path("recipe.toml").write_text(RECIPE.replace('"steps"', '"other"'))
    assert "'other' is none of steps, fast, deepsbd" in cli("train", "recipe.toml", status=1).stderr

import numpy as np
import pytest
import torch

from sbdkit.detectors import load_detector
from sbdkit.detectors.base import identity
from sbdkit.detectors.blocks import Block
from sbdkit.detectors.deepsbd.network import C3dSbd
from sbdkit.detectors.deepsbd.settings import NetworkSettings, Stages
from sbdkit.detectors.deepsbd.stages import RECORD, THUMBNAIL_SIDE, find_transitions
from sbdkit.video import Size
from tests.support.filmed import shot

# Channels, time, height and width, from the paper's Table I.
FEATURE_MAPS = {
    "conv1": (96, 14, 55, 55),
    "pool1": (96, 12, 27, 27),
    "conv2": (256, 12, 29, 29),
    "pool2": (256, 10, 14, 14),
    "conv3": (384, 10, 14, 14),
    "conv4": (384, 10, 14, 14),
    "conv5": (256, 10, 14, 14),
    "pool5": (256, 8, 7, 7),
    "fc6": (2048,),
    "fc7": (2048,),
    "fc8": (3,),
}


@pytest.mark.parametrize("normalisation", ["lrn", "batch"])
def test_the_feature_maps_are_the_papers(normalisation):
    shapes = {}
    with torch.device("meta"):
        network = C3dSbd(NetworkSettings(normalisation=normalisation))
        names = {layer: path.rpartition(".")[2] for path, layer in network.named_modules()}
        for layer in names:
            layer.register_forward_hook(lambda layer, _, out: shapes.update({names[layer]: out.shape[1:]}))
        network(torch.zeros(2, 16, 112, 112, 3))
    assert {name: shapes[name] for name in FEATURE_MAPS} == FEATURE_MAPS


@pytest.mark.parametrize(("classes", "parameters"), [(3, 219_687_875), (4, 219_687_875 + 2049)])
def test_the_number_of_parameters_is_the_papers(classes, parameters):
    with torch.device("meta"):
        assert sum(each.numel() for each in C3dSbd(NetworkSettings(classes)).parameters()) == parameters


@pytest.mark.parametrize("side", [16, 17, 31, 32, 48, 50])
def test_any_side_and_width_runs(side):
    assert C3dSbd(NetworkSettings(4, 0.01, side))(torch.zeros(1, 16, side, side, 3)).shape == (1, 4)


def decided(labels, cuts, blended=False, **stages):
    """What follows from windows labelled by letters, over shots that change after each frame of `cuts`."""
    measures = np.zeros(8 * len(labels) + 8, RECORD)
    for number, first in enumerate([0, *(cut + 1 for cut in cuts)]):
        measures["thumbnail"][first:] = shot(number, len(measures) - first, Size(*[THUMBNAIL_SIDE] * 2))
    for cut in cuts if blended else ():
        measures["thumbnail"][cut] = measures["thumbnail"][[cut - 1, cut + 1]].mean(0)
    measures["svm_fc8"][:-8:8] = [[5 if label == kind else -5 for kind in "gsw"] for label in labels]
    measures["svm_fc6"] = measures["softmax"] = -5
    found = find_transitions(Block(measures, 0, range(len(measures))), Stages(**stages))
    return [each[:3] for each in found]


WIDE = {"narrow_cuts": False}


@pytest.mark.parametrize(
    ("labels", "cuts", "stages", "expected"),
    [
        (".ss.", [18], {}, [("sharp", 18, 19)]),
        (".ss.", [18], WIDE, [("sharp", 8, 31)]),
        (".ss.", [18], WIDE | {"merge": False}, [("sharp", 8, 23), ("sharp", 16, 31)]),
        (".ss.", [18], {"classifier": "softmax"}, []),
        (".ss.", [18], {"classifier": "svm_fc6"}, []),
        (".ss.", [17, 21], {}, [("sharp", 17, 18), ("sharp", 21, 22)]),
        ("s.s.", [4, 28], WIDE, [("sharp", 0, 15), ("sharp", 16, 31)]),
        ("g.g.", [15], WIDE, [("gradual", 0, 31)]),
        ("g..g", [7, 30], WIDE, [("gradual", 0, 15), ("gradual", 24, 39)]),
        (".ww.", [18], {}, [("wipe", 12, 27)]),
        (".gg.", [18], {"merge": False}, [("gradual", 12, 19), ("gradual", 20, 27)]),
        (".gg.", [], {}, []),
        (".gg.", [], {"histogram_step": False}, [("gradual", 12, 27)]),
    ],
)
def test_each_stage(labels, cuts, stages, expected):
    assert decided(labels, cuts, **stages) == expected


def test_blended_cuts_in_a_fast_edit_are_not_merged_into_one_gradual():
    cuts = [18, 31, 44]
    assert decided(".ggggg.", cuts, blended=True) == [("gradual", cut - 1, cut + 1) for cut in cuts]
    assert decided(".ggggg.", cuts, blended=True, histogram_step=False, **WIDE) == [("gradual", 8, 55)]


def test_a_stored_run_is_not_reused_for_other_stages():
    detector = load_detector("deepsbd")
    assert identity(detector.with_stages(merge=False)) != detector.weights_hash
    assert identity(detector.with_stages()) == detector.weights_hash

"""What DeepSBD and its baselines have in common."""

import json
import shutil
from functools import cache
from importlib import import_module
from itertools import count

import numpy as np
import pytest

from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Kind
from sbdkit.detectors import DETECTORS, load_detector
from sbdkit.detectors.blocks import BLOCK_FRAMES, settle_overlaps, split_into_blocks
from sbdkit.video import FrameBatch
from tests.support.filmed import detections, joined, scan, shot
from tests.support.labels import row

loaded = cache(load_detector)


@pytest.fixture(params=["histogram", "liu", "deepsbd", "liu+"])
def detector(request):
    return loaded(request.param)


@pytest.mark.parametrize("pre", [7, 15, 19, 20, 44])
def test_a_cut_is_placed_exactly(detector, pre):
    found = detections(detector, joined("sharp", pre, pre + 1, 50, detector.frame_size))
    assert [each[:3] for each in found] == [(Kind.SHARP, pre, pre + 1)]


@pytest.mark.parametrize("kind", ["dissolve", "fade"])
def test_a_gradual_is_found_once(detector, kind):
    (found,) = detections(detector, joined(kind, 42, 58, 100, detector.frame_size))
    assert found.is_gradual
    assert 30 <= found.pre_frame < 50 < found.post_frame <= 70


@pytest.mark.parametrize("name", ["deepsbd", "liu"])
def test_a_wipe_is_found_once(name):
    (found,) = detections(loaded(name), joined("wipe", 24, 36, 64, loaded(name).frame_size))
    assert found.is_gradual
    assert found.pre_frame < 30 < found.post_frame


@pytest.mark.parametrize("frames", [1, 2, 3, 8, 9, 17, 60])
@pytest.mark.parametrize("brightness", [0, 1])
def test_one_shot_of_any_length_has_no_transition(detector, frames, brightness):
    candidates, scores = scan(detector, brightness * shot(0, frames, detector.frame_size))
    assert not [each for each in candidates if each.passes(detector.threshold)]
    assert len(scores) == frames


def test_batching_changes_nothing_and_a_cut_between_blocks_counts_once(detector):
    pixels = joined("sharp", BLOCK_FRAMES - 1, BLOCK_FRAMES, BLOCK_FRAMES + 130, detector.frame_size)
    candidates, scores = scan(detector, pixels, 37)
    assert (candidates, scores) == scan(detector, pixels, 1000)
    assert [each.post_frame for each in candidates if each.passes(detector.threshold)] == [BLOCK_FRAMES]
    assert np.argmax(scores) == BLOCK_FRAMES - 1


def test_findings_come_before_the_video_ends(detector):
    pixels = joined("sharp", 49, 50, 100, detector.frame_size)
    endless = (FrameBatch(pixels, np.arange(at, at + 100), np.zeros(100)) for at in count(0, 100))
    assert 50 in [each.post_frame for each in next(detector.scan(endless)).candidates]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("histogram", {"cut_peak": 0}, "cut_peak"),
        ("histogram", {"colour": 1}, "colour"),
        ("liu", {"wipe_misfit": "low"}, "wipe_misfit"),
        ("deepsbd", {"stages": {"classifier": "forest"}}, "stages.classifier"),
        ("deepsbd", {"network": {"side": 4}}, "network.side"),
        ("deepsbd", {"network": {"width": 0.05, "side": 32}}, "not the weights"),
    ],
)
def test_wrong_settings_are_named(tmp_path, name, damage, message):
    folder = shutil.copytree(
        import_module(DETECTORS[name].partition(":")[0]).SHIPPED_MODEL, tmp_path / "model"
    )
    fields = json.loads((folder / "model.json").read_text())
    fields["settings"] |= damage
    (folder / "model.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=message):
        load_detector(folder)


@pytest.mark.parametrize("frames", [0, 1, 10, 13, 14, 37])
@pytest.mark.parametrize("parts", [1, 4])
def test_blocks_own_each_frame_once_with_its_margins(frames, parts):
    blocks = list(split_into_blocks(np.array_split(np.arange(frames), parts), 10, 3))
    assert [frame for block in blocks for frame in block.measures[block.own]] == list(range(frames))
    for number, block in enumerate(blocks):
        assert list(block.measures) == list(range(max(10 * number - 3, 0), min(10 * number + 13, frames)))
        assert block.first_frame == block.measures[0]


@pytest.mark.parametrize(
    ("given", "settled"),
    [
        ([(4, 5, 0.9), (5, 6, 0.8)], [(4, 5, 0.9), (5, 6, 0.8)]),
        ([(4, 5, 0.9), (4, 5, 0.8)], [(4, 5, 0.9)]),
        ([(4, 5, 0.9), (7, 12, "fade", 0.6)], [(4, 12, "fade", 0.9)]),
        ([(4, 5, 0.9), (8, 12, 0.6)], [(4, 5, 0.9), (8, 12, 0.6)]),
        ([(4, 5, 0.9), (0, 12, 0.3)], [(4, 5, 0.9)]),
        ([(4, 5, 0.9), (5, 12, 0.3)], [(4, 5, 0.9), (5, 12, 0.3)]),
    ],
)
def test_overlaps_are_settled(given, settled):
    assert settle_overlaps([row(*each) for each in given], gap=2) == [row(*each) for each in settled]

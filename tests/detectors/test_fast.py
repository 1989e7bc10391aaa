import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sbdkit
from sbdkit import Kind, Transition
from sbdkit.detectors.blocks import logistic
from sbdkit.detectors.fast.borders import without_borders
from sbdkit.detectors.fast.calibration import Calibration
from sbdkit.detectors.fast.decisions import find_candidates
from sbdkit.detectors.fast.detector import SHIPPED_MODEL
from sbdkit.detectors.fast.flow import FlowFeatures
from sbdkit.detectors.fast.layout import CENTRE, CUT, FRAME_SIZE, GRADUAL, KIND_OUTPUTS, OUTPUTS
from sbdkit.detectors.fast.pacing import Pacer
from sbdkit.detectors.fast.torch_stage import load_network, torch_stages
from sbdkit.video import FrameBatch, Size
from tests.support.filmed import detections, joined, scan, shot


@pytest.fixture(scope="module")
def fast():
    return sbdkit.load_detector("fast")


@pytest.fixture(scope="module")
def long_edit():
    """Transitions lie across the seams of the blocks."""
    parts = [("dissolve", 118, 138, 190), ("fade", 0, 24, 180), ("wipe", 4, 24, 230), ("sharp", 39, 40, 300)]
    return np.concatenate([joined(*part, FRAME_SIZE) for part in parts])


@pytest.mark.parametrize(
    ("kind", "pre", "post", "slack"),
    [("sharp", 49, 50, 0), ("dissolve", 40, 65, 3), ("fade", 35, 65, 3), ("wipe", 40, 60, 3)],
)
def test_each_kind_is_found_placed_and_named(fast, kind, pre, post, slack):
    (found,) = detections(fast, joined(kind, pre, post, 120, FRAME_SIZE))
    assert found.kind == kind
    assert abs(found.pre_frame - pre) <= slack
    assert abs(found.post_frame - post) <= slack


def test_a_cut_to_black_a_hold_and_a_fade_in_are_one_fade(fast):
    rise = np.clip((np.arange(70) - 8) / 15, 0, 1)[:, None, None, None]
    pixels = np.concatenate([shot(0, 40, FRAME_SIZE), (shot(1, 70, FRAME_SIZE) * rise).astype(np.uint8)])
    assert [(found.kind, found.pre_frame) for found in detections(fast, pixels)] == [("fade", 39)]


@pytest.mark.parametrize("frames", [1, 2, 9, 200, 201])
def test_every_frame_of_a_single_shot_gets_a_low_score(fast, frames):
    _, scores = scan(fast, shot(0, frames, FRAME_SIZE))
    assert len(scores) == frames
    assert max(scores) < fast.threshold


@pytest.mark.parametrize("rate", [50, 60, 120])
@pytest.mark.parametrize("pre", [100, 101, 102, 198])
def test_cuts_stay_on_the_exact_frame_at_high_rates(fast, rate, pre):
    result = sbdkit.detect(joined("sharp", pre, pre + 1, 200, FRAME_SIZE), fast, rate=rate)
    assert [found[:3] for found in result.transitions] == [("sharp", pre, pre + 1)]
    assert len(result.frame_scores) == 200


@given(
    st.lists(st.sampled_from([1 / 120, 1 / 50, 1 / 25, 0.2, 2, 60]), min_size=1, max_size=40),
    st.integers(1, 9),
)
def test_pacing_puts_every_gap_back_on_its_own_frames(durations, batch_frames):
    """Each frame's pixels are its number, so what the network sees says where it came from."""
    count, pacer = len(durations), Pacer()
    pixels = np.arange(count, dtype=np.uint8).reshape(-1, 1, 1, 1)
    seconds = np.cumsum([0, *durations[:-1]])
    parts = np.split(np.arange(count), range(batch_frames, count, batch_frames))
    seen = np.concatenate(list(pacer.pace(FrameBatch(pixels[at], at, seconds[at]) for at in parts))).ravel()
    assert (seen[0], seen[-1]) == (0, count - 1)
    assert np.bincount(seen).max() <= 6
    assert len(pacer.spread(np.zeros(len(seen)), 0)) == count
    for gap, (before, after) in enumerate(pairwise(seen)):
        cut = pacer.place(Transition(Kind.SHARP, gap, gap + 1))
        assert cut is None if before == after else before <= cut.pre_frame == cut.post_frame - 1 < after


@pytest.mark.parametrize("step", [(0, 0), (1, 0), (-3, 0), (0, 2), (2, -2)])
def test_flow_measures_a_pan_and_explains_its_change(step):
    picture = torch.from_numpy(shot(0, 1, Size(72, 52))[0, ..., 1]).float()
    views = torch.stack([picture[10 - at * step[1] :, 12 - at * step[0] :][:32, :48] for at in range(2)])
    _, whole = FlowFeatures()(views[None] / views.std())
    travel, unexplained = whole[0, 10:12] / 16 * torch.tensor([48, 32]), whole[0, 13].exp()
    np.testing.assert_allclose(travel, step, atol=0.6)
    assert unexplained < 0.4 or step == (0, 0)


def test_flow_cannot_explain_a_dissolve():
    frames = torch.from_numpy(joined("dissolve", 0, 5, 4, FRAME_SIZE)[..., 1]).float()
    assert FlowFeatures()(frames[None] / frames.std())[1][1, 13].exp() > 0.6


def test_calibration_recovers_how_far_each_kind_is_overrated():
    rng, hits, false_alarms = np.random.default_rng(0), [], []
    for kind, offset in (Kind.SHARP, 0.5), (Kind.WIPE, -1.5):
        for log_odds in rng.uniform(-4, 4, 3000):
            is_hit = rng.random() < logistic(0.8 * log_odds + offset)
            (hits if is_hit else false_alarms).append(Transition(kind, 0, 1, float(logistic(log_odds))))
    fitted = Calibration.fit(hits, false_alarms)
    assert fitted.slope == pytest.approx(0.8, abs=0.06)
    assert fitted.offsets == pytest.approx(
        {"sharp": 0.5, "wipe": -1.5, "dissolve": -0.43, "fade": -0.43, "other": -0.43}, abs=0.15
    )
    scores = [fitted(Transition(Kind.WIPE, 0, 9, score)).score for score in (0, 0.5, 1)]
    assert scores == pytest.approx([0, logistic(-1.5), 1], abs=0.03)
    assert Calibration.fit([], [])(hits[0]).score == pytest.approx(hits[0].score)


def test_a_model_of_the_first_release_still_detects_and_trains(long_edit):
    folder = Path(__file__).parents[1] / "released/format-1/models/fast"
    released = sbdkit.load_detector(folder)
    encoder, head = torch_stages(folder, "cpu")
    for detector in released, replace(released, encoder=encoder, head=head):
        assert [row.kind for row in detections(detector, long_edit[:190])] == ["dissolve"]


@pytest.mark.parametrize("batches", [1, 7])
def test_heavy_borders_are_removed_until_they_go(fast, batches):
    boxed = np.pad(joined("dissolve", 100, 130, 260, Size(16, 32)), [(0, 0), (0, 0), (16, 16), (0, 0)])
    pixels = np.concatenate([boxed, shot(2, 60, FRAME_SIZE)])
    seen = np.concatenate(list(without_borders(np.array_split(pixels, batches))))
    assert np.abs(seen[:90].astype(int) - shot(0, 90, FRAME_SIZE)).mean() < 12
    assert np.array_equal(seen[260:], pixels[260:])
    assert [row.kind for row in detections(fast, pixels)] == ["dissolve", "sharp"]


def test_a_title_on_black_is_not_taken_for_a_picture_in_borders():
    title = np.zeros((50, 32, 48, 3), np.uint8)
    title[:, 12:20, 8:40:5] = 255
    assert np.array_equal(next(without_borders([title])), title)


def test_streaming_in_blocks_gives_the_result_of_one_pass(fast, long_edit):
    one_pass = fast.head(fast.encoder(long_edit))
    streamed = np.concatenate(list(fast.logits(np.array_split(long_edit, 37))))
    np.testing.assert_allclose(streamed, one_pass, atol=0.01)
    assert [row[:3] for row in scan(fast, long_edit, 31)[0]] == [row[:3] for row in find_candidates(one_pass)]


def test_the_torch_and_onnx_forms_agree(fast, long_edit):
    encoder, head = torch_stages(SHIPPED_MODEL, "cpu")
    by_torch = replace(fast, encoder=encoder, head=head)
    np.testing.assert_allclose(scan(by_torch, long_edit)[1], scan(fast, long_edit)[1], atol=0.08)
    assert [row[:3] for row in detections(by_torch, long_edit)] == [
        row[:3] for row in detections(fast, long_edit)
    ]


@torch.no_grad()
def test_mixed_precision_keeps_the_probabilities(long_edit):
    network, frames = load_network(SHIPPED_MODEL).eval(), torch.from_numpy(long_edit[None, 100:160])
    with torch.autocast("cpu", torch.bfloat16):
        mixed = network(frames)
    np.testing.assert_allclose(
        mixed[..., :3].float().sigmoid(), network(frames)[..., :3].sigmoid(), atol=0.05
    )


def test_no_tensor_of_the_network_stays_behind_on_the_cpu():
    """Like a GPU, the device "meta" refuses to mix its tensors with the CPU's."""
    network = load_network(SHIPPED_MODEL).to("meta")
    frames = torch.empty(2, 20, 32, 48, 3, dtype=torch.uint8, device="meta")
    assert network.head(network.encoder(frames)).shape == (2, 20, OUTPUTS)


@given(st.integers(0, 2**32), st.integers(1, 120))
def test_candidates_are_in_order_apart_and_inside_the_video(seed, frames):
    logits = np.cumsum(np.random.default_rng(seed).normal(0, 1.5, (frames, OUTPUTS)), 0).round() - 2
    candidates = find_candidates(logits)
    assert all(0 <= row.pre_frame < row.post_frame < frames and 0 <= row.score <= 1 for row in candidates)
    assert all((row.kind == "sharp") == (row.length == 0) for row in candidates)
    assert all(one.post_frame <= later.pre_frame for one, later in pairwise(candidates))


@pytest.mark.parametrize(("gaps", "expected"), [(slice(10, 20), [("fade", 10, 20)]), (slice(0, 20), [])])
def test_a_gradual_counts_only_between_two_shots(gaps, expected):
    logits = np.full((40, OUTPUTS), -9.0)
    logits[gaps, [GRADUAL, CENTRE, KIND_OUTPUTS.start + 1]] = 4
    logits[30, CUT] = 3
    assert [row[:3] for row in find_candidates(logits)] == [*expected, ("sharp", 30, 31)]


def test_two_graduals_that_touch_are_divided_between_their_middles():
    logits = np.full((60, OUTPUTS), -9.0)
    logits[10:50, [GRADUAL, KIND_OUTPUTS.start]] = logits[18:22, CENTRE] = logits[38:42, CENTRE] = 4
    logits[31, GRADUAL] = 2
    assert [row[:3] for row in find_candidates(logits)] == [("dissolve", 10, 31), ("dissolve", 31, 50)]


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.iterdir()) < 5_000_000


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("head.onnx", "junk", "not a usable ONNX model"),
        (
            "model.json",
            '{"format_version": 1, "network": "fast", "threshold": 0.5, "settings": {"architecture": 3}}',
            "not the settings of a fast model",
        ),
        ("model.json", "[]", "not a model written by sbdkit"),
        ("model.json", '{"format_version": 2}', "needs a newer sbdkit"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, file, content, cause):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "mine")
    (folder / file).write_text(content)
    with pytest.raises(sbdkit.InputError, match=f"{file}: .*{cause}"):
        sbdkit.load_detector(folder)


def test_an_absent_device_is_a_wrong_call():
    with pytest.raises(sbdkit.UsageError, match="no device 'cuda:99'"):
        sbdkit.load_detector("fast", device="cuda:99")

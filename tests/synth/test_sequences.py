"""Training data for other people's networks."""

import os
import pickle
import re
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import DataLoader

import sbdkit
from sbdkit import Kind, SbdkitError, SbdkitWarning, Transition, UsageError
from sbdkit.core.transitions import cut_scores
from sbdkit.synth import TARGET_KINDS, SegmentDataset, SequenceDataset, plan_segments
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.targets import frame_targets
from sbdkit.video import write_video
from tests.support.doc_examples import ROOT, run_examples
from tests.support.footage import write_clips

SMALL = {"frames": 48, "size": (24, 17)}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips"))


def changed(source, **columns):
    rows = zip(source.videos, *columns.values(), strict=True)
    videos = (replace(video, **dict(zip(columns, values, strict=True))) for video, *values in rows)
    return replace(source, videos=tuple(videos))


def flat(items):
    return [tensor.numpy().tobytes() for frames, targets in items for tensor in (frames, *targets)]


@pytest.fixture
def videos_read(monkeypatch):
    def of(dataset):
        seen, read = set(), FootageCache.read
        with monkeypatch.context() as patch:
            patch.setattr(FootageCache, "read", lambda self, clip, at: seen.add(clip) or read(self, clip, at))
            assert len(list(dataset)) == len(dataset)
        return seen

    return of


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(0, 9), st.sampled_from(TARGET_KINDS[2:])), max_size=6)
)
def test_targets_read_as_scores_give_back_their_transitions(steps):
    rows, frame = [], 0
    for shot, length, kind in steps:
        rows.append(
            Transition(Kind(kind if length else "sharp"), frame + shot, frame := frame + shot + length + 1)
        )
    targets = frame_targets(rows, frame + 2)
    found = cut_scores(targets.transition.numpy(), 0.5, weaker=False)
    assert [row[1:3] for row in found] == [row[1:3] for row in rows]
    for row, centre in zip(rows, targets.centre.nonzero()[:, 0].tolist(), strict=True):
        assert (row.post_frame - 1 - centre) - (centre - row.pre_frame) in (0, 1)
        assert {TARGET_KINDS[kind] for kind in targets.kind[row.pre_frame : row.post_frame]} == {row.kind}


def test_steps_that_touch_an_ignore_range_have_no_weight():
    targets = frame_targets([Transition(Kind.IGNORE, 0, 1), Transition(Kind.IGNORE, 5, 6)], 10)
    assert targets.weight.tolist() == [0, 0, 1, 1, 0, 0, 0, 1, 1, 0]
    assert not targets.transition.any()


def test_a_segments_targets_mark_the_steps_in_which_alpha_falls(clips):
    plan = plan_segments(clips, "ucf101-sbd", 120, size=(16, 16))
    dataset = pickle.loads(pickle.dumps(SegmentDataset(plan, per_frame=True)))
    frames, targets = next(iter(DataLoader(dataset, len(plan))))
    assert (plan.rows["pre_frame"].min(), frames.shape) == (-1, (120, 16, 16, 16, 3))
    assert np.array_equal(targets.transition[:, :-1], np.diff(plan.rows["alpha"]) < 0)
    assert targets.weight.tolist() == [[1] * 15 + [0]] * 120
    kinds = [TARGET_KINDS[kind] for kind in targets.kind.amax(1)]
    assert kinds == [("none", "dissolve", "sharp", "wipe")[label] for label in plan.rows["label"]]
    assert np.array_equal(targets.centre.sum(1), plan.rows["label"] > 0)


def test_a_sequences_cuts_are_where_its_picture_jumps(clips):
    at_cuts, elsewhere = [], []
    for frames, targets in SequenceDataset(clips, 30, effects=(), distractions=0, **SMALL):
        assert (frames.shape, frames.dtype) == ((48, 17, 24, 3), torch.uint8)
        assert targets.kind.max() <= TARGET_KINDS.index("sharp")
        steps, cuts = frames.float().diff(dim=0).abs().mean((1, 2, 3)), targets.transition[:-1] > 0
        at_cuts += steps[cuts].tolist()
        elsewhere += steps[~cuts].tolist()
    assert len(at_cuts) > 20
    assert np.median(at_cuts) > 2 * np.quantile(elsewhere, 0.99)


def test_a_join_that_cannot_be_seen_is_not_a_target(clips, monkeypatch):
    dataset = SequenceDataset(clips, 10, effects=(), **SMALL)
    cuts = [targets.transition > 0 for _, targets in dataset]
    monkeypatch.setattr(dataset._renderer, "frames", lambda rows: [0] * len(rows))
    assert torch.stack(cuts).any()
    for at, (_, targets) in zip(cuts, dataset, strict=True):
        assert not targets.transition.any() and not targets.weight[at].any()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_only_the_seed_and_the_index_decide_a_sequence(clips):
    dataset = SequenceDataset(clips, 6, seed=3, **SMALL)
    backwards = [dataset[index] for index in range(-1, -7, -1)]
    expected = flat(backwards[::-1])
    assert len(set(expected[::5])) == 6
    assert flat(DataLoader(dataset, None, num_workers=2)) == expected
    assert flat(pickle.loads(pickle.dumps(dataset))) == expected  # as spawned workers get it
    assert flat(SequenceDataset(clips, 3, seed=3, **SMALL)) == expected[:15]
    assert not set(flat(SequenceDataset(clips, 6, seed=4, **SMALL))[::5]) & set(expected)


def test_training_never_reads_a_test_video_or_its_group(clips, videos_read):
    source = changed(clips, split=["test", None, "train", "train", "Val", "train"], group="aabcde")
    assert videos_read(SequenceDataset(source, 20, **SMALL)) == {2, 3, 5}
    assert videos_read(SequenceDataset(source, 20, split="test", **SMALL)) == {0, 1, 4}


def test_an_unmarked_source_is_divided_as_the_commands_divide_it(clips, videos_read):
    plan = plan_segments(clips, "sharp")
    assert videos_read(SequenceDataset(clips, 20, **SMALL)) == set(plan.split("train").clips())


def test_a_test_set_gives_no_training_data(clips):
    source = changed(clips, split=["test"] * 6)
    with pytest.raises(SbdkitError, match="no training split"):
        SequenceDataset(source)
    with pytest.warns(SbdkitWarning, match="everything is marked for testing"):
        assert plan_segments(source, "sharp").rows["test"].all()


def test_footage_too_little_to_divide_has_no_test_side(clips):
    few = replace(clips, videos=clips.videos[:3])
    assert len(SequenceDataset(few, 5)) == 5
    with pytest.raises(SbdkitError, match="4 unrelated videos"):
        SequenceDataset(few, split="test")


def test_a_video_that_fails_late_does_not_end_the_training(clips):
    copies = [Path(shutil.copy(video.path, ".")) for video in clips.videos]
    dataset = SequenceDataset(changed(clips, path=copies, split=["train"] * 5 + ["test"]), 8, **SMALL)
    write_video(copies[0], np.zeros((1, 32, 32, 3), np.uint8))
    with pytest.warns(SbdkitWarning, match="left out clip0.mp4: has no frame"):
        assert flat(dataset) == flat(dataset)


def test_footage_beyond_the_cache_is_a_warning(clips, monkeypatch):
    monkeypatch.setenv("SBDKIT_CACHE_GB", "0.001")
    with pytest.warns(SbdkitWarning, match="SBDKIT_CACHE_GB"):
        SequenceDataset(clips)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "val"}, "train or test"),
        ({"count": 0}, "1 or more"),
        ({"size": (8, 27)}, "from 16 to 1920"),
        ({"frames": 1}, "from 2 to"),
        ({"frames": 1000, "size": (1920, 1080)}, "over 2 GB"),
        ({"seed": -1}, "seed"),
        ({"effects": ["explode"]}, "no effect 'explode'"),
        ({"hold_out": ["clocks"]}, "no matte family"),
    ],
)
def test_wrong_arguments_are_named(clips, options, message):
    with pytest.raises(UsageError, match=message):
        SequenceDataset(clips, **options)


def test_the_manuals_network_trains_plugs_in_and_scores(cli, in_process, monkeypatch):
    page = (ROOT / "docs/networks.md").read_text(encoding="utf-8")
    program = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(program.splitlines()) <= 40
    Path("tiny.py").write_text(program, encoding="utf-8")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # `-d` adds the file's folder
    assert run_examples("docs/networks.md", cli) == 2
    (scored,), _ = sbdkit.score_runs("held-out", detectors=["tiny.py:Tiny"])
    assert scored.f1 > 0.4
    # Untrained filters find cuts too, so learning shows in the loss.
    frames, targets = next(iter(DataLoader(SequenceDataset(split="test", size=(32, 18)), 48)))
    tiny = runpy.run_path("tiny.py")["Tiny"]
    torch.manual_seed(0)
    before, after = (
        binary_cross_entropy_with_logits(network(frames), targets.transition, targets.weight).item()
        for network in (tiny(weights=None), tiny())
    )
    assert after < 0.95 * before

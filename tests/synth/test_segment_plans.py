from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from sbdkit import Dataset, InputError, Kind, SbdkitError, SbdkitWarning, Transition, UsageError, Video
from sbdkit.synth import Label, Wipes, load_segments, plan_segments
from sbdkit.synth.mattes import MATTES
from sbdkit.synth.segments.manifest import write_manifest
from sbdkit.synth.segments.pools import POOL_FRAMES


def source(count=20, frames=300, **fields):
    """Planning opens no file."""
    videos = [
        Video(
            f"v{index}", path=Path(f"v{index}.mp4"), frames=frames, **{k: v(index) for k, v in fields.items()}
        )
        for index in range(count)
    ]
    return Dataset("source", tuple(videos))


def clips(rows):
    return set(np.r_[rows["old_clip"], rows["new_clip"]].tolist()) - {-1}


@pytest.mark.parametrize(
    ("preset", "count", "expected"),
    [
        ("sbd-syn", None, [110_170, 116_259, 104_080, 0]),
        ("ucf101-sbd", None, [13_331] * 4),
        ("sbd-syn", 100, [33, 33, 34, 0]),
        ("ucf101-sbd", 8, [2, 2, 2, 2]),
        ("sharp", 1, [0, 0, 1, 0]),
        ("wipes", 68_750, [0, 0, 0, 68_750]),
    ],
)
def test_presets_are_balanced_with_a_fifth_for_testing(preset, count, expected):
    rows = plan_segments(source(), preset, count).rows
    assert np.bincount(rows["label"], minlength=4).tolist() == expected
    assert rows["test"].sum() == round(len(rows) / 5)
    assert np.bincount(rows["label"][rows["test"]], minlength=4) == pytest.approx(
        np.divide(expected, 5), abs=1
    )


def test_alpha_falls_from_one_to_zero_exactly_between_the_labelled_frames():
    rows = plan_segments(source(), "ucf101-sbd", 4000).rows
    time, alpha = np.arange(16), rows["alpha"]
    assert ((alpha == 1) == (time <= rows["pre_frame"][:, None])).all()
    assert ((alpha == 0) == (time >= rows["post_frame"][:, None])).all()
    assert (np.diff(alpha) <= 0).all()
    lengths = rows["post_frame"] - rows["pre_frame"] - 1
    assert set(lengths[rows["label"] == Label.GRADUAL]) == set(range(1, 17))
    assert set(lengths[rows["label"] == Label.SHARP]) == {0}
    assert set(rows["pre_frame"][rows["label"] == Label.SHARP]) == set(range(15))
    assert (alpha[rows["label"] == Label.NONE] == 1).all()


def test_dissolves_are_sorted_uniform_draws_and_not_ramps():
    rows = plan_segments(source(), "dissolves", 20_000).rows
    alpha = rows["alpha"][rows["post_frame"] - rows["pre_frame"] == 4]
    draws = alpha[(alpha > 0) & (alpha < 1)].reshape(-1, 3)
    # The order statistics of three uniform draws
    assert draws.mean(axis=0) == pytest.approx([0.75, 0.5, 0.25], abs=0.02)
    assert draws.var(axis=0) == pytest.approx([3 / 80, 1 / 20, 3 / 80], rel=0.15)


def test_windows_keep_the_margin_from_transitions_and_ignore_ranges():
    labels = (
        Transition(Kind.SHARP, 39, 40),
        Transition(Kind.IGNORE, 70, 80),
        Transition(Kind.FADE, 110, 120),
    )
    rows = plan_segments(source(6, 150, rows=lambda _: labels), "sharp", 3000, margin=5).rows
    starts = {*range(20), *range(45, 50), *range(86, 91), *range(125, 135)}
    assert set(rows["old_frame"]) == set(rows["new_frame"]) == starts


@pytest.mark.parametrize("split", [lambda _: None, lambda _: "train", lambda i: "Test" if i < 5 else "train"])
def test_training_and_testing_share_no_group_whatever_the_seed(split):
    footage = source(group=lambda index: f"g{index // 2}", split=split)
    rows = np.concatenate([plan_segments(footage, "sharp", 500, seed=seed).rows for seed in range(3)])
    train, test = ({clip // 2 for clip in clips(rows[rows["test"] == side])} for side in (False, True))
    assert train | test == set(range(10))
    assert not train & test
    assert (rows["old_clip"] // 2 != rows["new_clip"] // 2).all()
    if split(0) == "Test":
        assert test == {0, 1, 2}


def test_mattes_are_used_equally_often_and_families_can_be_held_out():
    rows = plan_segments(source(), "wipes", 980).rows
    assert set(Counter(rows["matte"].tolist()).values()) == {5}
    rows = plan_segments(source(), "wipes", 980, wipes=Wipes(hold_out=["clock", "clouds"])).rows
    train, test = (
        {MATTES[matte].family for matte in rows["matte"][rows["test"] == s]} for s in (False, True)
    )
    assert test == {"clock", "clouds"}
    assert train == {matte.family for matte in MATTES} - test


def test_the_seed_decides_the_rows():
    first, again, other = (plan_segments(source(), "ucf101-sbd", 50, seed=seed).rows for seed in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()


def test_a_huge_source_is_worked_through_in_pools_and_a_small_job_samples_it():
    footage = source(1000, 35_000)
    rows = plan_segments(footage, "sharp", 50_000).rows
    assert (np.diff(rows["pool"]) >= 0).all()
    pools = [clips(rows[rows["pool"] == pool]) for pool in np.unique(rows["pool"])]
    assert max(map(len, pools)) * 35_000 < 1.2 * POOL_FRAMES
    assert sum(map(len, pools)) == len(clips(rows)) > 40
    assert len(clips(plan_segments(footage, "sharp", 200).rows)) == 16


def test_one_edited_video_gives_training_rows_that_join_its_shots():
    with pytest.warns(SbdkitWarning, match="everything is marked for training"):
        rows = plan_segments(source(1, 100, rows=lambda _: (Transition(Kind.SHARP, 49, 50),)), "sharp").rows
    assert not rows["test"].any()
    assert ((rows["old_frame"] < 50) != (rows["new_frame"] < 50)).all()


@pytest.mark.parametrize(
    ("footage", "options", "error", "message"),
    [
        (source(1), {}, SbdkitError, "too little footage: a transition needs 2"),
        (source(9, 15), {}, SbdkitError, "too little footage: a transition needs 2"),
        (source(3), {"test_share": 0.5}, SbdkitError, "too little footage: separate"),
        (source(split=lambda i: "train" if i else "test"), {}, SbdkitError, "testing needs 2 videos"),
        (source(), {"preset": "fades"}, UsageError, "no preset"),
        (source(), {"count": 10**9}, UsageError, "from 1 to 5,000,000"),
        (source(), {"seed": 2**63}, UsageError, "seed"),
        (source(), {"test_share": float("nan")}, UsageError, "test share"),
        (source(), {"wipes": Wipes(hold_out=["clocks"])}, UsageError, "no matte family 'clocks'"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused(footage, options, error, message):
    with pytest.raises(error, match=message):
        plan_segments(footage, **options)


def test_the_manifest_keeps_every_row_and_refuses_a_newer_format(tmp_path):
    plan = plan_segments(source(), "ucf101-sbd", 40, seed=3, size=(64, 48))
    write_manifest(plan, tmp_path)
    loaded = load_segments(tmp_path)
    assert (loaded.rows.tobytes(), loaded.seed, loaded.size) == (plan.rows.tobytes(), 3, (64, 48))
    table = pq.read_table(tmp_path / "segments.parquet")
    for row in table.to_pylist():
        assert (row["new_video"] is None) == (row["pre_frame"] is None) == (row["label"] == "none")
        assert (row["matte"] is not None) == (row["label"] == "wipe")
    pq.write_table(table.replace_schema_metadata({"sbdkit": '{"format_version": 2}'}), "segments.parquet")
    with pytest.raises(InputError, match="newer"):
        load_segments(tmp_path)
    (tmp_path / "segments.parquet").write_text("something else")
    with pytest.raises(InputError, match="not a manifest of segments"):
        load_segments(tmp_path)

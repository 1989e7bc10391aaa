from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit import Kind, Transition, UsageError, Video
from sbdkit.synth.edits import EFFECTS, Editor, Style, plan_excerpt
from sbdkit.synth.edits.edit import retime
from sbdkit.synth.edits.sampler import Sampler
from sbdkit.synth.plan import Mix, neutral_rows
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.takes import Take, clean_takes
from sbdkit.video import Size

SIZE = Size(24, 16)
TAKES = [Take(clip, 10, 30, f"group{clip // 2}") for clip in range(6)]
seeds = st.integers(0, 2**32)


class Patterns:
    """Each clip is a still pattern of its own."""

    size = SIZE

    def read(self, clip, frames):
        pattern = np.random.default_rng(clip).integers(30, 226, (SIZE.height, SIZE.width, 3), np.uint8)
        return np.repeat(pattern[None], len(frames), 0)


def plan(seed, frames=200, **style):
    return Editor(TAKES, Patterns(), Style(**style)).plan(frames, np.random.default_rng(seed))


def test_no_tensor_of_the_renderer_stays_behind_on_the_cpu():
    """Like a GPU, the device "meta" refuses to mix its tensors with the CPU's."""
    edits = [plan(seed, cut_share=0.1, distractions=5) for seed in range(20)]
    edits += [plan(0, cut_share=0, distractions=0, effects=[name]) for name in EFFECTS]
    rows = np.concatenate([edit.rows for edit in edits])
    assert set(rows["mix"][rows["progress"] > 0]) == set(Mix)
    frames = Renderer(Patterns(), SIZE, device="meta").render(rows)
    assert (frames.device.type, len(frames)) == ("meta", len(rows))


@given(seeds, st.sampled_from([0, 1]))
def test_labels_account_for_every_change_of_clip_and_every_blended_frame(seed, retimed):
    rows, transitions = plan(seed, retimed=retimed)
    covered = np.zeros(len(rows), bool)
    blended = np.zeros(len(rows), bool)
    for row in transitions:
        covered[row.pre_frame : row.post_frame] = True
        blended[row.pre_frame + (row.kind != "ignore") : row.post_frame + (row.kind == "ignore")] = True
        assert (row.kind is Kind.SHARP) == (row.length == 0) or row.kind is Kind.IGNORE
    assert covered[:-1][np.diff(rows["old"]["picture"]["clip"]) != 0].all()
    assert blended[(rows["progress"] > 0) | (rows["veil"] > 0)].all()
    apart = [row for row in transitions if not (retimed and row.kind is Kind.IGNORE)]
    assert all(one.post_frame <= later.pre_frame for one, later in pairwise(apart))


@given(seeds)
def test_only_frames_of_the_takes_are_shown(seed):
    rows, _ = plan(seed)
    for side in (rows["old"], rows["new"]):
        for picture in (side["picture"], side["overlay"]["fill"]):
            frames = picture["frame"][picture["clip"] >= 0]
            assert ((frames >= 10) & (frames < 40)).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_seed_decides_the_pixels_however_they_are_batched(seed):
    renderer = Renderer(Patterns(), SIZE)
    whole = renderer.render(plan(seed, 96, distractions=3).rows).numpy()
    rows = plan(seed, 96, distractions=3).rows
    parts = np.concatenate([renderer.render(rows[start : start + 7]).numpy() for start in range(0, 96, 7)])
    assert np.abs(whole.astype(int) - parts).max() <= 1


def test_rows_drawn_in_place_match_those_that_are_gathered():
    """Neighbouring rows with one effect are drawn through a slice, and scattered ones through a copy."""
    renderer = Renderer(Patterns(), SIZE)
    rows = np.concatenate([plan(seed, cut_share=0.1, distractions=5).rows[::5] for seed in range(8)])
    singly = np.concatenate([renderer.render(row).numpy() for row in np.split(rows, len(rows))])
    assert np.abs(singly.astype(int) - list(renderer.frames(rows))).max() <= 1


@pytest.mark.parametrize("name", EFFECTS)
def test_every_effect_leads_from_the_old_shot_to_the_new(name):
    effect = EFFECTS[name]
    rows = neutral_rows(effect.frames[1])
    rows["old"]["picture"]["clip"], rows["new"]["picture"]["clip"] = 0, 1
    effect.apply(rows, Sampler(np.random.default_rng(4)), range(196))
    frames = Renderer(Patterns(), SIZE).render(rows).numpy().astype(int)
    to_old, to_new = (np.abs(frames - Patterns().read(clip, [0])).mean((1, 2, 3)) for clip in (0, 1))
    assert to_old[0] - to_new[0] < to_old[-1] - to_new[-1]
    assert np.minimum(to_old, to_new).max() > 5


@pytest.mark.parametrize(
    ("row", "shown", "expected"),
    [
        (("sharp", 1, 2), [0, 0, 1, 1, 2, 2], [("sharp", 3, 4)]),
        (("fade", 0, 2), [0, 0, 1, 1, 2, 2], [("fade", 1, 4)]),
        (("dissolve", 2, 4), [0, 2, 4, 6], [("sharp", 1, 2)]),
        (("wipe", 1, 6), [4, 5, 6, 7], [("ignore", 0, 2)]),
        (("wipe", 5, 9), [4, 5, 6, 7], [("ignore", 1, 3)]),
        (("sharp", 3, 4), [4, 5, 6], []),
        (("ignore", 3, 4), [0, 0, 6, 6], [("ignore", 1, 2)]),
        (("ignore", 3, 4), [4, 4, 5], [("ignore", 0, 1)]),
    ],
)
def test_labels_follow_a_change_of_timing(row, shown, expected):
    assert [each[:3] for each in retime([Transition(Kind(row[0]), *row[1:])], np.array(shown))] == expected


@given(seeds, st.integers(0, 99))
def test_an_excerpt_keeps_a_cut_between_its_own_two_frames(seed, around):
    video = Video("real", (Transition(Kind.SHARP, 49, 50),), frames=100)
    rows, transitions = plan_excerpt(video, 0, around, 32, np.random.default_rng(seed))
    shown = rows["old"]["picture"]["frame"]
    assert around in shown
    assert [sorted(shown[list(row[1:3])]) for row in transitions] == [[49, 50]] * (
        49 in shown and 50 in shown
    )


def test_takes_keep_clear_of_transitions_and_ignore_ranges():
    rows = (Transition(Kind.SHARP, 19, 20), Transition(Kind.FADE, 40, 50), Transition(Kind.IGNORE, 70, 95))
    takes = clean_takes([Video("a", rows, frames=100)], margin=2, min_frames=5)
    assert [(take.first_frame, take.first_frame + take.frames - 1) for take in takes] == [
        (0, 17),
        (22, 38),
        (52, 67),
    ]


def test_one_take_is_too_little_to_edit():
    with pytest.raises(UsageError, match="at least 2 takes"):
        Editor(TAKES[:1], Patterns(), Style())

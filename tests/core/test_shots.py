from fractions import Fraction
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit import Kind, Transition, UsageError
from sbdkit.core.media import Length, parse_length
from sbdkit.core.shots import ShotRules, find_shots


def steady(frame):
    return Fraction(frame, 25)


def between(pre, post, score=None):
    return Transition(Kind.SHARP if post == pre + 1 else Kind.DISSOLVE, pre, post, score)


@pytest.mark.parametrize(
    ("rows", "frames", "rules", "expected"),
    [
        ([], range(1), {}, [(0, 0)]),
        ([(49, 50)], range(100), {}, [(0, 49), (50, 99)]),
        ([(40, 51)], range(100), {}, [(0, 40), (51, 99)]),
        ([(40, 51)], range(100), {"gapless": True}, [(0, 45), (46, 99)]),
        ([(10, 40), (20, 30), (35, 50)], range(100), {}, [(0, 10), (50, 99)]),
        ([(9, 10), (15, 30), (59, 60)], range(20, 50), {}, [(30, 49)]),
        ([(15, 30)], range(20, 50), {"min_length": "5f"}, [(30, 49)]),
        ([(49, 50, 0.6), (52, 53, 0.9)], range(100), {"min_length": "4f"}, [(0, 52), (53, 99)]),
        ([(49, 50, 0.9), (52, 53, 0.6)], range(100), {"min_length": 0.16}, [(0, 49), (50, 99)]),
        ([(49, 50, 0.9), (52, 53, 0.6)], range(100), {"min_length": 0.12}, [(0, 49), (50, 52), (53, 99)]),
        ([(1, 2, 1.0), (98, 99, 1.0)], range(100), {"min_length": "3f"}, [(0, 99)]),
        ([], range(100), {"max_length": 4}, [(0, 99)]),
        ([], range(101), {"max_length": 4}, [(0, 50), (51, 100)]),
        ([], range(11), {"max_length": "4f"}, [(0, 3), (4, 7), (8, 10)]),
        ([], range(2), {"max_length": 0.001}, [(0, 0), (1, 1)]),
    ],
)
def test_shots(rows, frames, rules, expected):
    shots = find_shots([between(*row) for row in rows], frames, steady, ShotRules(**rules))
    assert shots == [(first, last, steady(first), steady(last + 1)) for first, last in expected]


@given(st.data(), st.lists(st.integers(1, 5), min_size=30, max_size=80))
def test_gapless_shots_cover_a_variable_rate_video_within_the_limits(data, durations):
    clock = [Fraction(ticks, 25) for ticks in accumulate(durations, initial=0)].__getitem__
    frames = range(len(durations))
    cuts = data.draw(st.dictionaries(st.sampled_from(frames[1:]), st.floats(0, 1)))
    rows = [between(post - 1, post, score) for post, score in cuts.items()]
    merged = find_shots(rows, frames, clock, ShotRules(gapless=True, min_length=0.4))
    divided = find_shots(rows, frames, clock, ShotRules(gapless=True, max_length=0.4))
    assert min(shot.duration for shot in merged) >= Fraction(2, 5) >= max(shot.duration for shot in divided)
    for shots in merged, divided:
        assert sum(shot.frames for shot in shots) == len(frames)
        assert all(old.end_time == new.start_time for old, new in pairwise(shots))


@pytest.mark.parametrize(
    ("value", "amount", "in_frames"),
    [
        (2, 2, False),
        (0.1, Fraction(1, 10), False),
        (" 1.5S", Fraction(3, 2), False),
        ("01:30", 90, False),
        ("1:00:00.04", Fraction(90001, 25), False),
        ("15f", 15, True),
    ],
)
def test_lengths(value, amount, in_frames):
    assert parse_length(value) == Length(amount, in_frames)


@pytest.mark.parametrize(
    "rules",
    [
        {"min_length": -1},
        {"min_length": "1.5f"},
        {"min_length": float("nan")},
        {"max_length": 0},
        {"min_length": 3, "max_length": 2},
    ],
)
def test_impossible_rules_are_refused(rules):
    with pytest.raises(UsageError):
        ShotRules(**rules)

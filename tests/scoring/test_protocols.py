import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbdkit import SbdkitWarning, UsageError, score
from sbdkit.scoring import PROTOCOLS
from tests.support.labels import labels, run_of


def counts(protocol, references, detections, **options):
    return score(labels(a=references), run_of(a=detections), protocol, **options).total


NONE = (0, 0, 0)


@pytest.mark.parametrize(
    ("references", "detections", "sharp", "gradual"),
    [
        ([(100, 101)], [(105, 106)], (1, 0, 0), NONE),
        ([(100, 101)], [(95, 96)], (1, 0, 0), NONE),
        ([(100, 101)], [(106, 107)], (0, 1, 1), NONE),
        ([(100, 101)], [(94, 95)], (0, 1, 1), NONE),
        ([(100, 106)], [(103, 104)], (1, 0, 0), NONE),
        ([(100, 107)], [(103, 104)], (0, 1, 0), (0, 0, 1)),
        ([(100, 103)], [(99, 100)], (0, 1, 1), NONE),
        ([(100, 103)], [(100, 101)], (1, 0, 0), NONE),
        ([(100, 101)], [(104, 110)], (1, 0, 0), NONE),
        ([(100, 101)], [(92, 109)], (0, 0, 1), (0, 1, 0)),
        ([(100, 101)], [(92, 109, "sharp")], (0, 0, 1), (0, 1, 0)),
        ([(100, 120)], [(119, 130)], NONE, (0, 1, 1)),
        ([(100, 120)], [(118, 130)], NONE, (1, 0, 0)),
        ([(100, 140)], [(100, 110), (115, 140)], NONE, (1, 1, 0)),
        ([(100, 101), (106, 107)], [(95, 96), (103, 104)], (1, 1, 1), NONE),
        ([(9, 10), (10, 20)], [(9, 10), (10, 20)], (1, 0, 0), (1, 0, 0)),
    ],
)
def test_trecvid_worked_cases(references, detections, sharp, gradual):
    total = counts("trecvid", references, detections)
    assert (total["sharp"], total["gradual"]) == (sharp, gradual)
    assert total["all"] == tuple(map(sum, zip(sharp, gradual, strict=True)))


@pytest.mark.parametrize(
    ("reference", "detections", "recall", "precision"),
    [
        ((100, 120), [(118, 130)], (1, 19), (1, 11)),
        ((100, 140), [(100, 110), (115, 140)], (24, 39), (24, 24)),
        ((100, 140), [(90, 111), (129, 140)], (10, 39), (10, 10)),  # a tie goes to the shorter
    ],
)
def test_trecvid_frame_scores(reference, detections, recall, precision):
    shares = score(labels(a=[reference]), run_of(a=detections), "trecvid").measures.shares
    assert (shares["frame_recall"], shares["frame_precision"]) == (recall, precision)


def test_trecvid_drops_colliding_rows_and_says_so():
    with pytest.warns(SbdkitWarning, match="overlap another of the same list, 2 in all"):
        total = counts("trecvid", [(100, 120)], [(100, 120), (110, 111)])
    assert (total["sharp"], total["gradual"]) == (NONE, (0, 0, 1))
    with pytest.warns(SbdkitWarning, match="3 in all"):
        assert counts("trecvid", [(10, 90), (20, 21), (50, 51), (90, 91)], [])["all"] == (0, 0, 1)


def test_trecvid_limit_of_short_graduals_is_a_setting():
    assert counts("trecvid", [(100, 107)], [(103, 104)], short_gradual=6)["sharp"] == (1, 0, 0)


@pytest.mark.parametrize(
    ("protocol", "options", "references", "detections", "expected"),
    [
        ("overlap", {}, [(10, 11)], [(11, 12)], {"sharp": (1, 0, 0)}),
        ("overlap", {}, [(10, 11)], [(12, 13)], {"sharp": (0, 1, 1)}),
        ("overlap", {}, [(10, 11)], [(0, 17, "sharp")], {"sharp": (1, 0, 0), "gradual": NONE}),
        ("overlap", {}, [(10, 20)], [(15, 16)], {"sharp": (0, 1, 0), "gradual": (0, 0, 1), "all": (1, 0, 0)}),
        ("overlap", {}, [(10, 20), (25, 35)], [(15, 30)], {"gradual": (1, 0, 1)}),
        ("clipshots", {}, [(10, 20), (25, 35)], [(15, 30)], {"gradual": (2, -1, 0)}),
        ("clipshots", {}, [(10, 20)], [(10, 12), (15, 20)], {"gradual": (1, 1, 0)}),
        ("transnet", {}, [(10, 11)], [(12, 13)], {"all": (1, 0, 0)}),
        ("transnet", {}, [(10, 11)], [(13, 14)], {"all": (0, 1, 1)}),
        ("transnet", {"tolerance": 0}, [(10, 11)], [(11, 12)], {"all": (0, 1, 1)}),
        ("pyscenedetect", {}, [(10, 11)], [(11, 12)], {"sharp": (0, 1, 1)}),
        ("pyscenedetect", {"tolerance": 2}, [(10, 11), (13, 14)], [(12, 13), (15, 16)], {"sharp": (1, 1, 1)}),
        (
            "pyscenedetect",
            {},
            [(10, 20)],
            [(9, 10), (19, 20), (20, 21)],
            {"gradual": (1, 1, 0), "all": (1, 2, 0)},
        ),
    ],
)
def test_other_protocols(protocol, options, references, detections, expected):
    total = counts(protocol, references, detections, **options)
    assert {name: total[name] for name in expected} == expected


def test_only_transnet_has_no_classes():
    assert [name for name in PROTOCOLS if list(counts(name, [], [])) == ["all"]] == ["transnet"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ignore_ranges_excuse_only_what_matches_nothing(protocol):
    references = [(50, 60, "ignore"), (55, 56), (58, 59)]
    detections = [(48, 49), (49, 50), (55, 56), (100, 101)]
    if protocol == "trecvid":
        references[2] = (200, 201)
    assert counts(protocol, references, detections)["all"] == (1, 2, 1)


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("nist", {}, "no protocol 'nist': use overlap"),
        ("overlap", {"tolerance": 1}, "a setting of transnet, pyscenedetect, not of overlap"),
        ("transnet", {"tolerance": -1}, "must be from 0"),
        ("transnet", {"threshold": float("nan")}, "finite"),
    ],
)
def test_wrong_settings(protocol, options, message):
    with pytest.raises(UsageError, match=message):
        counts(protocol, [], [], **options)


spans = st.lists(
    st.tuples(st.integers(0, 70), st.sampled_from([1, 1, 1, 2, 4, 7, 12, 30])).map(lambda s: (s[0], sum(s))),
    max_size=9,
).map(sorted)


def meet(one, other):
    return one[0] <= other[1] and other[0] <= one[1]


@given(spans, spans)
@settings(max_examples=150)
def test_sweeps_equal_the_rules_applied_to_all_pairs(references, detections):
    free = list(detections)
    for reference in references:
        if partners := [detection for detection in free if meet(reference, detection)]:
            free.remove(partners[0])
    assert counts("overlap", references, detections)["all"].fp == len(free)

    hits = sum(any(meet(reference, detection) for detection in detections) for reference in references)
    expected = (hits, len(detections) - hits, len(references) - hits)
    assert counts("clipshots", references, detections)["all"] == expected

    with warnings.catch_warnings(action="ignore"):
        total = counts("trecvid", references, detections)
    assert [total["sharp"], total["gradual"]] == [
        nist(references, detections, long) for long in (False, True)
    ]


def nist(references, detections, long):
    def frame_sets(rows, widen):
        alone = [a for a in rows if sum(max(a[0], b[0]) < min(a[1], b[1]) for b in rows) == 1]
        return [
            set(range(pre - widen, post + widen + 1) if post == pre + 1 else range(pre + 1, post)) - {0}
            for pre, post in alone
            if (post - pre > 6) == long
        ]

    wanted, free, hits = frame_sets(references, 4), frame_sets(detections, 0), 0
    for frames in wanted:
        if partners := [other for other in free if other & frames]:
            free.remove(max(partners, key=lambda other: (len(other & frames), -len(other))))
            hits += 1
    return hits, len(free), len(wanted) - hits


@pytest.mark.parametrize("protocol", PROTOCOLS)
@given(references=spans, detections=spans, data=st.data())
def test_each_point_of_a_curve_is_the_score_at_that_threshold(protocol, references, detections, data):
    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    reference = labels(a=[*references, (30, 36, "ignore")], b=[(5, 6)])
    scored = [(*span, data.draw(st.sampled_from([*levels, None]))) for span in detections]
    run = run_of(a=scored, b=[(5, 6, 0.9), (20, 21, 0.1)])
    with warnings.catch_warnings(action="ignore"):
        curves = score(reference, run, protocol).curves
        assert "all" in curves
        for level in levels:
            total = score(reference, run, protocol, threshold=level).total
            for name, curve in curves.items():
                at = int((curve.thresholds >= level).sum()) - 1
                assert total[name][:2] == ((curve.tp[at], curve.fp[at]) if at >= 0 else (0, 0))

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from sbdkit import SbdkitError, SbdkitWarning, UsageError, score
from sbdkit.core.transitions import Origin
from sbdkit.scoring import PROTOCOLS, Counts
from sbdkit.scoring.statistics import f1_interval, paired_test
from tests.support.labels import labels, row, run_of

CUT = (10, 11)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_videos_that_only_one_side_has(protocol):
    with pytest.warns(SbdkitWarning) as caught:
        result = score(labels(a=[CUT], b=[CUT, (30, 31)]), run_of(A=[CUT], c=[CUT]), protocol)
    assert result.total["all"] == (1, 0, 2)
    left_out, stranger = (str(each.message) for each in caught)
    assert "leaves out 1 of 2 videos" in left_out and left_out.endswith(": b")
    assert stranger.endswith("not scored: c")


def test_named_videos_are_scored_alone_and_called_a_part():
    reference, run = labels(a=[CUT], b=[CUT]), run_of(a=[CUT], b=[])
    result = score(reference, run, videos=["A.mp4"])
    assert (result.f1, result.reference.coverage) == (1, "1 of 2 videos")
    with pytest.raises(UsageError, match="no labelled video z; it has a, b"):
        score(reference, run, videos=["z"])


def test_a_card_knows_the_size_of_the_whole():
    result = score(labels("trecvid2007", BG_11362=[CUT]), run_of(BG_11362=[CUT]))
    assert result.reference.coverage == "1 of 17 videos"


def test_part_of_a_renamed_copy_is_known_by_its_counts():
    reference = labels("rai", **{"2": [(frame, frame + 1) for frame in range(0, 600, 10)]})
    assert score(reference, reference).reference.coverage == "1 of 10 videos"


def test_what_cannot_be_scored_against():
    with pytest.raises(SbdkitError, match="master shots"):
        score(labels(a=[(10, 11, "unknown")]), run_of(a=[]))
    reference = labels(a=[])
    with pytest.raises(SbdkitError, match=r"no labelled videos.*put a transitions\.csv"):
        score(replace(reference, videos=(replace(reference.videos[0], labelled=False),)), run_of(a=[]))


def test_a_split_that_labels_no_cuts_is_named():
    reference = labels(a=[(10, 20)])
    reference = replace(reference, videos=(replace(reference.videos[0], split="only_gradual"),))
    with pytest.warns(SbdkitWarning, match="only_gradual .* labels no cuts"):
        score(reference, run_of(a=[CUT]))


def test_flagged_rows_are_not_scored():
    reference = labels(a=[CUT])
    rows = (row(*CUT), row(90, 20)._replace(origin=Origin(problem="ends before it starts")))
    flagged = replace(reference, videos=(replace(reference.videos[0], rows=rows),))
    assert score(flagged, run_of(a=[CUT])).total["all"] == (1, 0, 0)


def test_undefined_ratios_are_null_and_stay_out_of_means():
    result = score(labels(a=[CUT], b=[], c=[CUT]), run_of(a=[CUT], b=[], c=[]))
    fields = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert fields["videos"]["b"]["all"]["f1"] is None
    assert fields["videos"]["c"]["all"] == {
        "tp": 0,
        "fp": 0,
        "fn": 1,
        "precision": None,
        "recall": 0,
        "f1": 0,
    }
    assert result.mean_per_video() == {"precision": 1, "recall": 0.5, "f1": 0.5}
    assert result.to_pandas().groupby("class").tp.sum().to_dict() == {"all": 1, "gradual": 0, "sharp": 1}


def test_the_signature_follows_labels_and_settings_but_not_order():
    run = run_of(a=[(*CUT, 0.5)], b=[])
    reference = labels(a=[CUT, (30, 31)], b=[])
    plain = score(reference, run, "transnet").signature
    assert score(labels("other", b=[], a=[(30, 31), CUT]), run, "transnet").signature == plain
    others = [
        score(labels(a=[CUT, (30, 32)], b=[]), run, "transnet"),
        score(labels(a=[CUT, (30, 31), (50, 60, "ignore")], b=[]), run, "transnet"),
        score(reference, run, "overlap"),
        score(reference, run, "transnet", tolerance=1),
        score(reference, run, "transnet", threshold=0.2),
        score(reference, run, "transnet", videos=["a"]),
    ]
    assert len({plain, *(each.signature for each in others)}) == 7


def test_measures():
    reference = [
        CUT,
        (30, 31),
        (50, 70, "dissolve"),
        (100, 110, "fade"),
        (130, 133, "wipe"),
        (200, 300, "wipe"),
    ]
    detections = [CUT, (31, 32), (60, 80, "dissolve"), (100, 110, "dissolve"), (131, 132), (400, 401)]
    measures = score(labels(a=reference), run_of(a=detections)).measures
    assert {name: share.value for name, share in measures.shares.items()} == pytest.approx(
        {
            "long_gradual_recall": 2 / 3,
            "long_gradual_iou": (1 / 3 + 1) / 2,
            "gradual_iou": (1 / 3 + 1 + 1 / 3) / 3,
            "exact_cuts": 1 / 2,
            "right_kind": 1 / 3,
        }
    )
    assert measures.recall_by_kind == {"sharp": (2, 2), "dissolve": (1, 1), "fade": (1, 1), "wipe": (1, 2)}
    assert measures.recall_by_length == {
        "0": (2, 2),
        "1-5": (1, 1),
        "6-15": (1, 1),
        "16-30": (1, 1),
        "61+": (0, 1),
    }
    assert measures.confusion["wipe"] == {"sharp": 1, "dissolve": 0, "none": 1}
    assert measures.confusion["none"] == {"sharp": 1, "dissolve": 0, "none": 0}
    assert score(labels(a=reference), run_of(a=[(50, 70)])).measures.shares["right_kind"].value is None


def coin_flips(chance_of):
    """Far-apart candidates, each real with a chance that follows from its score."""
    generator = np.random.default_rng(1)
    scores = generator.random(4000).round(3)
    real = generator.random(4000) < chance_of(scores)
    candidates = [(20 * at, 20 * at + 1, value) for at, value in enumerate(scores.tolist())]
    reference = [candidate[:2] for candidate, is_real in zip(candidates, real, strict=True) if is_real]
    return score(labels(a=reference), run_of(a=candidates), "transnet").curves["all"], real, scores


def test_average_precision_equals_scikit_learns():
    curve, real, scores = coin_flips(lambda scores: scores)
    assert curve.average_precision == pytest.approx(average_precision_score(real, scores))
    assert len(curve.thinned(20).tp) <= 21 and curve.thinned(20).best == curve.best


def test_reliability_tells_calibrated_scores_from_bold_ones():
    calibrated, _, _ = coin_flips(lambda scores: scores)
    bold, _, _ = coin_flips(lambda scores: scores / 2)
    assert sum(band.candidates for band in calibrated.reliability()) == 4000
    assert calibrated.calibration_error < 0.03
    assert bold.calibration_error == pytest.approx(0.25, abs=0.03)
    assert not score(labels(a=[CUT]), run_of(a=[(*CUT, 7.0), (50, 51, 2.0)])).curves["all"].reliability()


def test_a_candidate_on_every_frame_still_gives_a_curve_of_true_points():
    reference = labels(a=[(100, 101), (300, 301)])
    run = run_of(a=[(at, at + 1, at * 37 % 500 / 500) for at in range(500)])
    curve = score(reference, run, "transnet").curves["all"]
    assert len(curve.thresholds) == 64
    assert score(reference, run, "transnet", threshold=curve.best[0]).total["all"] == curve.best[1]


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    generator = np.random.default_rng(2)
    covered = 0
    for _ in range(100):
        hits = generator.binomial(20, generator.beta(8, 2, size=40))
        low, high = f1_interval([Counts(hit, 20 - hit, 20 - hit) for hit in hits])
        covered += low <= 0.8 <= high
    assert 88 <= covered <= 99
    assert f1_interval([Counts(1, 1, 1)]) is None


def test_the_paired_test_sees_a_small_steady_gain_under_wide_intervals():
    weaker = [Counts(hit, 0, 100 - hit) for hit in range(10, 90, 5)]
    stronger = [Counts(tp + 1, 0, fn - 1) for tp, _, fn in weaker]
    assert f1_interval(weaker).high > f1_interval(stronger).low
    gain = paired_test(stronger, weaker)
    assert 0 < gain.interval.low <= gain.difference <= gain.interval.high and gain.p_value < 0.01
    assert paired_test(weaker, weaker) == (0, (0, 0), 1)
    # Of the eight ways to trade three videos, two give a gap as large.
    assert paired_test(stronger[:3], weaker[:3]).p_value == pytest.approx(0.25, abs=0.04)


def test_only_scores_under_the_same_conditions_are_compared():
    reference, run = labels(a=[CUT], b=[CUT]), run_of(a=[CUT], b=[])
    with pytest.raises(UsageError, match="cannot compare"):
        score(reference, run).compare(score(reference, run, "transnet"))

"""Figures that others published, or that other scorers gave, on real files."""

import csv
import warnings
from dataclasses import replace

import pytest

from sbdkit import load_dataset, load_run, score


@pytest.fixture(scope="module")
def shot(shared):
    folder = shared / "annotations/autoshot"
    reference = load_dataset(folder / "test_ground_truth_shots.json")
    runs = {
        "autoshot": load_run(folder / "test_pred_autoshot.npz", threshold=0.296),
        "transnetv2": load_run(folder / "test_pred_transnetv2.npz"),
    }
    return lambda run, protocol, **options: score(reference, runs[run], protocol, **options)


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("autoshot", (2098, 378, 418, 0.8473344103392568, 0.8338632750397457, 0.8405448717948718)),
        ("transnetv2", (1802, 191, 714, 0.9041645760160562, 0.7162162162162162, 0.7992903082723443)),
    ],
)
def test_published_scores_to_the_last_digit(shot, run, expected):
    assert tuple(shot(run, "transnet").total["all"].to_dict().values()) == expected


def test_per_frame_scores_are_decided_anew_at_another_threshold(shot):
    assert shot("autoshot", "transnet", threshold=0.5).total["all"] == (1971, 265, 545)
    curve = shot("autoshot", "transnet").curves["all"]
    at = curve.thresholds.tolist().index(0.5)
    assert (curve.tp[at], curve.fp[at], curve.fn[at]) == (1971, 265, 545)
    assert curve.best == (0.296, (2098, 378, 418))
    assert not shot("transnetv2", "transnet").curves


def hits(hit, predictions, references):
    return hit, predictions - hit, references - hit


@pytest.mark.parametrize(
    ("protocol", "options", "name", "autoshot", "transnetv2"),
    [
        ("transnet", {"tolerance": 0}, "all", (2073, 403, 443), (1773, 220, 743)),
        ("transnet", {"tolerance": 1}, "all", (2092, 384, 424), (1796, 197, 720)),
        ("trecvid", {}, "sharp", (2017, 459, 393), (1744, 249, 666)),
        ("trecvid", {}, "gradual", (0, 0, 106), (0, 0, 106)),
        ("clipshots", {}, "sharp", hits(1805, 2356, 2078), hits(1629, 1964, 2078)),
        ("clipshots", {}, "gradual", hits(68, 120, 438), hits(20, 29, 438)),
        ("clipshots", {}, "all", hits(2092, 2476, 2516), hits(1797, 1993, 2516)),
        ("overlap", {}, "sharp", (1805, 551, 273), (1628, 336, 450)),
        ("overlap", {}, "gradual", (68, 52, 370), (20, 9, 418)),
        ("pyscenedetect", {}, "sharp", (1802, 397, 276), (1613, 216, 465)),
        ("pyscenedetect", {"tolerance": 1}, "sharp", (1829, 370, 249), (1631, 198, 447)),
        ("pyscenedetect", {}, "gradual", (254, 23, 184), (158, 6, 280)),
    ],
)
def test_other_scorers_counts(shot, protocol, options, name, autoshot, transnetv2):
    assert shot("autoshot", protocol, **options).total[name] == autoshot
    assert shot("transnetv2", protocol, **options).total[name] == transnetv2


@pytest.mark.parametrize("run", ["autoshot", "transnetv2"])
def test_counts_of_every_video(shot, shared, run):
    transnet, nist = shot(run, "transnet").videos, shot(run, "trecvid").videos
    with (shared / "annotations/autoshot/expected_counts_per_video.csv").open() as file:
        expected = {video: [*map(int, rest)] for name, video, *rest in csv.reader(file) if name == run}
    assert expected == {
        video: [*transnet[video]["all"], *nist[video]["sharp"], *nist[video]["gradual"]] for video in transnet
    }


@pytest.mark.parametrize(
    ("file", "shift", "sharp", "gradual", "frame_recall"),
    [
        ("trecvid2007/ref_BG_11362.xml", 5, (104, 0, 0), (4, 0, 0), (117, 137)),
        ("trecvid2007/ref_BG_11362.xml", 6, (2, 102, 102), (4, 0, 0), (113, 137)),
        ("trecvid2001/ref_nad33.xml", 5, (189, 3, 3), (23, 0, 0), None),
    ],
)
def test_a_trecvid_reference_against_itself_shifted(shared, file, shift, sharp, gradual, frame_recall):
    reference = load_dataset(shared / "annotations" / file)
    (video,) = reference.videos
    rows = [
        row._replace(pre_frame=row.pre_frame + shift, post_frame=row.post_frame + shift) for row in video.rows
    ]
    result = score(reference, replace(reference, videos=(replace(video, rows=tuple(rows)),)), "trecvid")
    assert (result.total["sharp"], result.total["gradual"]) == (sharp, gradual)
    assert frame_recall in (None, result.measures.shares["frame_recall"])


@pytest.mark.parametrize(
    ("run", "f1", "errors", "measures"),
    [
        ("pyscenedetect_adaptive", 0.825, 295, {"long_gradual_recall": "0.49", "long_gradual_iou": "0.05"}),
        ("transnetv2", 0.895, 185, {}),
        (
            "transnetv2_tuned",
            0.924,
            141,
            {"long_gradual_recall": "0.80", "long_gradual_iou": "0.46", "exact_cuts": "0.983"},
        ),
    ],
)
def test_peers_on_edited_video(shared, run, f1, errors, measures):
    with warnings.catch_warnings(action="ignore"):
        result = score(shared / "edited/dev", shared / f"edited/dev_runs/{run}.csv", "transnet")
    assert (round(result.f1, 3), result.total["all"].errors) == (f1, errors)
    for name, expected in measures.items():
        assert f"{result.measures.shares[name].value:.{len(expected) - 2}f}" == expected

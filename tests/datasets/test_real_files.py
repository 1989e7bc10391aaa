"""The public annotation files, against the counts published with them."""

import gzip
import hashlib
from collections import Counter

import pytest

from sbdkit import ingest, load_dataset, load_run
from sbdkit.datasets.cards import all_cards
from sbdkit.datasets.summary import LabelCounts

pytestmark = pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")


@pytest.mark.parametrize(
    ("path", "videos", "sharp", "gradual", "unknown", "flagged"),
    [
        ("trecvid2007", 1, 104, 4, 0, 0),
        ("trecvid2001", 10, 1421, 663, 0, 6),
        ("rai", 10, 722, 263, 0, 0),
        ("bbc_planet_earth", 9, 3954, 96, 0, 1),
        ("clipshots", 500 + 3657, 4903 + 117456, 2301 + 31374, 0, 5 + 98),
        ("autoshot", 200, 2078, 438, 0, 0),
        ("iacc3_master_shots", 1, 0, 0, 872, 0),
        ("deepsbd_tv2001_windows", 9, 300, 266, 0, 0),
        ("ucf101", 13320, 0, 0, 0, 0),
        ("../edited/dev", 42, 785, 167, 0, 0),
    ],
)
def test_counts(shared, path, videos, sharp, gradual, unknown, flagged):
    counts = LabelCounts.of(ingest(path.rpartition("/")[2], shared / "annotations" / path).videos)
    assert counts[:6] == (videos, sharp + gradual + unknown, sharp, gradual, unknown, flagged)


def test_ucf101s_splits(shared):
    videos = load_dataset(shared / "annotations/ucf101").videos
    assert Counter(video.split for video in videos) == {"train": 9537, "test": 3783}
    assert Counter(video.extra["split2"] for video in videos) == {"train": 9586, "test": 3734}
    assert len({video.category for video in videos}) == 101
    assert len({(video.group, video.split) for video in videos}) == len({video.group for video in videos})


def test_the_ends_of_videos_in_autoshots_hand_typed_list(shared):
    folder = shared / "annotations/autoshot"
    typed = {video.id: video for video in load_dataset(folder / "kuaishou_v2.txt").videos}
    assert len(typed) == 648
    decoded = load_run(folder / "test_pred_transnetv2.npz").videos
    ends = [
        row for each in decoded for row in typed[each.id].rows if row[1:3] == (each.frames - 1, each.frames)
    ]
    assert len(ends) == 165
    assert sum(bool(row.problem) for row in ends) >= 160


@pytest.mark.parametrize(
    ("path", "threshold", "detections"),
    [
        ("trecvid_run", None, 9),
        ("autoshot/test_pred_autoshot.npz", 0.296, 2476),
        ("autoshot/test_pred_autoshot.npz", None, 1971 + 265),
        ("autoshot/test_pred_transnetv2.npz", None, 1993),
    ],
)
def test_runs(shared, path, threshold, detections):
    run = load_run(shared / "annotations" / path, threshold=threshold)
    assert sum(len(video.transitions) for video in run.videos) == detections


def test_the_cards_checksums_are_those_of_the_real_files(shared):
    files = {file.name.removesuffix(".gz"): file for file in shared.glob("annotations/*/*")}
    downloads = [each for card in all_cards().values() for each in card.downloads if ".zip" not in each.url]
    assert len(downloads) == 12
    for url, checksum in downloads:
        file = files[url.rpartition("/")[2]]
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert hashlib.sha256(content).hexdigest() == checksum

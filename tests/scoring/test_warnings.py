"""What limits a score travels with it, into every form of report."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import sbdkit
from sbdkit import Dataset, Video, write_outputs
from sbdkit.scoring import stored_scores
from tests.support.detections import detection_of
from tests.support.edited import write_edited_video
from tests.support.grey_videos import write_greys
from tests.support.labels import labels, row, run_of, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")
CUT = (9, 10)


def test_every_report_shows_every_warning(cli):
    write_csv(Path("in/transitions.csv"), a=[CUT, (49, 50)], short=[CUT], b=[(0, 59, "ignore")])
    for name in "ab":
        write_edited_video(Path(f"in/{name}.mp4"), [CUT, (49, 50)], 60)
    short = write_greys("in/short.mkv", [60] * 100)
    short.write_bytes(short.read_bytes()[: short.stat().st_size * 2 // 3])
    cli("detect", "in/a.mp4", "-d", "histogram", "--end", "30f", "-o", "part.parquet")
    cli("score", "--gt", "in", "part.parquet", "-d", "histogram", "-j", 1)
    write_edited_video(Path("in/b.mp4"), [], 60)
    printed = cli("report", "--no-pictures").stdout
    texts = [
        Path("reports", name).read_text()
        for name in ("report.html", "report.md", "report.tex", "leaderboard.csv")
    ]
    for text in (printed, *texts, json.dumps([each.to_dict() for each in stored_scores()])):
        for warning in (
            "part covers only part of 1 of 3 videos",
            "the rest count as misses: a (frames 0-29)",
            "part leaves out 2 of 3 videos",
            "short (the file ends early",
            "histogram is out of date",
            "of the frames are in ignore ranges",
        ):
            assert warning in text
        assert str(Path.cwd()) not in text


@pytest.mark.parametrize(
    ("fields", "is_partial"),
    [({"reached_end": True}, False), ({"reached_end": False}, True), ({"first_frame": 5}, True), ({}, False)],
)
def test_a_range_is_named_though_no_label_lies_outside_it(fields, is_partial):
    assert bool(sbdkit.score(labels(a=[CUT]), detection_of([CUT], **fields)).warnings) == is_partial


def test_a_label_past_the_end_of_a_decoded_video_is_left_out_for_every_run():
    truth, whole = write_csv(Path("truth.csv"), a=[CUT, (149, 150)]), detection_of([CUT], reached_end=True)
    write_outputs(whole, "ours.json", "peer.csv")
    for scores in (sbdkit.score_runs(truth, ["ours.json", "peer.csv"]).scores, list(stored_scores())):
        assert [each.total["all"] for each in scores] == [(1, 0, 0)] * 2
        assert "flagged and left out: a (149, 150)" in scores[1].warnings[0]
    for short in (replace(whole, reached_end=False), replace(whole, warnings=("ends early",))):
        assert sbdkit.score(truth, short).total["all"] == (1, 0, 1)


@pytest.mark.parametrize("protocol", sbdkit.scoring.PROTOCOLS)
def test_where_no_cuts_are_labelled_only_graduals_are_scored(protocol):
    truth = Dataset("set", (Video("a", (row(*CUT), row(20, 40)), split="only_gradual"), Video("b")))
    run = run_of(a=[(21, 39, 0.9), (60, 61, 0.8), (80, 99, 0.7)], b=[(*CUT, 0.6)])
    score = sbdkit.score(truth, run, protocol)
    assert (score.videos["a"]["all"], score.videos["b"]["all"]) == ((1, 1, 0), (0, 1, 0))
    assert score.curves["all"].fp.tolist() == [0, 1, 2]


def test_a_run_without_candidates_is_current(cli):
    write_greys("in/a.mp4", [60] * 20)
    write_csv(Path("in/transitions.csv"), a=[CUT])
    cli("score", "--gt", "in", "-d", "histogram")
    (score,) = stored_scores()
    assert not score.run.videos[0].candidates and not score.warnings

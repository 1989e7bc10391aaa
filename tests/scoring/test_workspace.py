import json
import shutil
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sbdkit.detectors.histogram.detector import SHIPPED_MODEL
from sbdkit.jobs import detecting
from sbdkit.scoring import stored_scores
from tests.support.edited import write_edited_dataset, write_edited_video
from tests.support.labels import write_csv

CUT = (10, 11)


@pytest.fixture
def scored(cli):
    def run(*arguments, status=0):
        result = cli("score", "--json", "--gt", *arguments, status=status)
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        counts = [(line["run"], *list(line["total"]["all"].values())[:3]) for line in lines]
        return SimpleNamespace(lines=lines, counts=counts, stderr=result.stderr)

    return run


@pytest.fixture
def truth():
    return write_csv(Path("truth.csv"), a=[CUT, (40, 41)], b=[CUT])


@pytest.fixture
def mine():
    return write_csv(Path("mine.csv"), a=[(*CUT, 0.9), (40, 41, 0.3), (70, 71, 0.2)], b=[(*CUT, 0.8)])


@pytest.fixture
def clips():
    return write_edited_dataset(Path("clips"), a=[(29, 30)], b=[(19, 20), (59, 60)])


@pytest.fixture
def decoded(monkeypatch):
    """The ids of the videos that a detector was really run on."""
    ids, detect_videos = [], detecting.detect_videos

    def watched(videos, *arguments, **options):
        ids.extend(video.id for video in videos)
        return detect_videos(videos, *arguments, **options | {"workers": 1})

    monkeypatch.setattr(detecting, "detect_videos", watched)
    return ids


def filed():
    return [(each.run.name, each.protocol.name, each.total["all"]) for each in stored_scores()]


def test_json_has_the_promised_keys(scored, truth, mine):
    overlap, transnet = scored(truth, mine, "--protocol", "overlap", "--protocol", "TransNet").lines
    assert overlap["run"] == "mine" and "protocol:overlap" in overlap["signature"]
    assert list(overlap["total"]) == list(overlap["videos"]["a"]) == ["sharp", "gradual", "all"]
    assert list(transnet["total"]) == list(transnet["videos"]["a"]) == ["all"]
    assert list(transnet["total"]["all"]) == ["tp", "fp", "fn", "precision", "recall", "f1"]


def test_a_run_is_filed_with_every_protocol_asked_for(scored, truth, mine):
    scored(truth, mine)
    assert scored(truth, mine, "--protocol", "transnet").stderr == ""
    mine.unlink()
    assert Path("runs/truth/mine/mine.parquet").is_file()
    assert filed() == [("mine", "overlap", (3, 1, 0)), ("mine", "transnet", (3, 1, 0))]
    for stored in ([], ["mine"], ["runs/truth/mine"], ["runs/truth/mine/mine.parquet"]):
        assert scored(truth, *stored).counts == [("mine", 3, 1, 0)]


def test_each_run_of_a_trecvid_submission_is_scored(scored, truth):
    runs = (
        f'<shotBoundaryResult sysId="{name}"><seg src="a.mpg"/><seg src="b.mpg">'
        f'<trans type="CUT" preFNum="{pre}" postFNum="{pre + 1}"/></seg></shotBoundaryResult>'
        for name, pre in (("good", 10), ("bad/2", 90))
    )
    Path("lab.xml").write_text(f"<shotBoundaryResults>{''.join(runs)}</shotBoundaryResults>")
    assert scored(truth, "lab.xml").counts == [("lab-good", 1, 0, 2), ("lab-bad_2", 0, 1, 3)]
    assert len(filed()) == 2


def test_a_threshold_decides_anew_from_the_stored_run(scored, truth, mine):
    scored(truth, mine)
    assert scored(truth, "--threshold", 0.3).counts == [("mine", 3, 0, 0)]
    assert filed() == [("mine", "overlap", (3, 0, 0))]
    assert scored(truth).counts == [("mine", 3, 1, 0)]


def test_stored_per_frame_scores_merge_at_a_lower_threshold(scored):
    truth, scores = write_csv(Path("truth.csv"), a=[(10, 13)]), np.zeros(30)
    scores[10:13] = 0.9, 0.3, 0.9
    np.savez("peer.npz", a=scores)
    assert scored(truth, "peer.npz").counts == [("peer", 1, 1, 0)]
    assert scored(truth, "--threshold", 0.2).counts == [("peer", 1, 0, 0)]


def test_replacing_a_run_is_announced(scored, truth, mine):
    scored(truth, mine, "--protocol", "transnet")
    write_csv(mine, a=[CUT])
    assert "replacing the stored run runs/truth/mine" in scored(truth, mine).stderr
    with pytest.warns(match="leaves out"):
        assert filed() == [("mine", "transnet", (1, 0, 2)), ("mine", "overlap", (1, 0, 2))]


def test_stored_scores_follow_corrected_labels_and_survive_lost_ones(scored, truth, mine):
    scored(truth, mine)
    write_csv(truth, a=[CUT, (40, 41), (70, 71)], b=[CUT])
    assert filed() == [("mine", "overlap", (4, 0, 0))]
    truth.unlink()
    with pytest.warns(match="is left out"):
        assert filed() == []


def test_other_labels_of_the_same_name_do_not_pick_up_the_run(scored, truth, mine):
    scored(truth, mine)
    other = write_csv(Path("other/truth.csv"), z=[CUT])
    assert scored(other, status=1).counts == []
    assert filed() == [("mine", "overlap", (3, 1, 0))]


def test_the_workspace_can_be_elsewhere(scored, truth, mine, monkeypatch):
    scored(truth, mine, "--workspace", "there")
    assert not Path("runs").exists()
    monkeypatch.chdir("there")
    assert filed() == [("mine", "overlap", (3, 1, 0))]


def test_a_split_or_named_videos_restrict_the_score(scored, mine):
    write_csv(Path("set/transitions.csv"), a=[CUT], b=[CUT])
    Path("set/videos.csv").write_text(
        "video,file,frames,fps,split\na,a.mp4,99,25,train\nb,b.mp4,99,25,test\n"
    )
    for option in (["--split", "test"], ["--video", "b"]):
        (line,) = scored("set", mine, *option).lines
        assert (list(line["videos"]), line["coverage"]) == (["b"], "1 of 2 videos")
    assert filed() == [("mine", "overlap", (1, 0, 0))]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nowhere"], 1, "sbdkit ingest nowhere"),
        (["truth.csv", "mine.csv", "absent.csv"], 1, "absent.csv: no such file"),
        (["truth.csv", "mine.csv", "bad.csv"], 1, "bad.csv, line 2"),
        (["truth.csv", "mine.csv", "other/mine.csv"], 2, "under one name"),
        (["truth.csv", "mine.csv", "-d", "nothing"], 2, "no detector 'nothing'"),
        (["truth.csv", "mine.csv", "--protocol", "nist"], 2, "no protocol"),
        (["truth.csv", "mine.csv", "--video", "z"], 2, "no labelled video z"),
        (["truth.csv", "mine.csv", "--split", "z"], 2, "its splits: none"),
        (["truth.csv", "-d", "histogram"], 1, "--data FOLDER"),
    ],
)
def test_a_mistake_is_one_line_and_files_nothing(scored, truth, mine, arguments, status, message):
    Path("bad.csv").write_text("video,kind,pre_frame,post_frame\na,sharp,x,2\n")
    write_csv(Path("other/mine.csv"), a=[CUT])
    (line,) = scored(*arguments, status=status).stderr.splitlines()
    assert message in line
    assert not Path("runs").exists()


@pytest.mark.parametrize(("text", "message"), [('{"format_version": 2}', "newer"), ("[", "damaged")])
def test_an_unusable_record_is_named(scored, truth, mine, text, message):
    scored(truth, mine)
    Path("runs/truth/mine/scoring.json").write_text(text)
    stderr = scored(truth, status=1).stderr
    assert "scoring.json" in stderr and message in stderr


def test_a_detectors_run_is_reused_until_a_video_changes(scored, clips, decoded):
    assert scored(clips, "-d", "histogram", "--video", "a").counts == [("histogram", 1, 0, 0)]
    assert scored(clips, "-d", "histogram").counts == [("histogram", 3, 0, 0)]
    assert scored(clips, "-d", "histogram", "--threshold", 1.5).counts == [("histogram", 0, 0, 3)]
    assert scored(clips).stderr == ""
    assert decoded == ["a", "b"]

    write_edited_video(clips / "b.mp4", [(19, 20)], 90)
    with pytest.warns(match="have changed since. `sbdkit score --gt"):
        filed()
    again = scored(clips)
    with warnings.catch_warnings(action="error"):
        filed()
    assert again.counts == [("histogram", 2, 0, 1)] and "replacing" in again.stderr
    assert decoded == ["a", "b", "b"]

    shutil.move(clips / "b.mp4", "b.mp4")
    assert scored(clips).counts == again.counts


def test_a_changed_model_makes_the_run_again(scored, clips, decoded):
    shutil.copytree(SHIPPED_MODEL, "mine")
    scored(clips, "-d", "mine")
    Path("mine/more.bin").write_text("new")
    with pytest.warns(match="have changed since"):
        filed()
    assert "replacing" in scored(clips).stderr
    assert decoded == ["a", "b", "a", "b"]


def test_a_bad_video_counts_as_misses_and_fails_the_command(scored, clips, decoded):
    (clips / "b.mp4").write_bytes(b"not a video")
    result = scored(clips, "-d", "histogram", status=1)
    assert result.counts == [("histogram", 1, 0, 2)]
    assert "b.mp4" in result.stderr.splitlines()[-1]

import gzip
import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbdkit import InputError, SbdkitError, SbdkitWarning, UsageError, load_dataset, load_run
from sbdkit.datasets import text
from tests.support.annotations import put, reference_xml, spans

pytestmark = pytest.mark.filterwarnings("error::sbdkit.SbdkitWarning")

ROWS = [("sharp", 9, 10), ("gradual", 19, 25)]
SHOTS = "0\t9\n10\t19\n25\t40\n"
TABLE = "video,kind,pre_frame,post_frame\na,sharp,9,10\na,gradual,19,25\n"
SCENES = "Scene Number,Start Frame,End Frame,Length (frames)\n"

SAME_TRANSITIONS = {
    "a.txt": SHOTS,
    "a_gt.txt": "Shots of the first video\r\n\r\nstart;end\r\n0;9\r\n;\r\n10;19\r\n25;40",
    "a.csv": '\ufeff"25","40"\r"0","9"\r"10","19"\r',
    "a.tsv": "0.000e+00 9.000e+00\n1.0e+01 1.9e+01\n25.0 40.0\n",
    "a.txt.gz": gzip.compress(SHOTS.encode()),
    "a.mp4.scenes.txt": SHOTS.replace("\t", " "),
    "titled/a.txt": "Episode 1\n" + SHOTS,
    "pasted/a.txt": f"```\n{SHOTS}```\n",
    "plain.csv": TABLE,
    "pasted.csv": f"```csv\n{TABLE}```\n",
    "excel.csv": "My cuts;;\r\n\r\nPost Frame;KIND;Video;preFrame\r\n"
    "25; Gradual ;a;19.0\r\n;;;\r\n10;Cut;a;9\r\n",
    "kindless.tsv": "video_id\tpre_frame\tpost_frame\na\t9\t10\na\t19\t25\n",
    "shots.csv": "video,shot,first_frame,last_frame\na,1,0,9\na,2,10,19\na,3,25,40\n",
    "ref.xml": reference_xml("a.mpg", ("grad", 19, 25), ("cut", 9, 10)),
    "run.xml": '<shotBoundaryResults><shotBoundaryResult sysId="x"><seg src="a.avi">'
    '<trans type="CUT" preFNum="9" postFNum="10"/><trans type="grad" preFNum="19" postFNum="25"/>'
    "</seg></shotBoundaryResult></shotBoundaryResults>",
    "clipshots.json": '{"a.mp4": {"transitions": [[9, 10], [19, 25]], "frame_num": 41.0}}',
    "predicted.json": '{"a.mp4": {"gradual": [[19, 25]], "cut": [[9, 10]]}}',
    "autoshot.json": '{\n"a": [[0,9],[10,19],[25,40]]\n}',
    "typed.txt": "a.mp4 500\n[9,10]\n19 25\n\n",
    "a-Scenes.csv": f"Timecode List:,00:00:00.400\n{SCENES}1,1,10,10\n2,11,20,10\n3,26,41,16\n",
    "film/a-Scenes.csv": f"Timecode List:{',00:00:00.400' * 2000}\n{SCENES}"
    "1,1,10,10\n2,11,20,10\n3,26,41,16\n",
    "old/a-Scenes.csv": f"{SCENES}1,0,10,10\n2,10,20,10\n3,25,41,16\n",
    "a.mp4.predictions.txt": "".join(
        f"{0.9 if i == 9 or 19 <= i < 25 else 0:f} 0.000000\n" for i in range(41)
    ),
    "detect.json": '{"video": "a", "transitions": [{"kind": "sharp", "pre_frame": 9, "post_frame": 10},\n'
    '{"kind": "gradual", "pre_frame": 19, "post_frame": 25, "score": 0.7}]}',
}


@pytest.mark.parametrize("load", [load_dataset, load_run])
@pytest.mark.parametrize("name", SAME_TRANSITIONS)
def test_every_format_is_recognised_and_converted(name, load):
    assert spans(load(put(name, SAME_TRANSITIONS[name]))) == {"a": ROWS}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "a.txt: the file is empty"),
        ("a.txt", "Dear reader", "name one with sbdkit ingest --format"),
        ("a.txt", "0 9\n10 1q\n", "a.txt, line 2: a frame must be a plain whole number, not '1q'"),
        ("a.txt", "0 9x\n10 19\n", "line 1: expected two frame numbers"),
        ("a.txt", "O 9\n10 19\n", "line 1: expected two frame numbers"),
        ("a.txt", "5 9x\n10 19\n", "line 1: expected two frame numbers"),
        ("a.txt", "Shots\n0-9\n10 19\n", "line 2: expected two frame numbers"),
        ("a.txt", "0 9 3\n", "line 1: expected two frame numbers"),
        ("a.txt", "a.mp4\n1,2\n3,4,5\n", "line 3: cannot tell the pairs"),
        ("a.txt", "/x/v/000001/ 1 0\n/x/v/000002/ 9 7\n", "line 2: the label '7'"),
        ("a.txt.gz", b"\x1f\x8b\x08", "damaged gzip"),
        ("scenes_1.txt", SHOTS, "not shots"),
        ("a.csv", TABLE.encode("utf-16"), "not UTF-8"),
        ("a.csv", TABLE + "a,swirl,30,35", "line 4: the kind 'swirl'"),
        ("a.csv", TABLE + "Total,,28,35", "line 4: a row of totals"),
        ("videos.csv", "video,file,frames\na,a.mp4,9\nTOTAL,,9", "line 3: a row of totals"),
        ("a.csv", "movie,pre_frame,post_frame\nx,1,2\ny,5,6", "rename or delete the column 'movie'"),
        ("a.csv", TABLE + "Exported on Monday", "line 4: 'Exported on Monday' is not a row"),
        ("a.csv", TABLE + "a,sharp,30", "line 4: post_frame is missing"),
        ("a.csv", TABLE + "a,sharp,1.000,1.001", "line 4: pre_frame must be a plain whole number"),
        ("a.csv", TABLE + "a,sharp,1,000,1,001", "line 4: 6 cells under a header of 4"),
        ("a.csv", TABLE + f"a,sharp,1,{'9' * 30}", "line 4: post_frame must be"),
        ("a.csv", TABLE + '"a,sharp,30,31\na,sharp,40,41\n', "not valid CSV"),
        ("a.csv", "video,pre_frame,post_frame,score\na,1,2,nan", "line 2: score must be a number"),
        ("a.csv", "video,pre_frame,post_frame\n", "names no video"),
        ("a.xml", reference_xml("a", ("CUT", 1, 2))[:-4], "a.xml, line 4: not valid XML"),
        ("a.xml", reference_xml("a", ("CUT", "", 2)), "line 3: preFNum is missing"),
        ("a.xml", '<!DOCTYPE refSeg [<!ENTITY a "b">]><refSeg src="&a;"/>', "declares an XML entity"),
        (
            "a.xml",
            f"<shotBoundaryResults>{'<shotBoundaryResult/>' * 2}</shotBoundaryResults>",
            "holds 2 runs",
        ),
        ("a.json", '{"a": [[0, 9],\n]}', "a.json, line 2: not valid JSON"),
        ("a.json", '{"a": [[0, 9]], "a": [[0, 5]]}', "the key 'a' appears twice"),
        ("a.json", '{"a": {"transitions": [[1, 2, 3]]}}', "is not two frame numbers"),
        ("a.json", '{"a": ' + "[" * 5000, "nested too deeply"),
        ("a.json", '{"video": "a", "transitions": [], "format_version": 3}', "format version 3 is newer"),
        ("a.npz", "no archive", "not an .npz file"),
        ("a.parquet", "PAR1 and then nothing", "not a readable table"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_malformed_file_gets_one_line_that_names_it(name, content, message):
    with pytest.raises(InputError) as error:
        load_dataset(put(name, content))
    assert str(error.value).startswith(name)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@settings(max_examples=500)
@given(
    st.sampled_from([name for name in SAME_TRANSITIONS if not name.endswith(".gz")]),
    st.integers(0, 120),
    st.integers(0, 6),
    st.text('0-., \n"[]{}:<a\0', max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, at, removed, added):
    content = SAME_TRANSITIONS[name]
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = load_dataset(put(name, content[:at] + added + content[at + removed :]))
    except SbdkitError as error:
        assert Path(name).name in str(error)
    else:
        assert all(0 <= pre < post for rows in spans(dataset).values() for _, pre, post in rows)


def test_a_video_may_be_called_total():
    table = put("a.csv", "video,kind,pre_frame,post_frame\ntotal,sharp,9,10\nsum,,,\n")
    assert spans(load_dataset(table)) == {"total": ROWS[:1], "sum": []}


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        load_dataset(put("a.txt.gz", gzip.compress(SHOTS.encode() * 100)))


def test_format_says_what_a_bare_list_means():
    put("a.txt", "9 10\n19 20\n")
    assert spans(load_dataset("a.txt", format="transitions")) == {"a": [("sharp", 9, 10), ("sharp", 19, 20)]}
    assert spans(load_dataset("a.txt", format="master-shots")) == {"a": [("unknown", 10, 19)]}
    with pytest.warns(SbdkitWarning, match="--format transitions"):
        assert spans(load_dataset("a.txt")) == {"a": [("gradual", 10, 19)]}
    with pytest.raises(UsageError, match=r"the formats are .*trecvid"):
        load_dataset("a.txt", format="nist")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.msb", "a.mp4\nstart end\n0 9\n10 40\n"),
        ("a.sb", "0 9 0 40\n10 40\n"),
        ("iacc3/a.csv", "0,9\n10,40\n"),
        ("a.tsv", "startframe\tstarttime\tendframe\tendtime\n0\t0.0\t9\t0.36\n10\t0.4\t40\t1.6\n"),
    ],
)
def test_master_shots_have_joins_of_unknown_kind(name, content):
    assert spans(load_dataset(put(name, content))) == {"a": [("unknown", 9, 10)]}


def test_runs_of_windows_become_transitions():
    labels = [0, 2, 2, 0, 0, 1, 0, 0, 3]
    put("w.txt", "".join(f"/d/NAD57/{i + 1:06}/ {8 * i + 1} {label}\n" for i, label in enumerate(labels)))
    assert spans(load_dataset("w.txt")) == {
        "NAD57": [("sharp", 8, 31), ("gradual", 40, 55), ("wipe", 64, 79)]
    }


def test_slips_in_the_hand_typed_list_are_repaired_and_named():
    put(
        "raw.txt",
        "1.mp4 900\n10.11\n20,21\v30,31\n622 623654 655\n894,895\n\n2.mp4.png\n[5 9\n\n2.mp4\n5,9\n",
    )
    with pytest.warns(SbdkitWarning) as caught:
        dataset = load_dataset("raw.txt")
    cuts = [("sharp", pre, pre + 1) for pre in (10, 20, 30, 622, 654)]
    assert spans(dataset) == {"1": cuts, "2": [("gradual", 5, 9)]}
    assert dataset.videos[0].rows[-1].origin[2:] == (5, "marks the end of the video")
    said = " ".join(str(warning.message) for warning in caught)
    assert all(part in said for part in ("line 2", "line 3", "line 4", "listed again"))


def test_frame_scores_follow_transnetv2s_rule_and_keep_weaker_peaks():
    scores = np.array([0.9, 0, 0.6, 0, 0.3, 0.7, 0.8, 0.3, 0, 0.2, 0.4, 0, 0.9])
    np.savez("model.npz", **{"a.mp4": scores[:, None]})
    run = load_run("model.npz")
    [video] = run.videos
    assert (run.name, run.threshold, video.id, video.frames) == ("model", 0.5, "a", 13)
    assert [row[1:4] for row in video.rows] == [
        (2, 3, pytest.approx(0.6)),
        (5, 7, pytest.approx(0.8)),
        (10, 11, pytest.approx(0.4)),
    ]
    assert len(video.transitions) == 2
    lower = load_run("model.npz", threshold=0.25)
    assert [row[1:3] for row in lower.videos[0].transitions] == [(2, 3), (4, 8), (10, 11)]


@pytest.mark.parametrize("array", [np.array([{}], object), np.zeros((3, 2)), np.array([0, np.nan])])
def test_pickles_and_other_arrays_are_refused(array):
    np.savez("model.npz", a=array)
    with pytest.raises(InputError, match=r"model\.npz"):
        load_run("model.npz")


def test_in_edited_json_the_list_that_holds_a_row_decides():
    kept, rejected = ([{"pre_frame": pre, "post_frame": pre + 1, "score": 0.1}] for pre in (1, 5))
    put("a.json", json.dumps({"video": "a", "threshold": 0.5, "transitions": kept, "rejected": rejected}))
    run = load_run("a.json")
    assert [row.pre_frame for row in run.videos[0].rows] == [1, 5]
    assert [row.pre_frame for row in run.videos[0].transitions] == [1]

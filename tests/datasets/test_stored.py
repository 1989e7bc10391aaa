import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit import (
    Dataset,
    Detection,
    InputError,
    Kind,
    Run,
    SbdkitWarning,
    Transition,
    Video,
    load_dataset,
    load_run,
)
from sbdkit.core.transitions import Origin
from sbdkit.datasets import write_dataset, write_run, write_two_csv
from tests.support.annotations import put, spans
from tests.support.labels import labels, row, run_of

NAMES = st.text("ab0 é=-',;\"/", min_size=1, max_size=5).filter(lambda name: name == name.strip())
PAIRS = st.lists(st.tuples(st.integers(0, 10**7), st.integers(1, 40)), max_size=4).map(
    lambda found: [(pre, pre + span) for pre, span in sorted(found)]
)


@pytest.mark.parametrize("write", [write_dataset, write_two_csv])
@given(st.dictionaries(NAMES, PAIRS, min_size=1, max_size=4))
def test_any_labels_come_back_as_written(write, videos):
    write(dataset := labels(**videos), "out")
    assert spans(load_dataset("out")) == spans(dataset)


def test_a_manifest_keeps_every_field():
    broken = Transition(Kind.SHARP, 30, 20, origin=Origin("CUT", "ref.xml", 7, "ends before it starts"))
    fields = (Path("a.mp4").absolute(), 50, Fraction(30000, 1001), 64, 36, "test", "g", "news", True, "model")
    videos = (Video("a", (row(1, 2), broken), *fields, extra={"terms": "CC BY"}), Video("b", labelled=False))
    write_dataset(Dataset("mine", videos), "manifests/mine")
    with pytest.warns(SbdkitWarning, match="1 flagged row"):
        assert load_dataset("mine") == Dataset("mine", videos)


def test_a_run_is_one_file_with_candidates_times_and_frame_scores():
    timed = Transition(Kind.FADE, np.int64(3), 9, np.float32(0.25), Fraction(1001, 8000), Fraction(1, 3))
    scores = np.linspace(0, 1, 12, dtype=np.float32)
    videos = (
        Detection("a", (row(1, 2, 0.9), timed), frames=np.int64(12), frame_scores=scores),
        Video("b"),
        Video("\udcff", (row(1, 2),)),
    )
    write_run(run := Run("x", videos, "fast", "abc", 0.5, {"crop": "none"}), "x.parquet")
    assert (loaded := load_run("x.parquet")) == run
    assert np.array_equal(loaded.videos[0].frame_scores, scores)
    assert load_run("x.parquet", threshold=0.1).threshold == 0.1
    table = pd.read_parquet("x.parquet")
    assert table.detected.tolist() == [True, False, False, True]
    assert table[table.detected].pre_frame.to_numpy().dtype == np.int64
    assert table.groupby("video").first().frames["a"] == 12 == len(table.frame_scores[0])
    assert len(pq.read_metadata("x.parquet").metadata[b"sbdkit"]) < 300


def test_a_run_edited_in_pandas_does_not_gain_the_weak_candidates():
    write_run(run_of(threshold=0.5, a=[(1, 2, 0.9), (5, 6, 0.2), (8, 9, 0.7)]), "x.parquet")
    pd.read_parquet("x.parquet").iloc[1:].to_parquet("edited.parquet")
    run = load_run("edited.parquet")
    assert [found.pre_frame for found in run.videos[0].transitions] == [8]


def test_an_empty_run_comes_back():
    write_run(Run("x", ()), "x.parquet")
    assert load_run("x.parquet") == Run("x", ())


def test_writing_a_run_does_not_import_pandas():
    code = "import sys, sbdkit.datasets as d, sbdkit; d.write_run(sbdkit.Run('x', ()), 'x.parquet')"
    assert (
        subprocess.run([sys.executable, "-c", f"{code}; sys.exit('pandas' in sys.modules)"]).returncode == 0
    )


def test_a_newer_format_is_refused():
    write_run(run_of(a=[(1, 2)]), "x.parquet")
    newer = pq.read_table("x.parquet").replace_schema_metadata({"sbdkit": json.dumps({"format_version": 3})})
    pq.write_table(newer, "x.parquet")
    with pytest.raises(InputError, match="format version 3 is newer"):
        load_run("x.parquet")


@pytest.mark.parametrize(
    ("moved", "to", "workspace", "video"),
    [
        ("project", "renamed", "renamed/work", "renamed/videos/a.mp4"),
        ("project/work", "elsewhere", "elsewhere", "project/videos/a.mp4"),
    ],
)
def test_videos_are_found_after_a_move(moved, to, workspace, video, tmp_path, monkeypatch):
    path = put("project/videos/a.mp4")
    write_dataset(Dataset("mine", (Video("a", path=path),)), "project/work/manifests/mine")
    Path(moved).rename(to)
    monkeypatch.chdir(workspace)
    assert load_dataset("mine").videos[0].path.samefile(tmp_path / video)


def test_two_csv_keeps_unlabelled_videos_and_relative_files():
    dataset = labels(a=[(1, 2)], b=[])
    videos = (replace(dataset.videos[0], path=Path("out/a.mp4")), replace(dataset.videos[1], labelled=False))
    write_two_csv(replace(dataset, videos=videos), "out")
    assert Path("out/videos.csv").read_text() == "video,file,frames,fps,labelled\na,a.mp4,,,\nb,,,,false\n"
    assert [video.labelled for video in load_dataset("out").videos] == [True, False]

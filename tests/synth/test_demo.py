"""The built-in footage, and all that needs the default detector."""

import csv
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from sbdkit import SbdkitWarning
from sbdkit.demo import run_demo
from sbdkit.synth import load_source, plan_segments
from sbdkit.video import Size, read_frames, write_video
from tests.support.doc_examples import run_examples
from tests.support.footage import write_clips


def first_takes(count):
    videos = {video.group: video for video in load_source().videos}
    return [read_frames(video.path, Size(96, 54), 0, 50) for video in list(videos.values())[:count]]


def test_the_demo_ends_in_a_report_that_calls_its_footage_synthetic(cli, monkeypatch, in_process):
    monkeypatch.setattr(run_demo, "__kwdefaults__", run_demo.__kwdefaults__ | {"videos": 1, "frames": 250})
    printed = cli("demo", "-o", "out").stdout
    page = Path("out/report/report.html")
    assert "footage is synthetic" in printed
    assert str(page) in printed
    assert "footage is synthetic" in page.read_text(encoding="utf-8")
    assert len(list(csv.DictReader(Path("out/synthetic/transitions.csv").read_text().splitlines()))) > 1


def test_every_built_in_clip_is_one_moving_shot():
    for video in load_source().videos:
        frames = read_frames(video.path, Size(64, 36)).astype(int)
        assert len(frames) == video.frames
        assert abs(np.diff(frames, axis=0)).mean((1, 2, 3)).max() < 8 < abs(frames[0] - frames[-1]).mean()


def test_built_in_footage_is_credited_and_the_command_for_real_footage_works(cli, in_process):
    said = cli("synth", "wipes", "-n", 3).stdout
    credits = Path("synth/wipes/CREDITS.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)`", credits, re.M)) == {video.group for video in load_source().videos}
    write_clips(Path("FOLDER_OF_VIDEOS"))
    again = cli(*re.search("For real footage: sbdkit (.*)", said)[1].split()).stdout
    assert "Wrote 3 segments" in again and "videos of FOLDER_OF_VIDEOS" in again


def test_a_plain_folder_is_screened_so_that_no_window_holds_a_cut():
    takes = first_takes(5)
    for index in range(4):
        write_video(Path(f"clips/{index}.mp4"), np.concatenate(takes[index : index + 2]))
    Path("clips/broken.mp4").write_text("no video")
    with pytest.warns(SbdkitWarning, match=r"left out .*broken.mp4"):
        source = load_source("clips", workers=1)
    starts = plan_segments(source, "sharp", 2000, margin=0).rows["old_frame"]
    assert not ((starts > 34) & (starts < 50)).any()
    assert starts.min() < 34 < 50 < starts.max()


def test_a_ucf101_tree_keeps_its_groups_and_split_and_ignores_output_inside_it(cli, in_process):
    names = ["g01_c01", "g01_c02", "g02_c01", "g08_c01", "g08_c02", "g09_c01"]
    for name, frames in zip(names, first_takes(6), strict=True):
        write_video(Path(f"Walk/v_Walk_{name}.mp4"), frames)
    for _ in range(2):
        cli("synth", "sharp", "--source", ".", "-n", 10, "--size", 32, "-j", 1)
    rows = pq.read_table("synth/sharp/segments.parquet").to_pylist()
    assert {(row["split"], *sorted((row["old_group"], row["new_group"]))) for row in rows} == {
        ("test", "Walk_g01", "Walk_g02"),
        ("train", "Walk_g08", "Walk_g09"),
    }


@pytest.mark.parametrize("page", ["docs/synthesis.md", "docs/mattes.md"])
def test_examples_run(page, cli, in_process):
    assert run_examples(page, cli) > 0

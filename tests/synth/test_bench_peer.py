import subprocess

import pytest

from sbdkit.bench.suites.synth import _xfade
from sbdkit.synth import SegmentDataset, plan_segments
from sbdkit.video import Size, read_frames
from tests.support.footage import write_clips


def test_the_peer_writes_a_wipe_between_the_same_frames(tmp_path, ffmpeg_binary, monkeypatch):
    monkeypatch.setattr("tests.support.footage.SHAPES", [(48, 32, 25), (32, 48, 25)] * 2)
    plan = plan_segments(write_clips(tmp_path), "wipes", 20, size=Size(32, 32))
    number = ((plan.rows["pre_frame"] >= 0) & (plan.rows["post_frame"] < 15)).argmax()
    subprocess.run(_xfade(ffmpeg_binary, plan, number), check=True)
    theirs, (ours, _) = read_frames(f"{number}.mp4", plan.size), SegmentDataset(plan)[number]
    assert len(theirs) == 16
    assert theirs[[0, -1]].mean(axis=(1, 2)) == pytest.approx(ours.numpy()[[0, -1]].mean(axis=(1, 2)), abs=8)

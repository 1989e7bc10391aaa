"""Pictures that mislead detectors, through the decoder and the default detector."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import sbdkit
from sbdkit.video import write_video

CUTS = [("sharp", 49, 50), ("sharp", 99, 100)]


def scaled(frames, gains):
    return (frames * np.float32(gains).reshape(-1, 1, 1, 1)).astype(np.uint8)


def flashes(frames, _):
    lit = frames.copy()
    lit[[25, 75, 76]] = np.minimum(frames[[25, 75, 76]], 105) + 150
    return lit


def fast_pan(_, takes):
    wide = cv2.resize(takes[0][0], (1280, 768))
    return [wide[288:480, left : left + 320] for left in np.clip((np.arange(90) - 30) * 40, 0, 960)]


def dissolve(takes, pre, post, frames):
    old, new = (take[np.arange(frames) * 100 // frames] for take in takes[:2])
    shares = np.interp(np.arange(frames), [pre, post], [0, 1])
    return scaled(old, 1 - shares) + scaled(new, shares)


def wipe(_, takes):
    edges = np.interp(np.arange(100), [40, 65], [0, 320])
    return np.where((np.arange(320) < edges[:, None])[:, None, :, None], takes[1], takes[0])


# How to make the frames from `three_shots` and `takes`, the transitions, and how far their ends may be off
CASES = {
    "plain": (lambda frames, _: frames, CUTS, 0),
    "flashes": (flashes, CUTS, 0),
    "heavy borders": (lambda f, _: np.pad(f[:, ::2, ::2], [(0, 0), (236, 236), (80, 80), (0, 0)]), CUTS, 0),
    "dark": (lambda frames, _: frames[..., [1, 1, 1]] // 6, CUTS, 0),
    "nearly black": (lambda frames, _: frames[..., [1, 1, 1]] // 24, CUTS, 0),
    "repeated frames": (lambda frames, _: frames[::5].repeat(5, 0), CUTS, 0),
    "short shot": (lambda f, _: f[np.r_[:55, 100:150]], [CUTS[0], ("sharp", 54, 55)], 0),
    "cut at the last frame": (lambda frames, _: frames[:101], CUTS, 0),
    "no cut": (lambda frames, _: frames[:45], [], 0),
    "one frame": (lambda frames, _: frames[:1], [], 0),
    "fast pan": pytest.param(
        fast_pan, [], 0, marks=pytest.mark.xfail(reason="a still that bolts into a pan passes for a push")
    ),
    "fade": (
        lambda f, _: scaled(f[:100], np.interp(range(100), [35, 50, 65], [1, 0, 1])),
        [("fade", 35, 65)],
        4,
    ),
    "dissolve": (lambda _, takes: dissolve(takes, 40, 65, 100), [("dissolve", 40, 65)], 4),
    "wipe": (wipe, [("wipe", 40, 65)], 4),
}


def assert_finds(path, expected, slack):
    found = sbdkit.detect(path).transitions
    assert [row.kind for row in found] == [kind for kind, *_ in expected]
    for row, (_, pre, post) in zip(found, expected, strict=True):
        assert (row.pre_frame, row.post_frame) == pytest.approx((pre, post), abs=slack)


@pytest.mark.parametrize(("make", "expected", "slack"), CASES.values(), ids=CASES)
def test_content(three_shots, takes, make, expected, slack):
    write_video(Path("a.mp4"), map(np.ascontiguousarray, make(three_shots, takes)))
    assert_finds("a.mp4", expected, slack)


def test_long_dissolve_at_a_high_rate(takes):
    write_video(Path("a.mp4"), dissolve([take[:, ::2, ::2] for take in takes], 60, 180, 240), 60)
    assert_finds("a.mp4", [("dissolve", 60, 180)], 20)


def test_cut_between_two_fields_is_one_transition(ffmpeg):
    fields = "trim=start_frame=1,setpts=N/50/TB,tinterlace=interleave_top"
    found = sbdkit.detect(ffmpeg(f"-i BASE -vf {fields} -r 25 -c:v mpeg2video -q:v 3 -flags +ildct a.mpg"))
    assert [row.post_frame for row in found.transitions] == pytest.approx([25, 50], abs=1)

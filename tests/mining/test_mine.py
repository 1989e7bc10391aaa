import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from sbdkit import Dataset, Detection, InputError, Kind, Transition, Video
from sbdkit.datasets import load_dataset
from sbdkit.mining import Candidate, Review, mine
from sbdkit.mining.selection import candidates_of, most_useful_first
from sbdkit.mining.sheets import draw_sheets, sheet_name, shown_frames
from sbdkit.video.strips import COLUMNS
from tests.support.grey_videos import JumpDetector, write_cut, write_greys

# Jumps after frames 29, 59, 89 and 119 score about 1, 0.55, 0.2 and 0.1.
LEVELS = [60] * 30 + [160] * 30 + [105] * 30 + [125] * 30 + [115] * 30


def spans(folder):
    return [(item.video, item.pre_frame) for item in Review(folder).candidates.items]


def test_unlabelled_videos_give_the_most_doubtful_candidates_first():
    write_greys("in/a.mp4", LEVELS)
    mined = mine("in", detector=JumpDetector())
    assert mined.folder == Path("candidates/in")
    assert spans(mined.folder) == [("a", 59), ("a", 89), ("a", 29)]
    assert mined.counts == {"none": 0, "sharp": 0, "gradual": 0, "unsure": 0, "open": 3}
    assert sorted(path.name for path in mined.folder.iterdir()) == ["candidates.json", "detections", "frames"]

    mine("in", detector=JumpDetector(), limit=1)
    (only,) = Review(mined.folder).candidates.items
    assert [path.name for path in (mined.folder / "frames").iterdir()] == [sheet_name(only)]


def test_labels_sort_the_candidates_and_the_worst_mistake_comes_first():
    rows = (Transition(Kind.DISSOLVE, 56, 62), Transition(Kind.SHARP, 88, 89))
    video = Video("a", rows, write_greys("a.mp4", LEVELS), split="train", labelled_by="someone")
    review = Review(mine(Dataset("set", (video,)), "out", JumpDetector()).folder)
    assert list(review.answers().values()) == [
        ("none", 29, 30, "someone"),
        ("sharp", 88, 89, "someone"),
        ("gradual", 56, 62, "someone"),
    ]
    assert review.candidates.videos["a"].split == "train"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], ("none", 50, 54)),
        ([("sharp", 57, 58)], ("none", 50, 54)),
        ([("sharp", 56, 57)], ("sharp", 56, 57)),
        ([("ignore", 0, 50)], ("unsure", 50, 54)),
        ([("ignore", 0, 99), ("fade", 40, 70)], ("gradual", 40, 70)),
        ([("sharp", 49, 50), ("wipe", 51, 60)], ("gradual", 51, 60)),
    ],
)
def test_sorting_by_labels(rows, expected):
    found = Detection("a", (Transition(Kind.GRADUAL, 50, 54, 0.9),), frames=100)
    reference = Video("a", tuple(Transition(Kind(kind), *span) for kind, *span in rows))
    (candidate,) = candidates_of(found, reference, 0.1)
    assert candidate.from_labels[:3] == expected


def test_graduals_come_before_cuts_and_one_video_cannot_fill_the_list():
    strobe = [Candidate("strobe", Kind.SHARP, frame, frame + 1, 0.5) for frame in range(500)]
    gradual, other = Candidate("b", Kind.FADE, 0, 9, 0.6), Candidate("c", Kind.SHARP, 0, 1, 0.7)
    ranked = most_useful_first([*strobe, other, gradual], 0.5)
    assert ranked[0] == gradual
    assert ranked.index(other) < 50


@pytest.mark.parametrize(("pre", "post"), [(0, 1), (50, 51), (50, 74), (50, 75), (50, 110), (5, 9990)])
def test_a_strip_is_short_and_has_every_frame_near_the_ends(pre, post):
    candidate = Candidate("a", Kind.GRADUAL, pre, post, 1)
    shown = shown_frames(candidate, candidate.context(10_000))
    near = {frame for end in (pre, post) for frame in range(end - 12, end + 13) if 0 <= frame < 10_000}
    assert near <= set(shown) <= set(candidate.context(10_000))
    assert len(shown) <= 91


def test_sheets_hold_exactly_their_frames():
    path = write_greys("a.mp4", range(0, 240, 6))
    strips = [list(range(10, 30)), list(range(12, 20)), [0, 39]]
    sheets = dict(draw_sheets(path, strips))
    for position, strip in enumerate(strips):
        sheet = cv2.imdecode(np.frombuffer(sheets[position], np.uint8), cv2.IMREAD_GRAYSCALE)
        centres = sheet[18::36, 32::64]
        assert centres.shape[1] == COLUMNS
        assert np.rint(centres.ravel()[: len(strip)] / 6).tolist() == strip


def test_answers_and_other_files_are_never_overwritten():
    write_cut("in/a.mp4", 20)
    with pytest.raises(InputError, match="neither empty nor"):
        mine("in", "in", JumpDetector())
    Review(mine("in", "out", JumpDetector()).folder).answer(0, "sharp", "me")
    with pytest.raises(InputError, match="holds answers"):
        mine("in", "out", JumpDetector())
    assert Review("out").counts()["sharp"] == 1


def test_a_dataset_without_files_names_the_remedy():
    with pytest.raises(InputError, match="--videos"):
        mine(Dataset("set", (Video("a"),)), "out", JumpDetector())


def test_the_commands_from_mining_to_a_dataset_on_another_machine(cli):
    rng = np.random.default_rng(0)
    write_greys("in/a.mp4", [40] * 40 + [200] * 40 + list(rng.integers(198, 202, 10)))
    Path("in/bad.mp4").write_text("text")
    result = cli("mine", "-d", "histogram", "in", "--json", status=1)
    assert json.loads(result.stdout)["failed"] == ["bad"]
    assert "bad.mp4: not a video" in result.stderr
    assert "no candidate has been judged" in cli("review", "candidates/in", "--save", "bt", status=1).stderr

    Review("candidates/in").answer(0, "sharp", "me", (39, 40))
    cli("review", "candidates/in", "--save", "bt")
    (here,) = load_dataset("bt").videos
    assert ([row[:3] for row in here.transitions], here.labelled_by) == ([("sharp", 39, 40)], "me")

    shutil.move("in", "moved")
    assert "--videos" in cli("review", "candidates/in", "--save", "bt", status=1).stderr
    cli("review", "candidates/in", "--save", "bt", "--videos", "moved")
    assert load_dataset("bt").videos == (replace(here, path=Path("moved/a.mp4").resolve()),)

    Path("manifests/labels").mkdir()
    assert "another name" in cli("review", "candidates/in", "--save", "labels", status=1).stderr
    cli("review", "candidates/in", "--save", "../up", status=2)

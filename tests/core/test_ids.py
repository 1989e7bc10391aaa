from pathlib import Path

import pytest

from sbdkit.core.ids import ids_of_names, match_ids, video_ids


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["NAD57", "b"], ["nad57"], {"NAD57": "nad57"}),
        (["a", "A"], ["A", "a"], {"a": "a", "A": "A"}),
        (["x/a", "y/b"], ["a", "z/B"], {"x/a": "a", "y/b": "z/B"}),
        (["x/a", "y/a"], ["a"], {}),
        (["x/a", "y/a"], ["x/a", "z/a"], {"x/a": "x/a"}),
        (["a.MP4", "take.1"], ["a", "take.2"], {"a.MP4": "a"}),
        (["a.mp4", "a.mkv"], ["x/a.mkv"], {"a.mkv": "x/a.mkv"}),
        (["a"], ["a.mp4", "a.mkv"], {}),
        (["x\\cafe\u0301"], ["x/caf\xe9", "y/caf\xe9"], {"x\\cafe\u0301": "x/caf\xe9"}),
    ],
)
def test_ids_match(left, right, expected):
    assert match_ids(left, right) == expected
    assert match_ids(right, left) == {other: name for name, other in expected.items()}


def test_files_that_would_share_an_id_keep_their_extensions():
    names = ["a.mp4", "A.mkv", "sub/a.mp4", "take.1.mov"]
    expected = ["a.mp4", "A.mkv", "sub/a", "take.1"]
    assert video_ids([Path("root", name) for name in names], Path("root")) == expected
    assert ids_of_names(names) == expected


def test_a_folder_of_images_keeps_its_whole_name(tmp_path):
    (folder := tmp_path / "take.1").mkdir()
    assert video_ids([folder], tmp_path) == video_ids([folder], folder) == ["take.1"]

import pytest

from sbdkit import InputError, SbdkitWarning, load_dataset, load_run
from tests.support.annotations import put, reference_xml, spans


@pytest.mark.parametrize(
    ("pre", "post", "problem"),
    [
        (30, 20, "ends before it starts"),
        (30, 30, "ends where it starts"),
        (-1, 0, "has a negative frame"),
        (999, 1000, "lies past the end of the video"),
    ],
)
def test_an_impossible_row_is_kept_flagged_and_named(pre, post, problem):
    put("ref.xml", reference_xml("a.mpg", ("CUT", 9, 10), ("CUT", pre, post)))
    with pytest.warns(SbdkitWarning, match=rf"ref.xml, line 4: .*\({pre}, {post}\) of a {problem}"):
        [video] = load_dataset("ref.xml").videos
    assert [row.origin for row in video.rows if row.problem] == [("CUT", "ref.xml", 4, problem)]
    assert len(video.transitions) == 1
    with pytest.raises(InputError, match=f"line 4: .*{problem}"):
        load_dataset("ref.xml", strict=True)


def test_rows_of_json_know_their_lines():
    put("test.json", '{"a": {"transitions": [\n[1, 2],\n[\n9,\n5\n]]},\n"b": {"transitions": [[7, 7]]}}')
    with pytest.warns(SbdkitWarning):
        dataset = load_dataset("test.json")
    assert [row.origin.line for video in dataset.videos for row in video.rows] == [2, 3, 7]


def test_in_a_reference_the_span_decides_and_the_label_is_kept():
    put("a.csv", "video,kind,pre_frame,post_frame\na,dissolve,9,10\na,sharp,20,36\na,ignore,50,50\n")
    [video] = load_dataset("a.csv").videos
    assert [(row.kind, row.origin.label) for row in video.rows] == [
        ("sharp", "dissolve"),
        ("gradual", "sharp"),
        ("ignore", "ignore"),
    ]
    assert ("sharp", 20, 36) in spans(load_run("a.csv"))["a"]  # a detector may work in windows


def test_the_transitions_around_a_reversed_shot_are_sound():
    put("a.txt", "0 9\n30 28\n40 50\n")
    with pytest.warns(SbdkitWarning, match="line 2: the shot 30 to 28"):
        assert spans(load_dataset("a.txt", strict=True)) == {"a": [("gradual", 9, 30), ("gradual", 28, 40)]}


def test_a_flood_of_one_problem_does_not_hide_another():
    put("a.csv", "pre_frame,post_frame\n" + "5,5\n" * 500 + "9,2\n")
    with pytest.warns(SbdkitWarning) as caught:
        load_dataset("a.csv")
    said = [str(warning.message) for warning in caught]
    assert len(said) == 5
    assert "497 more" in said[3]
    assert "line 502" in said[4]

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit import Detection, InputError, Kind, SbdkitWarning, Transition, UsageError, Video
from sbdkit.mining import Candidates, Review, bootstrapped_dataset
from sbdkit.mining.candidates import write_candidates
from sbdkit.mining.selection import candidates_of

FRAMES = 200
LOG = Path("out/answers.jsonl")


def rows_of(spans):
    return tuple(
        Transition(Kind.SHARP if post == pre + 1 else Kind.GRADUAL, pre, post, 0.5) for pre, post in spans
    )


def review_of(spans, labels=None, folder=Path("out")):
    video = Detection("a", rows_of(spans), frames=FRAMES)
    reference = Video("a", rows_of(labels or ()), labelled=labels is not None)
    items = tuple(candidates_of(video, reference, 0))
    write_candidates(Candidates(folder, "set", "test", "1", {"a": video}, items))
    return Review(folder)


def test_answers_are_on_disk_at_once_and_the_latest_counts():
    review = review_of([(50, 51), (100, 110)])
    review.answer(0, "none", "ann")
    review.answer(1, "gradual", "ann", (98, 112))
    review.answer(0, "sharp", "bo")
    assert Review("out").answers() == {0: ("sharp", 50, 51, "bo"), 1: ("gradual", 98, 112, "ann")}


def test_undo_takes_back_only_ones_own_answers_also_in_another_process():
    first, second = review_of([(50, 51), (100, 110)]), Review("out")
    first.answer(0, "none", "ann")
    second.answer(0, "sharp", "bo")
    first.answer(1, "unsure", "ann")
    assert [first.undo("bo"), first.undo("bo")] == [0, None]
    assert second.undo("ann") == 1
    assert first.answers() == second.answers() == {0: ("none", 50, 51, "ann")}


def test_a_line_cut_short_by_a_kill_costs_only_itself():
    review = review_of([(50, 51), (100, 110)])
    review.answer(0, "none", "ann")
    LOG.write_bytes(LOG.read_bytes() + LOG.read_bytes()[:40])
    with pytest.warns(SbdkitWarning, match="line 2: skipped"):
        Review("out").answer(1, "unsure", "ann")
        assert sorted(Review("out").answers()) == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, "none", "ann"), "no candidate 1"),
        ((-1, "none", "ann"), "no candidate -1"),
        ((0, "wipe", "ann"), "no verdict"),
        ((0, "none", " "), "name"),
        ((0, "sharp", "ann"), "neighbouring"),
        ((0, "gradual", "ann", (60, 50)), "in order"),
        ((0, "gradual", "ann", (37, 200)), "0 to 199"),
    ],
)
def test_impossible_answers_are_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        review_of([(50, 60)]).answer(*arguments)
    assert not LOG.exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("answers.jsonl", '"format_version": 1', '"format_version": 3', "line 1: format version 3 is newer"),
        ("candidates.json", '"format_version": 1', '"format_version": 2', "format version 2 is newer"),
        ("answers.jsonl", '["a"', '["b"', "line 1: .* not among the candidates"),
        ("answers.jsonl", "none", "maybe", "line 1: not an answer"),
        ("candidates.json", '"frames": 200', '"frames": 20', "do not lie in 'a'"),
        ("candidates.json", "{", "[", "not as sbdkit mine wrote it"),
    ],
)
def test_files_that_cannot_be_trusted_are_refused(name, old, new, message):
    review_of([(50, 51)]).answer(0, "none", "ann")
    path = Path("out", name)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Review("out")


@pytest.mark.parametrize(
    ("answers", "transitions", "ignored"),
    [
        ({(50, 51): ("none",), (150, 151): None}, [], [(0, 37), (64, 199)]),
        ({(5, 6): ("sharp",), (190, 195): ("gradual", (188, 196))}, [(5, 6), (188, 196)], [(19, 177)]),
        ({(50, 51): ("none",), (58, 59): None}, [], [(0, 37), (56, 61), (64, 199)]),
        ({(50, 51): ("sharp",), (52, 53): ("unsure",)}, [(50, 51)], [(0, 37), (52, 55), (64, 199)]),
        ({(50, 51): ("none",), (58, 59): ("gradual",)}, [], [(0, 37), (56, 61), (64, 199)]),
        ({(50, 51): ("none",), (58, 59): ("sharp",)}, [(58, 59)], [(0, 37), (72, 199)]),
        ({(50, 55): ("gradual", (50, 60)), (56, 62): ("gradual",)}, [(50, 62)], [(0, 37), (75, 199)]),
        ({(50, 55): ("gradual",), (55, 56): ("sharp",)}, [(50, 55), (55, 56)], [(0, 37), (69, 199)]),
    ],
)
def test_all_that_nobody_judged_is_ignored(answers, transitions, ignored):
    review = review_of(answers)
    for position, answer in enumerate(answers.values()):
        if answer:
            review.answer(position, answer[0], "ann", *answer[1:])
    (video,) = bootstrapped_dataset("out").videos
    assert [row[:3] for row in video.transitions] == [row[:3] for row in rows_of(transitions)]
    assert [row[1:3] for row in video.ignore_ranges] == ignored
    assert (video.labelled, video.labelled_by) == (True, "ann")


def apart(edges):
    edges = sorted(edges)
    return list(zip(edges[::2], edges[1::2], strict=False))


some_spans = st.sets(st.integers(0, FRAMES - 1), max_size=16).map(apart)


@given(some_spans, some_spans)
def test_sorting_by_labels_never_contradicts_them(tmp_path_factory, proposed, labels):
    folder = tmp_path_factory.mktemp("out")
    review_of(proposed, labels, folder)
    for video in bootstrapped_dataset(folder).videos:
        kept = {row[1:3] for row in video.transitions}
        ignored = {frame for row in video.ignore_ranges for frame in range(row.pre_frame, row.post_frame + 1)}
        assert kept <= set(labels)
        assert all(set(range(pre, post + 1)) <= ignored for pre, post in set(labels) - kept)

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sbdkit
from sbdkit import InputError, SbdkitWarning
from sbdkit.mining import Review, bootstrapped_dataset, mine
from sbdkit.review import corrected_run, open_review, save_dataset
from tests.support.edited import write_edited_video
from tests.support.grey_videos import JumpDetector, write_greys

RELEASED = Path(__file__).parents[1] / "released/format-1"


def say(review, candidate, verdict, ends=None, by="ann", video="film", **more):
    pre, post = ends or candidate
    review.record(
        candidate=(video, *candidate), verdict=verdict, pre_frame=pre, post_frame=post, by=by, **more
    )


def check(review, first, last, standing=(), verdict="checked"):
    cuts = [("sharp", post - 1, post) for post in standing]
    review.record(video="film", verdict=verdict, pre_frame=first, post_frame=last, standing=cuts, by="ann")


def corrected(review):
    return [row[:3] for row in corrected_run(review).videos[0].transitions]


def truth(review):
    return [row[:3] for row in bootstrapped_dataset(review.candidates.folder).videos[0].rows]


def test_untouched_detections_stand_for_the_editor_but_are_no_ground_truth(film):
    say(film, (89, 90), "sharp")
    assert corrected(film) == [("sharp", 29, 30), ("sharp", 59, 60), ("sharp", 89, 90)]
    assert truth(film) == [("ignore", 0, 88), ("sharp", 89, 90), ("ignore", 91, 119)]


def test_the_threshold_overrides_neither_an_answer_nor_a_check(film):
    say(film, (29, 30), "none")
    check(film, 40, 119, [60])
    for threshold in (0.01, 0.99):
        film.record(verdict="threshold", threshold=threshold, by="bo")
        assert corrected(film) == [("sharp", 59, 60)]
    check(film, 80, 119, verdict="unchecked")
    film.record(verdict="threshold", threshold=0.1, by="bo")
    assert corrected(film) == [("sharp", 59, 60), ("sharp", 89, 90)]
    assert truth(film) == [("ignore", 0, 28), ("ignore", 31, 39), ("sharp", 59, 60), ("ignore", 80, 119)]


def test_a_gradual_replaces_the_detections_in_it_until_it_is_rejected(film):
    say(film, (20, 70), "gradual", kind="wipe", added=True)
    assert corrected(film) == [("wipe", 20, 70)]
    say(film, (20, 70), "none")
    assert corrected(film) == [("sharp", 29, 30), ("sharp", 59, 60)]


def test_an_ignore_range_leaves_ground_truth_and_not_the_edit(film):
    say(film, (50, 70), "unsure", kind="ignore", added=True)
    check(film, 0, 119, [30, 60])
    assert truth(film) == [("sharp", 29, 30), ("ignore", 50, 70)]
    assert corrected(film) == [("sharp", 29, 30), ("sharp", 59, 60)]


def test_a_disagreement_is_left_out_and_told_until_it_is_settled(film):
    check(film, 0, 119, [30, 60])
    say(film, (59, 60), "none", by="bo")
    assert truth(film) == [("sharp", 29, 30), ("ignore", 57, 62)]
    assert "1 transition in 1 video, with 114 of 120 frames checked" in str(saved := save_dataset(film, "x"))
    assert (saved.disputed, saved.dataset.videos[0].transitions[0].origin.label) == (1, "by ann")
    with pytest.warns(SbdkitWarning, match="disagree in 1 place"):
        corrected(film)
    say(film, (59, 60), "none", by="bo", settles=True)
    assert truth(film) == [("sharp", 29, 30)]
    assert film.marked("film").marks[59, 60, 0].overruled[0].by == "ann"


edits = st.tuples(st.sampled_from([(29, 30), (59, 60), (5, 6)]), st.sampled_from(["none", "sharp", "unsure"]))


def test_undo_and_redo_retrace_any_edits(film):
    @given(st.lists(edits, max_size=4))
    def retrace(made):
        film.log.path.unlink(missing_ok=True)
        film.log.catch_up()
        states = [film.marked("film").marks]
        for candidate, verdict in made:
            say(film, candidate, verdict)
            states.append(film.marked("film").marks)
        for verdict, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
            for state in expected:
                film.record(verdict=verdict, by="ann")
                assert film.marked("film").marks == state
        assert Review(film.candidates.folder).marked("film").marks == states[-1]

    retrace()


def test_a_review_resumes_without_detecting_and_keeps_decisions_under_another_detector(film):
    say(film, (59, 60), "none")
    say(film, (99, 100), "sharp", added=True)
    assert open_review("film.mp4").identity == film.identity
    assert corrected(open_review("film.mp4", "histogram")) == [("sharp", 29, 30), ("sharp", 99, 100)]
    write_greys("other/film.mp4", [9] * 9)
    assert open_review("other/film.mp4", JumpDetector()).candidates.folder == Path("reviews/film-2")
    shutil.copy("other/film.mp4", "film.mp4")
    with pytest.raises(InputError, match="changed since its review"):
        open_review("film.mp4")


def test_a_run_is_reviewed_and_leaves_by_every_way(cli, video, ffmpeg_binary):
    cli("detect", video, "-d", "histogram", "-o", "run.parquet")
    say(open_review("run.parquet"), (19, 20), "sharp", (24, 25), video="a")
    cli("review", "run.parquet", "-o", "a.csv", "-o", "a.json", "--split", "clips", "--save", "mine")
    for name in ("a.csv", "a.json", "manifests/mine"):
        assert [row[1:3] for row in sbdkit.load_run(name).videos[0].transitions] == [(24, 25), (39, 40)]
    assert [sbdkit.detect(clip, "histogram").frames for clip in sorted(Path("clips").glob("*.mp4"))] == [
        25,
        15,
        20,
    ]
    assert sbdkit.score("mine", "a.json").total["all"] == (1, 0, 0)


def test_a_run_of_a_range_gives_labels_for_that_range_only(cli, video):
    cli("detect", video, "-d", "histogram", "--start", "10f", "--end", "30f", "-o", "run.json")
    review = open_review("run.json")
    review.record(video="a", verdict="checked", pre_frame=10, post_frame=29, by="ann")
    (saved,) = save_dataset(review, "x").dataset.videos
    assert (saved.frames, [row[1:3] for row in saved.ignore_ranges]) == (60, [(0, 9), (30, 59)])


def test_a_datasets_labels_stay_but_for_the_corrections(cli):
    write_edited_video(Path("set/a.mp4"), [(19, 20), (39, 40)], 60)
    Path("set/videos.csv").write_text("video,file,frames,fps,split\na,a.mp4,60,25,test\n")
    rows = "video,kind,pre_frame,post_frame\na,sharp,18,19\na,fade,25,30\na,ignore,50,55\n"
    Path("set/transitions.csv").write_text(rows)
    review = open_review("set", "histogram")
    say(review, (18, 19), "sharp", (19, 20), video="a")
    (saved,) = save_dataset(review, "fixed").dataset.videos
    assert [row[:3] for row in saved.rows] == [("sharp", 19, 20), ("fade", 25, 30), ("ignore", 50, 55)]
    assert (saved.split, saved.labelled_by) == ("test", "ann, labels")


@pytest.mark.parametrize("has_detections", [True, False])
def test_unanswered_detections_stand_when_saved_answers_are_used_as_a_run(cli, monkeypatch, has_detections):
    write_greys("in/a.mp4", [60] * 30 + [160] * 30 + [105] * 30 + [205] * 30)
    mine("in", "out", JumpDetector(), limit=1)
    if not has_detections:
        shutil.rmtree("out/detections")
        monkeypatch.setattr("sbdkit.jobs.detecting.DEFAULT_DETECTOR", JumpDetector())
    Review("out").answer(0, "none", "ann")
    assert "0 transitions" in cli("review", "out", "--save", "x").stdout
    result = cli("detect", "in/a.mp4", "--run", "manifests/x", "--json")
    assert [row["post_frame"] for row in json.loads(result.stdout)["transitions"]] == [30, 90]
    assert (result.stderr, sbdkit.load_dataset("x", strict=True).videos[0].transitions) == ("", [])


def test_saving_replaces_only_what_the_same_review_saved(cli, film):
    say(film, (29, 30), "sharp")
    shutil.copytree("reviews/film", "reviews/other")
    for _ in range(2):
        cli("review", "film.mp4", "--save", "x")
    for name in ("x", "rai"):
        assert "another name" in cli("review", "reviews/other", "--save", name, status=1).stderr
    cli("review", "reviews/other", "--save", "x", "--overwrite")
    cli("review", "film.mp4", "--save", "x", status=1)


def test_a_released_folder_opens_whole(cli):
    for name in ("candidates", "unlabelled"):
        shutil.copytree(RELEASED / name, name)
    assert "2 transitions in 2 videos" in cli("review", "candidates", "--save", "x").stdout
    found = [[row[:3] for row in video.transitions] for video in sbdkit.load_dataset("x").videos]
    assert found == [[("sharp", 39, 40)], [("gradual", 30, 45)]]


def test_wrong_sources_are_explained(cli, film):
    Path("text.mp4").write_text("text")
    assert "no such video" in cli("review", "nothing", status=1).stderr
    assert "not a video" in cli("review", "text.mp4", status=1).stderr
    assert "leave out -d" in cli("review", "reviews/film", "-d", "histogram", status=2).stderr
    assert "neither empty" in cli("review", "film.mp4", "--folder", ".", status=1).stderr
    assert [path.name for path in Path("reviews").iterdir()] == ["film"]


def test_the_benchmark_prepares_a_run_that_opens(cli, video, browser):
    cli("bench", video, "--quick", "-s", "review", "--inputs", "kept", "--prepare-only")
    (saved,) = Path("kept").glob("*.parquet")
    (found,) = corrected_run(open_review(saved)).videos
    assert (len(found.shots), found.frames) == (10, sbdkit.detect(found.path, "histogram").frames)

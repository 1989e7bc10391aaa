from pathlib import Path

import pytest

from sbdkit import InputError, SbdkitError, SbdkitWarning, load_dataset, load_run
from tests.support.annotations import put, reference_xml, spans

pytestmark = pytest.mark.filterwarnings("error::sbdkit.SbdkitWarning")

SHOTS = "0 9\n10 20\n"
TABLE = "video,kind,pre_frame,post_frame\na,sharp,9,10\n"


def ids(dataset):
    return [video.id for video in dataset.videos]


def test_subfolders_keep_lists_of_one_name_apart_and_companions_are_passed_over():
    for name in ("d/shots/x/a10.txt", "d/shots/x/a2.txt", "d/shots/y/a2.txt"):
        put(name, SHOTS)
    put("d/shots/x/README.txt", "1 2 3")
    put("d/shots/x/._a2.txt", b"\0\5")
    assert ids(load_dataset("d")) == ["x/a2", "x/a10", "y/a2"]


def test_a_video_named_like_a_companion_is_not_passed_over():
    for name in ("d/Keynotes.txt", "d/Licence to Kill.txt", "d/possums.txt"):
        put(name, SHOTS)
    put("d/release notes.txt", "Second edition")
    assert ids(load_dataset("d")) == ["Keynotes", "Licence to Kill", "possums"]


def test_lists_of_scenes_beside_the_shots_are_left_out_with_a_warning():
    put("d/1_gt.txt", SHOTS)
    put("d/scenes_1.txt", SHOTS)
    with pytest.warns(SbdkitWarning, match="scenes_1.txt is left out"):
        assert ids(load_dataset("d")) == ["1"]


def test_several_formats_need_a_choice():
    put("d/a.txt", SHOTS)
    put("d/b.xml", reference_xml("b.mpg"))
    with pytest.raises(InputError, match=r"shots \(a.txt\), trecvid \(b.xml\).*--format"):
        load_dataset("d")
    assert ids(load_dataset("d", format="trecvid")) == ["b"]


@pytest.mark.parametrize("content", ["", reference_xml("a.mpg", ("CUT", 1, 2))])
def test_a_broken_or_conflicting_file_among_good_ones_is_an_error(content):
    put("d/a.xml", reference_xml("a.mpg", ("CUT", 9, 10)))
    put("d/b.xml", content)
    with pytest.raises(InputError, match=r"b\.xml"):
        load_dataset("d")


def test_a_detectors_output_among_videos_is_not_taken_for_labels():
    for name in ("d/a.mp4", "d/sub/a.mkv"):
        put(name)
    put("d/run.csv", TABLE)
    put("d/a.mp4.scenes.txt", SHOTS)
    assert [(video.id, video.path, video.labelled) for video in load_dataset("d").videos] == [
        ("a", Path("d/a.mp4"), False),
        ("sub/a", Path("d/sub/a.mkv"), False),
    ]


def test_videos_beside_their_labels_are_found():
    put("d/ref.xml", reference_xml("nad57.mpg"))
    put("d/videos/NAD57.mp4")
    assert load_dataset("d").videos[0].path == Path("d/videos/NAD57.mp4")


def test_of_transnetv2s_two_files_the_scores_are_read():
    put("out/a.mp4.scenes.txt", "0 1\n2 2\n")
    put("out/a.mp4.predictions.txt", "0.0 0.0\n0.75 0.5\n0.0 0.0\n")
    run = load_run("out")
    assert (run.name, run.videos[0].rows[0][:4]) == ("out", ("sharp", 1, 2, 0.75))


def test_two_csv_form():
    put("d/videos.csv", "video,file,frames,fps,genre\na,x/a.mp4,50,30000/1001,news\n007,b.mp4,60,25,\n")
    assert [video.labelled for video in load_dataset("d").videos] == [False, False]
    put("d/transitions.csv", TABLE)
    dataset = load_dataset("d")
    assert dataset == load_dataset("d/transitions.csv")
    assert spans(dataset) == {"a": [("sharp", 9, 10)], "007": []}
    first, second = dataset.videos
    assert (first.path, str(first.rate), first.extra) == (Path("d/x/a.mp4"), "30000/1001", {"genre": "news"})
    assert second.labelled
    put("d/transitions.csv", TABLE + "c,sharp,1,2\n")
    with pytest.raises(InputError, match=r"transitions\.csv, line 3: the video 'c' is not in videos\.csv"):
        load_dataset("d")


def test_ucf101_keeps_class_group_and_every_split():
    first, second = (f"HandstandPushups/v_HandStandPushups_g{group}_c01" for group in ("01", "08"))
    for name, row in {"train1": second, "test1": first, "train2": first, "test2": second}.items():
        put(f"lists/{name[:-1]}list0{name[-1]}.txt", f"{row}.avi 37\r\n")
        put(f"tree/{row}.avi")
    put("lists/classInd.txt", "37 HandstandPushups\r\n")
    expected = [(first, "HandstandPushups_g01", "test"), (second, "HandstandPushups_g08", "train")]
    for dataset in (load_dataset("tree"), listed := load_dataset("lists", videos="tree")):
        assert [(video.id, video.group, video.split) for video in dataset.videos] == expected
        assert all(video.category == "HandstandPushups" and video.path.exists() for video in dataset.videos)
    assert listed.videos[0].extra == {"split1": "test", "split2": "train"}


def test_an_unknown_name_says_how_to_get_it():
    with pytest.raises(SbdkitError, match="`sbdkit ingest rai PATH`"):
        load_dataset("rai")


def test_a_folder_with_nothing_readable_names_the_file():
    put("d/a.xml")
    with pytest.raises(InputError, match=r"a\.xml: the file is empty"):
        load_dataset("d")


def test_a_name_in_two_splits_is_two_videos():
    put("d/train.json", '{"a.mp4": {"transitions": [[1, 2]]}, "b.mp4": {"transitions": []}}')
    put("d/only_gradual.json", '{"a.mp4": {"transitions": [[5, 9]]}}')
    assert ids(load_dataset("d")) == ["only_gradual/a", "train/a", "b"]

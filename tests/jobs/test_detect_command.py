import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from sbdkit import load_run
from sbdkit.video import Size, read_frames
from tests.support.labels import write_csv


@pytest.fixture
def detect(cli, video):
    def run(*arguments, status=0):
        has_run = "--run" in arguments or arguments[0].endswith((".json", ".parquet"))
        return cli("detect", *[] if has_run else ["-d", "histogram"], *arguments, status=status)

    return run


def spans(result):
    return [(shot["first_frame"], shot["last_frame"]) for shot in json.loads(result.stdout)["shots"]]


def visible_files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_json_has_the_promised_keys(detect):
    record = json.loads(detect("a.mp4", "--json").stdout)
    assert (record["video"], record["path"], record["frames"]) == ("a", "a.mp4", 60)
    cut = record["transitions"][0]
    assert 0.5 <= cut.pop("score") <= 1
    assert cut == {"kind": "sharp", "pre_frame": 19, "post_frame": 20, "pre_time": 0.76, "post_time": 0.8}
    assert record["shots"][2] == {"first_frame": 40, "last_frame": 59, "start_time": 1.6, "end_time": 2.4}


@pytest.mark.parametrize(
    ("options", "start"),
    [([], "a: 3 shots in 60 frames"), (["-f", "qp"], "0 I -1\n20 I"), (["-o", "vtt:-"], "WEBVTT")],
)
def test_printed_formats(detect, options, start):
    assert detect("a.mp4", *options).stdout.startswith(start)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--threshold", "1"], [(0, 59)]),
        (["--min-length", "21f"], [(0, 59)]),
        (["--start", "0.4", "--end", "30f"], [(10, 19), (20, 29)]),
        (["--end", "0.8", "--max-length", "0.4", "--crop", "0,0,16,16"], [(0, 9), (10, 19)]),
    ],
)
def test_options_reach_the_detection(detect, options, expected):
    assert spans(detect("a.mp4", "--json", *options)) == expected


def test_saved_output_is_decided_again_without_the_video(detect):
    Path("a.json").write_text(detect("a.mp4", "--json", "--threshold", "1", "-o", "a.parquet").stdout)
    Path("a.mp4").unlink()
    for saved in ("a.json", "a.parquet"):
        assert spans(detect(saved, "--json")) == [(0, 59)]
        assert spans(detect(saved, "--json", "--threshold", "0.5")) == [(0, 19), (20, 39), (40, 59)]
    assert "--start cannot be used" in detect("a.json", "--start", "1", status=2).stderr
    assert "an input cannot" in detect("a.json", "-o", "a.json", "--overwrite", status=2).stderr


def test_labels_stand_in_for_the_detector(detect):
    write_csv(Path("edited.csv"), other=[(1, 2)], A=[(9, 15), (29, 30)])
    assert spans(detect("a.mp4", "--run", "edited.csv", "--json")) == [(0, 9), (15, 29), (30, 59)]
    write_csv(Path("long.csv"), a=[(99, 100)])
    assert "long.csv, line 2: " in detect("a.mp4", "--run", "long.csv", status=1).stderr
    write_csv(Path("wrong.csv"), b=[(9, 10)])
    assert "wrong.csv: it has no video" in detect("a.mp4", "--run", "wrong.csv", status=1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "a.docx"], "no format has this extension"),
        (["-o", "json:a.mp4", "--overwrite"], "an input cannot be an output"),
        (["-o", "link.json", "--overwrite"], "an input cannot be an output"),
        (["-o", "json:other.mkv", "--overwrite"], "the name of a video"),
        (["-o", "labels.csv"], "labels.csv: exists"),
        (["-o", "labels.csv/a.json"], "cannot be written"),
        (["-o", f"{'long' * 99}.json"], "cannot be written"),
        (["-o", "json:."], "a folder"),
        (["-o", "b.json", "-o", "./b.json"], "two outputs"),
        (["-o", "b.json", "-o", "b.csv", "-f", "csv"], "--format is for one output"),
        (["-f", "parquet"], "cannot be printed"),
        (["-f", "csv", "--json"], "only one output can be printed"),
        (["b.mp4", "-o", "b.edl"], "put {video} in the name"),
        (["--thumbnails", "."], "broken-001.jpg: exists"),
        (["--crop", "1x2"], "is not X,Y,WIDTH,HEIGHT"),
        (["http://["], "is not a URL"),
        (["--rate", "1e30"], "is not a frame rate"),
        (["--min-length", "soon"], "is not a time"),
    ],
)
def test_wrong_calls_are_refused_before_decoding(detect, options, message):
    for name in ("broken.mp4", "labels.csv", "broken-001.jpg"):
        Path(name).write_text("mine")
    Path("link.json").symlink_to("a.mp4")
    before = {name: Path(name).read_bytes() for name in visible_files()}
    inputs = ["a.mp4"] if "input" in message else ["broken.mp4"]
    assert message in detect(*inputs, *options, status=2).stderr
    assert {name: Path(name).read_bytes() for name in visible_files()} == before


def test_own_output_is_replaced_until_someone_edits_it(detect):
    detect("a.mp4", "-o", "cuts.csv")
    detect("a.mp4", "-o", "cuts.csv", "--threshold", "1")
    edited = Path("cuts.csv").read_text() + "a,sharp,5,6\n"
    Path("cuts.csv").write_text(edited)
    detect("a.mp4", "-o", "cuts.csv", status=2)
    assert Path("cuts.csv").read_text() == edited
    detect("a.mp4", "-o", "cuts.csv", "--overwrite")
    assert len(load_run("cuts.csv").videos[0].rows) == 2


def test_failure_leaves_the_earlier_output(detect):
    detect("a.mp4", "-o", "a.json")
    before = Path("a.json").read_bytes()
    assert detect("missing.mp4", "-o", "a.json", status=1).stderr.startswith("Error: missing.mp4: ")
    assert Path("a.json").read_bytes() == before


def test_folder_goes_on_past_a_bad_file_and_retries_only_that(detect):
    Path("in/sub").mkdir(parents=True)
    for name in ("in/a.mp4", "in/sub/a.mp4"):
        shutil.copy("a.mp4", name)
    Path("in/bad.mp4").write_text("no video")
    call = ["in", "-j", "1", "-o", "run.parquet", "-o", "out/{video}.edl", "--json"]
    result = detect(*call, status=1)
    assert result.stderr.startswith("Error: in/bad.mp4: ")
    assert result.stderr.endswith("1 of 3 videos failed\n")
    assert sorted(json.loads(line)["video"] for line in result.stdout.splitlines()) == ["a", "sub/a"]
    assert [video.id for video in load_run("run.parquet").videos] == ["a", "sub/a"]
    assert len(list(Path(".run.parquet.resume").iterdir())) == 2

    Path("in/bad.mp4").unlink()
    detect(*call)
    assert [name for name in visible_files() if not name.endswith(".mp4")] == [
        "out/a.edl",
        "out/sub/a.edl",
        "run.parquet",
    ]


@pytest.mark.parametrize(
    ("matrix", "size"), [({}, (96, 32)), ({"degrees": 90}, (32, 96))], ids=["anamorphic", "rotated"]
)
def test_thumbnails_are_upright_in_square_pixels(detect, matrix, size):
    with av.open("a.mp4") as source, av.open("b.mp4", "w") as target:
        stream = target.add_stream("libx264", 25, width=48, height=32, options={"preset": "ultrafast"})
        stream.codec_context.sample_aspect_ratio = 2
        if matrix:
            stream.set_display_rotation(matrix["degrees"])
        for frame in [*source.decode(video=0), None]:
            target.mux(stream.encode(frame))
    detect("b.mp4", "--thumbnails", "pictures")
    with av.open("pictures/b-002.jpg") as picture:
        frame = next(picture.decode())
    assert (frame.width, frame.height) == size
    expected = np.rot90(read_frames("a.mp4", Size(96, 32), 30, 1)[0], 1 if matrix else 0)
    assert np.abs(frame.to_ndarray(format="rgb24").astype(int) - expected).mean() < 6


def test_thumbnails_of_an_earlier_call_do_not_linger(detect):
    detect("a.mp4", "-o", "pictures/")
    detect("a.mp4", "-o", "pictures/", "--threshold", "1")
    assert visible_files() == ["a.mp4", "pictures/a-001.jpg"]


def test_plain_call_imports_no_writers_library(video):
    code = (
        "import sys; from sbdkit.cli import main; main(['detect', 'a.mp4', '--json'], standalone_mode=False);"
        "print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    unwanted = {
        "torch",
        "pandas",
        "matplotlib",
        "pyarrow",
        "opentimelineio",
        "jinja2",
        "ffmpeg",
        "rich",
        "cv2",
    }
    assert "av" in loaded.split()
    assert not unwanted & set(loaded.split())


def test_labels_of_one_video_do_not_go_to_its_namesake(detect):
    Path("in/sub").mkdir(parents=True)
    for name in ("in/a.mp4", "in/sub/a.mp4", "in/sub/b.mp4"):
        shutil.copy("a.mp4", name)
    write_csv(Path("edited.csv"), a=[(9, 10)], b=[(29, 30)])
    result = detect("in", "--run", "edited.csv", "--json", status=1)
    assert {json.loads(line)["video"] for line in result.stdout.splitlines()} == {"a", "sub/b"}
    assert "edited.csv: it has no video 'sub/a'" in result.stderr


def test_name_that_starts_with_a_tilde_is_no_home_folder(detect, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    Path("a.mp4").rename("~root.mp4")
    detect("~root.mp4", "-o", "{video}.json", "-o", "~draft.csv", "-o", "~/a.vtt")
    assert visible_files() == ["home/a.vtt", "~draft.csv", "~root.json", "~root.mp4"]


def test_link_to_itself_is_one_bad_file(cli, detect, ffmpeg):
    Path("loop.mp4").symlink_to("loop.mp4")
    assert detect(".", "-j", "1", "-o", "a.json", status=1).stderr.startswith("Error: loop.mp4: ")
    assert json.loads(Path("a.json").read_text())["video"] == "a"
    assert cli("split", "loop.mp4", status=1).stderr.startswith("Error: loop.mp4: ")


def test_folder_goes_on_past_an_unreadable_subfolder(detect, monkeypatch):
    Path("lost+found").mkdir()
    scandir = os.scandir

    def guarded(folder):  # permissions would not stop root
        if str(folder).endswith("lost+found"):
            raise PermissionError(13, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    result = detect(".", "-j", "1", "--thumbnails", ".", status=1)
    assert result.stderr.startswith("Error: lost+found: ")
    assert Path("a-003.jpg").exists()
    assert Path(".thumbnails.resume").is_dir()  # not in the folder above


def test_range_that_ends_in_a_labelled_gradual_has_no_blended_shot(detect):
    write_csv(Path("edited.csv"), a=[(9, 20)])
    call = ["a.mp4", "--run", "edited.csv", "--json"]
    assert spans(detect(*call, "--end", "15f")) == [(0, 9)]
    assert spans(detect(*call, "--end", "21f")) == [(0, 9), (20, 20)]
    assert "within one gradual" in detect(*call, "--start", "12f", "--end", "15f", status=1).stderr

"""From a folder to chosen clips and their table."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

import sbdkit
from sbdkit.detectors import measuring
from sbdkit.jobs import reusing
from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph
from sbdkit.video import Size, write_video
from tests.support.cards import title_card
from tests.support.labels import run_of, write_csv

pytestmark = pytest.mark.usefixtures("ffmpeg_binary")
SIZE = Size(320, 180)
CUTS = [(29, 30), (59, 60), (89, 90), (119, 120), (124, 125)]
RELEASED = Path(__file__).parents[1] / "released" / "format-1"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Footage, black, a photograph, a title that creeps, a very short shot, and footage in a letterbox."""
    rng, names = np.random.default_rng(0), list(PHOTOGRAPHS)
    takes = [np.array(list(film(photograph(name), rng, SIZE, 30))) for name in names[:2]]
    boxed = takes[1].copy()
    boxed[:, :22] = boxed[:, -22:] = 0
    title = [np.roll(title_card(SIZE, "COMING SOON", "this winter"), step, 1) for step in range(30)]
    shots = takes[0], takes[0] * 0, takes[1][:1].repeat(30, 0), title, takes[0][:5], boxed
    path = tmp_path_factory.mktemp("curating") / "mixed.mp4"
    write_video(path, np.concatenate(shots))
    return path


def table(folder="clips"):
    return pd.read_parquet(f"{folder}/clips.parquet")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_one_command_keeps_the_footage_and_says_why_not_the_rest(cli, mixed):
    write_csv(Path("cuts.csv"), mixed=CUTS)
    options = "--skip-shorter 0.5 --skip blank --skip Still,graphic --crop-borders --margin 2f --height 68"
    said = cli("split", mixed, "--run", "cuts.csv", *options.split())
    assert said.stdout == "clips/mixed-001.mp4  frames 2-27\nclips/mixed-006.mp4  frames 127-152\n"
    assert said.stderr == "Kept 2 of 6 shots; skipped 1 blank, 1 still, 1 graphic, 1 short\n"
    rows = table()
    assert rows.skipped.fillna("").tolist() == ["", "blank", "still", "graphic", "short", ""]
    kept = rows[rows.skipped.isna()]
    assert kept[["clip", "source", "start_time", "clip_frames", "width", "height"]].to_numpy().tolist() == [
        ["mixed-001.mp4", str(mixed), 0.08, 26, 120, 68],
        ["mixed-006.mp4", str(mixed), 5.08, 26, 160, 68],
    ]
    assert kept["bytes"].tolist() == [Path("clips", name).stat().st_size for name in kept["clip"]]
    as_text = pd.read_csv("clips/clips.csv").drop(columns=["timecode", "warnings"])
    pd.testing.assert_frame_equal(as_text, rows[as_text.columns], check_dtype=False)


@pytest.mark.parametrize("turns", [0, 1])
def test_borders_are_cropped_to_the_pixel(mixed, ffmpeg, turns):
    ffmpeg(f"-i {mixed} -c copy -metadata:s:v rotate={90 * turns} turned.mp4")
    first, *_, boxed = sbdkit.split("turned.mp4", run=run_of(turned=CUTS), crop_borders=True)
    with av.open(first.path) as whole, av.open(boxed.path) as cropped, av.open(mixed) as source:
        assert sorted(next(whole.decode()).to_ndarray(format="gray").shape) == [180, 320]
        kept = np.rot90(next(cropped.decode()).to_ndarray(format="gray"), -turns)
        inside = list(source.decode())[125].to_ndarray(format="gray")[22:-22]
    assert kept.shape == inside.shape and np.abs(kept - inside.astype(int)).mean() < 4


def test_purity_can_be_demanded(mixed):
    Path("run.csv").write_text(
        "video,kind,pre_frame,post_frame,score\nmixed,sharp,9,10,0.1\nmixed,sharp,29,30,0.9\nmixed,sharp,59,60,0.3\n"
    )
    sbdkit.split(mixed, run="run.csv", threshold=0.5, max_inner_score=0.2)
    assert table().fillna({"skipped": ""})[["inner_score", "skipped"]].to_numpy().tolist() == [
        [0.1, ""],
        [0.3, "impure"],
    ]


def test_a_run_of_format_1_is_measured_when_a_filter_needs_it():
    shutil.copytree(RELEASED / "videos", "videos")
    shutil.copy(RELEASED / "folder.json", ".")
    old = sbdkit.load_detections("folder.json")
    assert not any(each.is_measured for each in old)
    assert len(sbdkit.split(old[0], "plain")) == len(old[0].shots)
    sbdkit.split(old[0], skip="blank")
    assert table("plain").brightness.isna().all() and (table().brightness > 0).all()


def test_the_table_gathers_the_videos_of_a_folder_and_is_never_replaced_once_edited(cli, video):
    shutil.copy(video, "=b.mp4")
    for name, options in [(video, []), ("=b.mp4", []), (video, ["--end", "30f"])]:
        cli("split", name, "-d", "histogram", *options)
    Path("clips").rename("moved")
    shutil.copy(video, "c.mp4")
    cli("split", "c.mp4", "-d", "histogram", "-o", "moved")
    assert table("moved").video.tolist() == ["=b"] * 3 + ["a"] * 2 + ["c"] * 3
    assert sorted(table("moved")["clip"]) == sorted(path.name for path in Path("moved").glob("*.mp4"))
    assert "\n'=b-001.mp4," in Path("moved/clips.csv").read_text()
    for name in ("clips.csv", "clips.parquet"):
        Path("moved", name).write_text("my own")
        assert "is edited" in cli("split", "c.mp4", "-d", "histogram", "-o", "moved", status=2).stderr
        assert Path("moved", name).read_text() == "my own"
        cli("split", "c.mp4", "-d", "histogram", "-o", "moved", "--overwrite")


def test_killed_and_run_again_gives_the_same_files(cli, mixed):
    Path("in/sub").mkdir(parents=True)
    for name in ("a", "b", "sub/a"):
        shutil.copy(mixed, f"in/{name}.mp4")
    call = ["split", "in", "-d", "histogram", "--skip", "blank", "-j", "1", "-o"]
    cli(*call, "whole")
    with subprocess.Popen(
        [sys.executable, "-m", "sbdkit", *call, "killed"], stdout=subprocess.PIPE
    ) as process:
        first = Path(process.stdout.readline().split()[0].decode())
        process.kill()
    written = first.stat().st_mtime_ns
    assert not Path("killed/clips.csv").exists()
    time.sleep(0.3)  # for its worker to end
    cli(*call, "killed")
    assert contents("killed") == contents("whole") and first.stat().st_mtime_ns == written


def test_clips_go_from_one_object_store_to_another_and_resume_there(cli, video):
    Path("in/sub").mkdir(parents=True)
    for name in ("a", "sub/é"):
        shutil.copy(video, f"in/{name}.mp4")
    Path("in/bad.mp4").write_text("text")
    source, target = (Path(name).absolute().as_uri() for name in ("in", "out"))
    call = ["split", source, "-d", "histogram", "-j", 1, "-o", target]
    assert cli(*call, status=1).stdout.count(f"{target}/") == 6
    kept = Path("out/a-001.mp4").stat().st_mtime_ns
    for name in ("in/bad.mp4", "out/sub/é-002.mp4"):
        Path(name).unlink()
    cli(*call)
    assert Path("out/a-001.mp4").stat().st_mtime_ns == kept
    assert {path.as_posix() for path in contents("out")} == {
        *table("out")["clip"],
        "clips.csv",
        "clips.parquet",
    }
    assert table("out").source[0] == f"{source}/a.mp4" and len(table("out")) == 6
    assert sorted(map(str, Path().iterdir())) == ["a.mp4", "in", "out"]
    assert "already holds files" in cli(*call, status=2).stderr


def test_a_dataset_is_split_by_its_name(cli):
    shutil.copytree(RELEASED / "videos", "videos")
    cli("ingest", "mine", "videos")
    assert len(cli("split", "mine", "--run", "manifests/mine", "-j", 1).stdout.splitlines()) == 4
    assert table().video.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("change", ["copied", "moved", "stored"])
def test_no_clip_of_an_earlier_call_passes_for_a_new_one(cli, video, ffmpeg, change):
    ffmpeg(f"-i {video} -g 1 a.mkv")
    place = Path("out").absolute().as_uri() if change == "stored" else "out"
    call = ["split", "a.mkv", "-d", "histogram", "-o"]
    cli(*call, "first" if change == "moved" else place, *["--copy"] * (change == "copied"))
    if change == "moved":
        Path("first").rename("out")
    next(Path("out").glob("a-003.*")).rename(mine := Path("out/a-003.mov"))
    cli(*call, place, "--end", "20f", *["--overwrite"] * (change != "copied"))
    assert table("out")["clip"].tolist() == ["a-001.mp4"]
    assert sorted(Path("out").glob("a-*")) == [Path("out/a-001.mp4"), mine]


def test_an_edited_clip_is_not_removed(cli, video, ffmpeg):
    ffmpeg(f"-i {video} -g 1 a.mkv")
    cli("split", "a.mkv", "-d", "histogram", "--copy")
    Path("clips/a-002.mkv").write_text("graded")
    cli("split", "a.mkv", "-d", "histogram")
    assert [path.name for path in Path("clips").glob("*.mkv")] == ["a-002.mkv"]


def test_two_videos_of_one_name_keep_their_clips_and_rows(cli, video, ffmpeg):
    ffmpeg(f"-i {video} -g 1 a.mkv")
    for _ in range(2):
        cli("split", "a.mkv", "-d", "histogram", "--copy")
        cli("split", video, "-d", "histogram")
    names = sorted(path.name for path in Path("clips").glob("a-*"))
    assert sorted(table()["clip"]) == names and len(names) == 6


def test_an_unfinished_job_does_not_open_its_store_to_another_video_of_that_name(cli, video):
    Path("in").mkdir()
    shutil.copy(video, "in")
    Path("in/bad.mp4").write_text("text")
    options = ["-d", "histogram", "-j", 1, "-o", Path("out").absolute().as_uri()]
    cli("split", "in", *options, status=1)
    assert "it is a clip of" in cli("split", video, *options, status=2).stderr


def test_a_job_that_ends_leaves_the_journal_of_another_in_its_folder(video):
    Path("in").mkdir()
    shutil.copy(video, "in/b.mp4")

    def split_another(clip):
        if clip.number == 1:
            sbdkit.split(video, detector="histogram")

    sbdkit.split("in", detector="histogram", workers=1, on_clip=split_another)
    assert table().video.tolist() == ["a"] * 3 + ["b"] * 3
    assert not list(Path("clips").glob(".*"))


@pytest.fixture
def scans(monkeypatch):
    """A list that grows whenever a video is decoded for a run's sake."""
    made, scan = [], reusing.scan_video
    monkeypatch.setattr(reusing, "scan_video", lambda *given: made.append(given) or scan(*given))
    return made


@pytest.mark.parametrize("name", ["run.json", "run.parquet"])
def test_a_run_of_this_very_file_spares_a_decode(cli, video, scans, name):
    cli("detect", video, "-d", "histogram", "--start", "5f", "-o", name)
    sbdkit.split(video, "stored", run=name, skip="blank")
    assert not scans
    os.utime(video, (0, 0))
    sbdkit.split(video, "decoded", run=name, skip="blank")
    assert len(scans) == 1 and table("stored").first_frame.tolist() == [5, 20, 40]
    assert table("stored").loc[:, :"timecode"].equals(table("decoded").loc[:, :"timecode"])


def test_measures_by_other_weights_are_taken_again(video, scans, monkeypatch, request):
    found = sbdkit.detect(video, "histogram")
    found.frame_measures["spread"] = 0
    with pytest.warns(sbdkit.SbdkitWarning, match="no clip"):
        assert not sbdkit.split(found, skip="blank")
    for suffix in (".npz", ".py"):
        shutil.copy(measuring.WEIGHTS.with_suffix(suffix), ".")
    Path("graphics.npz").write_bytes(b"trained again")
    monkeypatch.setattr(measuring, "WEIGHTS", Path("graphics.npz"))
    measuring.measures_hash.cache_clear()
    request.addfinalizer(measuring.measures_hash.cache_clear)
    assert len(sbdkit.split(found, skip="blank")) == 3 and len(scans) == 1


def test_copies_among_the_inputs_are_not_split_again(cli, video, ffmpeg):
    ffmpeg(f"-i {video} -g 1 a.mkv")
    Path(video).unlink()
    for options in ["--copy"], []:
        cli("split", ".", "-d", "histogram", "-j", 1, *options)
    assert table()["clip"].tolist() == ["a-001.mp4", "a-002.mp4", "a-003.mp4"]

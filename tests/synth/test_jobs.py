import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from sbdkit import Dataset, InputError, SbdkitError, SbdkitWarning, Video, load_dataset
from sbdkit.synth import SegmentDataset, load_source, plan_segments, write_segments
from sbdkit.video import Size, read_frames, write_video
from tests.support.footage import colour, write_clips

SIZE = Size(32, 32)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_clips(folder)
    return folder


def contents(folder, pattern="*.mp4"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob(pattern)}


def table(folder):
    return pq.read_table(Path(folder, "segments.parquet")).to_pylist()


def test_the_files_show_what_the_manifest_says(cli, clips, in_process):
    result = cli("synth", "segments", "--preset", "ucf101-sbd", "--source", clips, "-n", 20, "--size", 32)
    folder = Path("synth/ucf101-sbd")
    wrote, footage, _ = result.stdout.splitlines()
    assert wrote == f"Wrote 20 segments (4 for testing) in {folder}"
    assert footage == f"Footage: 6 videos of {clips.name}"
    assert {row["file"] for row in table(folder)} == {path.as_posix() for path in contents(folder)}
    for row, (rendered, _) in zip(table(folder), SegmentDataset(folder), strict=True):
        frames = read_frames(folder / row["file"], SIZE).astype(int)
        assert abs((frames - rendered.numpy()) @ [0.299, 0.587, 0.114]).mean() < 3  # H.264 halves colour
        for time, (frame, alpha) in enumerate(zip(frames, row["alpha"], strict=True)):
            if alpha in (0, 1):
                side = "old" if alpha else "new"
                expected = colour(int(row[f"{side}_video"][-1]), row[f"{side}_frame"] + time)
                assert frame.mean(axis=(0, 1)) == pytest.approx(expected, abs=8)
    assert (folder / "preview.png").stat().st_size > 1000
    assert not (folder / "CREDITS.md").exists()


def test_only_the_videos_that_were_used_are_counted(cli, clips):
    said = cli("synth", "sharp", "--source", clips, "-n", 1, "--plan-only").stdout
    assert said.splitlines()[1:] == [f"Footage: 2 of the 6 videos of {clips.name}"]


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_the_previews_matte_foretells_the_frames_beside_it(cli, clips, in_process, direction):
    Path("lumas").mkdir()
    Path("lumas/ramp.pgm").write_bytes(b"P5 4 1 255 \x00\x55\xaa\xff")
    options = ("--mattes", "lumas", "--softness", 0, "--direction", direction, "--size", 32)
    cli("synth", "wipes", "--source", clips, "-n", 30, "-o", "out", *options)
    sheet = np.array(Image.open("out/preview.png")).astype(int)
    top, line = sheet[44], sheet[100]  # of the first row, whose cells have outlines
    edges = np.flatnonzero(np.diff((top < 255).any(1), prepend=False)).reshape(-1, 2)
    matte, old, *_, middle, _, new = cells = [line[start:stop][4:-4] for start, stop in edges]
    assert [len(cell) for cell in cells] == [152] * 7
    assert len(sheet) < 1500  # a few rows, whatever the number of segments
    first, last = matte[:, 0].argmin(), matte[:, 0].argmax()
    assert (first < last) == (direction == "forward")
    assert middle[first, :2] == pytest.approx(new[0, :2], abs=12)
    assert middle[last, :2] == pytest.approx(old[0, :2], abs=12)
    with Image.open("out/preview.webp") as animation:
        assert animation.n_frames == 16


@pytest.mark.parametrize("size", ["16x1920", "1920x16"])
def test_any_shape_has_a_preview(cli, clips, in_process, size):
    cli("synth", "dissolves", "--source", clips, "-n", 1, "--size", size, "-o", "out")
    with Image.open("out/preview.png") as sheet:
        assert max(sheet.size) < 1600


def test_workers_and_the_size_of_the_cache_change_nothing(clips, monkeypatch, request):
    plan = plan_segments(load_source(clips), "wipes", 12, size=SIZE)
    monkeypatch.setattr("sbdkit.synth.segments.writer._SEGMENTS_A_TASK", 2)
    monkeypatch.setattr("sbdkit.synth.segments.writer._SEGMENTS_WORTH_A_WORKER", 1)
    write_segments(plan, "two", workers=2)
    request.getfixturevalue("in_process")
    monkeypatch.setenv("SBDKIT_CACHE", "small")
    monkeypatch.setenv("SBDKIT_CACHE_GB", "0.0005")
    write_segments(plan, "one", workers=1)
    assert len(contents("one")) == 12
    assert (contents("one"), table("one")) == (contents("two"), table("two"))
    assert sum(map(len, contents("small", "*.rgb").values())) <= 500_000


@pytest.mark.parametrize(("size", "shared"), [(Size(112, 112), (1, 1)), (Size(1280, 720), (12, 4))])
def test_a_few_large_segments_are_shared_among_workers(clips, monkeypatch, size, shared):
    def map_items(_, tasks, workers):
        assert (len(list(tasks)), workers) == shared
        raise KeyboardInterrupt

    monkeypatch.setattr("sbdkit.synth.segments.writer.map_items", map_items)
    monkeypatch.setattr("sbdkit.synth.segments.writer.Prefetcher.fetch", lambda *_: False)
    with pytest.raises(KeyboardInterrupt):
        write_segments(plan_segments(load_source(clips), "wipes", 12, size=size), "out", workers=4)


def test_an_interrupted_job_resumes(clips, in_process, monkeypatch):
    monkeypatch.setattr("sbdkit.synth.segments.writer._SEGMENTS_A_TASK", 2)
    plan = plan_segments(load_source(clips), "dissolves", 10, size=SIZE)

    def interrupt(step, done, total):
        if step == "Writing segments" and done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_segments(plan, "out", workers=1, progress=interrupt)
    early = {path: path.stat().st_ino for path in Path("out").rglob("*.mp4")}
    assert len(early) == 4
    Path("out/train/gradual/.partial-0.mp4").write_text("half")
    write_segments(plan, "out", workers=1)
    write_segments(plan, "whole", workers=1)
    assert contents("out") == contents("whole")
    assert early == {path: path.stat().st_ino for path in early}


def test_a_folder_is_replaced_only_when_it_is_ours_and_on_request(cli, clips):
    call = ("synth", "sharp", "--source", clips, "--plan-only", "-o", "out")
    Path("out/train").mkdir(parents=True)
    assert "did not write" in cli(*call, "--overwrite", status=1).stderr
    Path("out/train").rmdir()
    cli(*call, "-n", 5)
    assert (len(table("out")), contents("out")) == (5, {})
    Path("out/notes.txt").write_text("mine")
    assert "--overwrite" in cli(*call, "-n", 6, status=1).stderr
    cli(*call, "-n", 6, "--overwrite")
    assert (len(table("out")), Path("out/notes.txt").read_text()) == (6, "mine")


@pytest.mark.parametrize("kind", ["wipes", "videos"])
def test_a_job_that_will_not_fit_is_refused_at_the_start(cli, clips, monkeypatch, kind):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000_000))
    assert "not enough disk space" in cli("synth", kind, "--source", clips, status=1).stderr
    assert not Path("synth").exists()


def test_an_unreadable_clip_is_a_warning(cli, clips):
    shutil.copytree(clips, "broken")
    Path("broken/clip2.mp4").write_text("no video")
    Path("broken/clip3.mp4").unlink()
    lines = cli("synth", "sharp", "--source", "broken", "--plan-only", "-o", "out").stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == [f"left out broken/clip{n}.mp4" for n in (2, 3)]
    assert {row["old_video"] for row in table("out")} == {"clip0", "clip1", "clip4", "clip5"}


def test_rows_on_a_clip_that_fails_late_get_other_sources(clips, in_process):
    shutil.copytree(clips, "broken")
    source = load_source("broken")
    plan = plan_segments(source, "sharp", 12, size=SIZE, test_share=0)
    bad = plan.rows["old_clip"][0]
    write_video(source.videos[bad].path, np.zeros((1, 32, 32, 3), np.uint8))
    with pytest.warns(SbdkitWarning, match=rf"left out .*clip{bad}.mp4: has no frame"):
        write_segments(plan, "out", workers=1)
    used = {row[side] for row in table("out") for side in ("old_video", "new_video")}
    assert (len(contents("out")), len(used), f"clip{bad}" in used) == (12, 3, False)


def test_a_plan_alone_avoids_unreadable_clips_too(clips):
    shutil.copytree(clips, "broken")
    plan = plan_segments(load_source("broken"), "sharp", 30, test_share=0)
    bad = plan.rows["old_clip"][0]
    plan.videos[bad].path.write_text("no video")
    with pytest.warns(SbdkitWarning, match="left out"):
        rows = write_segments(plan, "out", plan_only=True).rows
    assert bad not in np.r_[rows["old_clip"], rows["new_clip"]]


def test_a_users_luma_wipe_decides_the_picture(cli, clips):
    Path("lumas").mkdir()
    Path("lumas/halves.pgm").write_bytes(b"P5 2 1 255 \x00\xff")
    options = ("--mattes", "lumas", "--softness", 0, "--direction", "reverse", "--size", "32x16")
    cli("synth", "wipes", "--source", clips, "-n", 1, "--plan-only", "-o", "out", *options)
    (row,), (frames, _) = table("out"), SegmentDataset("out")[0]
    time = (row["pre_frame"] + row["post_frame"]) // 2
    assert row["matte"] == "halves.pgm"
    for side, column in (("old", 0), ("new", -1)):
        expected = colour(int(row[f"{side}_video"][-1]), row[f"{side}_frame"] + time)
        assert frames[time, 8, column].numpy() == pytest.approx(expected, abs=4)


def test_edited_videos_are_a_dataset_that_resumes_and_repeats(cli, clips, in_process):
    call = ("synth", "videos", "--source", clips, "-n", 3, "--frames", 120, "--size", "48x32")
    cli(*call, "-o", "a", "--plan-only")
    planned = load_dataset("a")
    cli(*call, "-o", "a")
    dataset, files = load_dataset("a"), contents("a")
    assert [video.split for video in dataset.videos] == ["train", "train", "test"]
    for video, plan in zip(dataset.videos, planned.videos, strict=True):
        assert len(read_frames(video.path, SIZE)) == video.frames == 120
        assert video.transitions
        assert video.rows == plan.rows
    assert sorted(path.name for path in Path("a").glob("preview.*")) == ["preview.png", "preview.webp"]
    dataset.videos[1].path.unlink()
    kept = dataset.videos[0].path.stat().st_ino
    cli(*call, "-o", "a")
    assert (contents("a"), dataset.videos[0].path.stat().st_ino) == (files, kept)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("sharp", "--size", "111"), 2, "must be even"),
        (("sharp", "--size", "big"), 2, "not a size"),
        (("wipes", "--softness", "nan"), 2, "from 0 to 1"),
        (("videos", "--effect", "explode"), 2, "no effect 'explode'"),
        (("videos", "--frames", "0"), 2, "from 2 to"),
        (("sharp", "--source", "no/where"), 1, "no such file or folder"),
    ],
)
def test_wrong_calls_get_one_clear_line(cli, arguments, status, message):
    assert message in cli("synth", *arguments, status=status).stderr


def test_a_missing_manifest_is_named():
    with pytest.raises(InputError, match="nowhere"):
        SegmentDataset("nowhere")


def test_a_source_of_annotations_alone_says_how_to_add_videos():
    with pytest.raises(SbdkitError, match="--videos"):
        load_source(Dataset("rai", (Video("1"),)))


def test_corrected_labels_outlive_the_same_job(cli, clips):
    call = ("synth", "videos", "--source", clips, "-n1", "--frames=400", "--plan-only", "-j1", "-o", "out")
    said, labels = json.loads(cli(*call, "--json").stdout), Path("out/transitions.csv")
    original = labels.read_text()
    assert (said["folder"], said["videos"]) == ("out", 1)
    assert sum(said["transitions"].values()) == len(load_dataset("out").videos[0].transitions) > 0
    labels.write_text(original + "edit-00000,sharp,1,2\n")
    assert "transitions.csv: exists, and is edited" in cli(*call, status=2).stderr
    assert labels.read_text() != original
    cli(*call, "--overwrite")
    assert labels.read_text() == original


def test_segments_are_counted_in_json(cli, clips):
    said = cli("synth", "sharp", "--source", clips, "-n", 5, "--plan-only", "-o", "out", "--json").stdout
    assert json.loads(said) == {"folder": "out", "segments": 5, "test": 1, "source": clips.name}

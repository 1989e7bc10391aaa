"""Standard input, patterns and DVD folders."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import sbdkit
from sbdkit.video import Size, frames_at, read_frames
from sbdkit.video.paths import pattern_files

CUTS = [(19, 20), (39, 40)]


def summary(printed):
    return {
        each["video"]: (
            each["frames"],
            [(row["pre_frame"], row["post_frame"]) for row in each["transitions"]],
            each["warnings"],
        )
        for each in map(json.loads, printed.splitlines())
    }


def detect_from_stdin(*arguments, **stdin):
    command = [sys.executable, "-m", "sbdkit", "detect", "-", *arguments]
    return subprocess.run(command, capture_output=True, **stdin)


def test_standard_input_as_a_pipe_and_as_a_file(video, ffmpeg):
    piped = detect_from_stdin("--json", "-o", "a.edl", input=ffmpeg(f"-i {video} -f yuv4mpegpipe -"))
    assert (summary(piped.stdout), piped.stderr) == ({"stdin": (60, CUTS, [])}, b"")
    assert json.loads(piped.stdout)["path"] is None
    with Path(video).open("rb") as file:
        assert summary(detect_from_stdin("--json", stdin=file).stdout) == summary(piped.stdout)


def test_run_of_standard_input_applies_to_the_file_that_was_piped(cli, video):
    detect_from_stdin("-o", "piped.json", input=Path(video).read_bytes())
    (found,) = summary(cli("detect", video, "--run", "piped.json", "--json").stdout).values()
    assert found == (60, CUTS, [])


def test_mp4_that_cannot_be_piped_says_why(ffmpeg):
    ffmpeg("-f lavfi -i testsrc2=d=1,noise=alls=40 -preset ultrafast -qp 0 a.mp4")
    assert b"index at the end" in detect_from_stdin(input=Path("a.mp4").read_bytes()).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["detect", "-", "a.mp4"], "only input"),
        (["detect", "-", "-o", "a.html"], "only once"),
        (["detect", "-", "--thumbnails", "pictures"], "only once"),
        (["split", "-"], "only once"),
    ],
)
def test_standard_input_is_refused_where_it_cannot_serve(cli, arguments, cause):
    assert cause in cli(*arguments, status=2).stderr


def test_file_named_like_standard_input(cli, video):
    Path(video).rename("-")
    assert summary(cli("detect", "./-", "--json").stdout) == {"-": (60, CUTS, [])}


@pytest.mark.parametrize(("pattern", "name"), [("f%04d.png", "f"), ("f####.png", "f"), ("%d.bmp", "frames")])
def test_pattern_picks_one_sequence_of_a_folder(cli, video, ffmpeg, pattern, name):
    Path("frames").mkdir()
    ffmpeg(f"-i {video} -start_number 1001 frames/f%04d.png -start_number 0 frames/%d.bmp")
    done = cli("detect", f"frames/{pattern}", "--json", "-o", "a.json")
    assert summary(done.stdout) == {name: (60, CUTS, [])}
    assert sbdkit.detect(f"frames/{pattern}").video == name
    cli("detect", "a.json", "--thumbnails", "pictures")
    assert len(list(Path("pictures").iterdir())) == 3
    assert "name one with a pattern" in cli("detect", "frames", status=1).stderr


def test_pattern_matches_as_printf_writes():
    for name in "5% a+1.png", "5% a+01.png", "5% a+001.png", "5% a+100.png", "5% aa02.png", "5% a+03.png.bak":
        Path(name).touch()
    assert [file.name for _, file in pattern_files(Path("5%% a+%02d.png"))] == ["5% a+01.png", "5% a+100.png"]
    with pytest.raises(sbdkit.InputError, match=r"no file has such a name, as b001\.png"):
        sbdkit.detect("b%03d.png")


@pytest.mark.parametrize("output", ["thumbnails:.", "sheet:f-002.jpg", "sheet:f-999.jpg"])
def test_output_neither_replaces_nor_joins_the_images_of_a_pattern(cli, video, ffmpeg, output):
    ffmpeg(f"-i {video} -frames:v 3 f-%03d.jpg")
    assert "one of the images" in cli("detect", "f-%03d.jpg", "-o", output, "--overwrite", status=2).stderr


def test_pattern_splits(cli, video, ffmpeg):
    ffmpeg(f"-i {video} f%d.png")
    cli("split", "f%d.png", "-o", "clips")
    assert sorted(clip.name for clip in Path("clips").glob("*.mp4")) == [f"f-00{n}.mp4" for n in (1, 2, 3)]


@pytest.fixture
def disc(video, ffmpeg):
    """One title in three files that end within frames, beside menus."""
    title = ffmpeg(f"-i {video} -f lavfi -i sine=d=2.4 -target pal-dvd -s 352x288 -b:v 1500k -")
    Path("title.vob").write_bytes(title)
    folder, third = Path("a|disc/VIDEO_TS"), len(title) // 6144 * 2048
    folder.mkdir(parents=True)
    for number, part in enumerate([title, title[:third], title[third : 2 * third], title[2 * third :]]):
        (folder / f"VTS_01_{number}.VOB").write_bytes(part)
    (folder / "VIDEO_TS.VOB").write_bytes(title)
    return folder


def test_dvd_is_its_titles(cli, disc):
    assert summary(cli("detect", disc, "--json").stdout) == {"VTS_01": (60, CUTS, [])}
    assert sbdkit.detect(disc.parent).candidates == sbdkit.detect("title.vob").candidates
    assert (read_frames(disc, Size(32, 24))[[59, 3]] == frames_at("title.vob", [59, 3], Size(32, 24))).all()
    assert len(sbdkit.split(disc, "clips")) == 3

    Path("title.vob").rename(disc / "vts_02_1.vob")
    titles = summary(cli("detect", disc.parent, "--json").stdout)
    assert titles == dict.fromkeys(["VIDEO_TS/VTS_01", "VIDEO_TS/vts_02"], (60, CUTS, []))
    with pytest.raises(sbdkit.InputError, match=r"2 titles; name one, such as .*VTS_01_%d\.VOB"):
        sbdkit.detect(disc)


def test_title_with_a_missing_part_is_refused(cli, disc):
    (disc / "VTS_01_2.VOB").unlink()
    assert "part 2 of this title is missing" in cli("detect", disc, status=1).stderr

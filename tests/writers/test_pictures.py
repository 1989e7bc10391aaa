"""Thumbnails, the contact sheet, and the copy with chapters."""

from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from sbdkit import InputError, UsageError, apply_run, write_outputs
from sbdkit.video import write_video
from tests.support.grey_videos import write_greys


def with_cuts(video, *rows):
    lines = "".join(f"{Path(video).stem},{row}\n" for row in rows)
    Path("cuts.csv").write_text(f"video,kind,pre_frame,post_frame\n{lines}")
    return apply_run(video, "cuts.csv")


def level(picture):
    return np.asarray(picture).mean()


def test_thumbnails_are_the_sharpest_near_each_place():
    """A frame's brightness is its number. Only a few have detail, and frame 0 is too far from a place."""
    stripes = np.resize([-20, -20, 20, 20], (36, 64))[..., None].repeat(3, 2)
    frames = [30 + 3 * number + stripes * (number in (0, 12, 26)) for number in range(42)]
    write_video(Path("a.mp4"), (each.astype(np.uint8) for each in frames), crf=0)
    found = with_cuts("a.mp4", "sharp,39,40")

    def written(count):
        write_outputs(found, "pictures/", thumbnails_per_shot=count)
        return {each.name: round((level(Image.open(each)) - 30) / 3) for each in Path("pictures").iterdir()}

    assert written(2) == {"a-001-01.jpg": 12, "a-001-02.jpg": 26, "a-002-01.jpg": 40, "a-002-02.jpg": 41}
    assert [frame for name, frame in sorted(written(3).items()) if "-002-" in name] == [40, 40, 41]
    assert written(None) == {"a-001.jpg": 19, "a-002.jpg": 40}
    Path("pictures/a-001-01.jpg").write_text("mine")
    with pytest.raises(UsageError, match=r"a-001-01\.jpg: exists"):
        written(2)


@pytest.mark.parametrize("name", ["a-sheet.png", "sheet:a.JPG"])
def test_a_sheet_shows_each_shot_in_order(name):
    levels = [60 + 20 * shot for shot in range(8)]
    write_greys("a.mp4", np.repeat(levels, 3))
    write_outputs(with_cuts("a.mp4", *(f"sharp,{end},{end + 1}" for end in range(2, 23, 3))), name)
    sheet = Image.open(name.removeprefix("sheet:"))
    assert sheet.format == ("PNG" if name.endswith("png") else "JPEG")
    centres = [(83 + 158 * (shot % 6), 58 + 62 * (shot // 6)) for shot in range(8)]
    assert [sheet.getpixel(each)[1] for each in centres] == pytest.approx(levels, abs=3)


def contents(path):
    with av.open(path) as container:
        packets = [(each.stream.type, bytes(each)) for each in container.demux(video=0, audio=(0, 1))]
        return sorted(each for each in packets if each[1])


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "mov"])
def test_a_copy_has_the_same_packets_and_a_chapter_on_each_shots_first_frame(ffmpeg, suffix):
    sources = "-f lavfi -i testsrc2=s=64x48:r=30000/1001 -f lavfi -i sine -map 0 -map 1 -map 1 -t 2"
    ffmpeg(f"{sources} -metadata:s:a:1 language=fra -timecode 01:00:00:00 -output_ts_offset 10 a.mp4")
    name = f"a-chapters.{suffix}"
    write_outputs(with_cuts("a.mp4", "sharp,19,20", "dissolve,37,43"), name)
    assert contents(name) == contents("a.mp4")
    copy = with_cuts(name, "sharp,0,1")
    with av.open(name) as container:
        chapters = container.chapters()
        assert container.streams.audio[1].metadata["language"] == "fra"
    starts = [each["start"] * float(each["time_base"]) + 1e-6 for each in chapters]
    assert [copy.timeline.frame_at(each - copy.timeline.first_timestamp) for each in starts] == [0, 20, 40]
    assert (chapters[2]["metadata"]["title"], copy.timecode) == ("Shot 3", "01:00:00:00")


def test_a_copy_never_replaces_a_video_or_shows_hidden_frames(ffmpeg):
    write_greys("whole.mp4", range(60, 120))
    ffmpeg("-ss 1 -i whole.mp4 -c copy a.mp4")
    found = with_cuts("a.mp4", "sharp,9,10")
    refusals = {"a.mp4": "an input cannot be", "whole.mp4": "never replaced", "b.avi": r"is \.mkv or"}
    for name, cause in refusals.items():
        with pytest.raises(UsageError, match=cause):
            write_outputs(found, f"chaptered:{name}", overwrite=True)
    with pytest.raises(InputError, match="its edit list hides"):
        write_outputs(found, "chapters.mkv")
    assert not list(Path().glob("*.mkv*"))
    for _ in range(2):  # its own copy is replaced
        write_outputs(found, "chapters.mp4")

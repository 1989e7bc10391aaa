import base64
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sbdkit import Kind, Transition, detect, write_outputs
from tests.support.detections import detection_of
from tests.support.numbered import frame_shown, write_numbered

NAME = "<img src=x onerror=alert(1)> #1 50%?"


@pytest.fixture
def tab(browser):
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.dismiss()))
    yield page
    page.close()
    assert not problems


def current_shot(tab):
    return tab.locator(".shot[aria-current] b").inner_text()


def open_page(tab, video):
    found = replace(detect(video, "histogram"), cut_at=None)
    rows = (Transition(Kind.SHARP, 19, 20), Transition(Kind.DISSOLVE, 35, 40))
    write_outputs(replace(found, rows=rows), "pages/a.html")
    tab.goto(Path("pages/a.html").resolve().as_uri())


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".webm", "-itsoffset 0.48 -i base.mp4 -f lavfi -i sine=d=3:r=48000 -c:v libvpx -c:a libopus"),
        (".mp4", "-i base.mp4 -c copy -output_ts_offset 10"),
    ],
)
def test_the_player_shows_the_numbered_frame(tab, ffmpeg, suffix, options):
    write_numbered(Path("base.mp4"))
    ffmpeg(f"{options} -fps_mode passthrough made{suffix}")
    video = Path(f"made{suffix}").rename(NAME + suffix)
    open_page(tab, video)
    assert tab.locator("h1").inner_text() == NAME
    expect(tab.locator("#screen")).to_have_attribute("data-frame", "0")
    for keys, frame, shot in (
        ("n ArrowLeft", 19, "1"),
        ("n n ArrowRight", 41, "3"),
        ("p ArrowRight", 21, "2"),
    ):
        for key in keys.split():
            tab.keyboard.press(key)
        expect(tab.locator("#screen")).to_have_attribute("data-frame", str(frame))
        assert (tab.locator("#frame").inner_text(), current_shot(tab)) == (str(frame), shot)
        # A file's pixels may not be read by a page, so the picture is taken from the screen.
        # The screen follows the player's word by a moment.
        pictures = (base64.b64encode(tab.locator("video").screenshot()).decode() for _ in range(5))
        assert any(frame_shown(cropped(tab, picture), video) == frame for picture in pictures)


def test_a_seek_waits_for_the_one_before(tab):
    open_page(tab, write_numbered(Path("a.mp4")))
    expect(tab.locator("#screen")).to_have_attribute("data-frame", "0")
    first, second = tab.evaluate(
        """() => ["next", "forward"].map((button) => {
          document.getElementById(button).click();
          return document.querySelector("video").currentTime;
        })"""
    )
    assert first == second > 0
    expect(tab.locator("#screen")).to_have_attribute("data-frame", "21")


def cropped(tab, picture):
    """The middle of a screenshot, without the player's black bars."""
    tab.evaluate(
        """async (picture) => {
          const image = Object.assign(new Image(), { src: `data:image/png;base64,${picture}` });
          await image.decode();
          const width = Math.min(image.width, image.height * 16 / 9), height = width * 9 / 16;
          const canvas = document.createElement("canvas");
          Object.assign(canvas, { id: "shot", hidden: true, width, height });
          canvas.getContext("2d").drawImage(image, (width - image.width) / 2, (height - image.height) / 2);
          document.body.append(canvas);
        }""",
        picture,
    )
    return tab.locator("#shot").last


def test_player_reaches_a_frame_that_the_browser_cannot_seek_to(tab, shared):
    path = shared / "originals/h264_360p.mp4"  # its keyframe at 7.33 s opens a GOP that Chromium fails on
    write_outputs(detection_of([(190, 191)], 200, 24, path=path), "a.html")
    tab.goto(Path("a.html").resolve().as_uri())
    expect(tab.locator("#screen")).to_have_attribute("data-frame", "0")
    tab.locator(".shot").nth(1).click()
    assert tab.locator("#screen").get_attribute("data-frame") == "191"
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#screen")).to_have_attribute("data-frame", "192", timeout=20_000)
    assert tab.evaluate("document.querySelector('video').paused")


def test_a_file_that_the_browser_cannot_play_still_shows_each_transition(tab, ffmpeg):
    ffmpeg(f"-i {write_numbered(Path('base.mp4'))} -c:v prores -timecode 01:00:00:00 'my film.mov'")
    open_page(tab, "my film.mov")
    expect(tab.locator("#unplayable code")).to_have_text("sbdkit review 'my film.mov'")
    tab.locator(".shot").nth(2).click()
    expect(tab.locator("#timecode")).to_have_text("01:00:01:15")
    expect(tab.locator("#pair canvas[data-painted]")).to_have_count(2)
    assert [frame_shown(canvas, "my film.mov") for canvas in tab.locator("#pair canvas").all()] == [35, 40]


def test_the_timeline_zooms_to_single_frames_and_warnings_stay_text(tab, video):
    write_outputs(detection_of([(19, 20)], 60, warnings=("a.mp4: <b>damaged</b>",)), "a.html")
    Path(video).unlink()
    tab.goto(Path("a.html").resolve().as_uri())
    tab.locator("#unplayable").wait_for()
    assert tab.locator(".warning").first.inner_text() == "a.mp4: <b>damaged</b>"
    timeline = tab.locator("#timeline")
    place = {"x": timeline.bounding_box()["width"] * 0.96, "y": 8}
    for keys, frame in (("", "57"), ("pp+++", "11")):
        tab.keyboard.type(keys)
        timeline.click(position=place)
        expect(tab.locator("#frame")).to_have_text(frame)

from pathlib import Path

import pytest

from sbdkit import detect, write_outputs
from tests.support.detections import detection_of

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


def shown_time(tab, action):
    """The container's time of the frame that the player presents after an action."""
    tab.evaluate(
        """() => { window.shown = new Promise((resolve) => document.querySelector("video")
          .requestVideoFrameCallback((_, frame) => resolve(frame.mediaTime))) }"""
    )
    action()
    return tab.evaluate("window.shown")


def test_player_follows_cards_timeline_and_keys(tab, video, ffmpeg):
    ffmpeg("-itsoffset 0.48 -i a.mp4 -f lavfi -i sine=d=3:r=48000 -c:v libvpx -c:a libopus late.webm")
    detection = detect(Path("late.webm").rename(f"{NAME}.webm"), "histogram")
    write_outputs(detection, "pages/a.html")
    tab.goto(Path("pages/a.html").resolve().as_uri())
    tab.wait_for_function("document.querySelector('video').readyState >= 2")
    assert tab.locator("h1").inner_text() == NAME
    assert not tab.locator("#unplayable").is_visible()
    assert (
        tab.evaluate("[...document.querySelectorAll('.shot img')].map((image) => image.naturalWidth)")
        == [48] * 3
    )

    def starts(frame):
        return pytest.approx(float(detection.timeline.first_timestamp) + frame / 25, abs=0.01)

    assert shown_time(tab, tab.locator(".shot").nth(1).click) == starts(20)
    assert current_shot(tab) == "2"
    assert shown_time(tab, lambda: tab.keyboard.press("n")) == starts(40)
    assert current_shot(tab) == "3"
    timeline = tab.locator("#timeline")
    place = {"x": timeline.bounding_box()["width"] * 10.5 / 60, "y": 50}
    assert shown_time(tab, lambda: timeline.click(position=place)) == starts(10)
    assert current_shot(tab) == "1"
    points = tab.evaluate("[...document.querySelector('polyline').points].map((point) => [point.x, point.y])")
    assert [x * 0.6 for x, y in points if y < 50] == pytest.approx([19.5, 39.5], abs=0.6)


def test_player_reaches_a_shot_that_the_browser_cannot_seek_to(tab, shared):
    path = shared / "originals/h264_360p.mp4"  # its keyframe at 7.33 s opens a GOP that Chromium fails on
    write_outputs(detection_of([(190, 191)], 200, 24, path=path), "a.html")
    tab.goto(Path("a.html").resolve().as_uri())
    tab.wait_for_function("document.querySelector('video').readyState >= 2")
    tab.locator(".shot").nth(1).click()
    tab.wait_for_function("!detour && !video.error && !video.seeking && video.readyState >= 2")
    assert tab.locator("video").is_visible()
    assert current_shot(tab) == "2"


def test_page_works_without_a_playable_video(tab, video):
    write_outputs(detection_of([(19, 20)], 60, warnings=("a.mp4: <b>damaged</b>",)), "a.html")
    Path(video).unlink()
    tab.goto(Path("a.html").resolve().as_uri())
    tab.locator("#unplayable").wait_for()
    assert tab.locator(".warning").first.inner_text() == "a.mp4: <b>damaged</b>"
    tab.locator("#timeline").click()
    assert current_shot(tab) == "2"

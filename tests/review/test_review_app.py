import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sbdkit import Dataset, Video, load_dataset
from sbdkit.mining import Review, mine
from sbdkit.review import corrected_run, open_review
from tests.support.grey_videos import JumpDetector, write_greys
from tests.support.numbered import distances, frame_shown, write_numbered

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def visit(browser, serve):
    """Contexts close before their servers."""
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:

        def open_page(server):
            page = context.new_page()
            page.on("pageerror", lambda error: problems.append(error))
            page.goto(server.url)
            settle(page)
            return page

        yield open_page
    assert not problems


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#viewer canvas.waiting")).to_have_count(0)


def press(page, *keys):
    """As a person would: after a look at the pictures."""
    for key in keys:
        if len(key) == 1:
            time.sleep(0.16)
        page.keyboard.press(key)
        settle(page)


def click(page, name):
    time.sleep(0.16)
    page.locator(f"[data-do={name}]").click()
    settle(page)


def corrected(review):
    return [row[:3] for row in corrected_run(Review(review.candidates.folder)).videos[0].transitions]


def point(page, frame, depth, frames=120):
    box = page.locator("#timeline").bounding_box()
    return box["x"] + box["width"] * frame / frames, box["y"] + depth


AWKWARD = {
    "prores.mov": "-c:v prores_ks -timecode 01:00:59;20 -r 30000/1001",
    "open_gop.mpg": "-c:v mpeg2video -q:v 2 -bf 2 -g 12 -flags +ilme+ildct",
    "late.ts": "-x264-params open-gop=1:keyint=12:scenecut=0 -output_ts_offset 50",
    "raw.h264": "-g 16",
    "packed.avi": "-c:v mpeg4 -q:v 2 -bf 2",
    "variable.mkv": "-vf setpts=(N+N*N/30)/25/TB -fps_mode passthrough",
}


def test_the_frame_shown_is_the_frame_decoded(ffmpeg, serve, visit):
    write_numbered(Path("base.mp4"), 36)
    Path("in").mkdir()
    for name, options in AWKWARD.items():
        ffmpeg(f"-i base.mp4 {options} in/{name}")
    ffmpeg("-ss 0.3 -i base.mp4 -c copy in/edit_list.mp4")
    ffmpeg("-i base.mp4 -c copy -metadata:s:v rotate=90 in/rotated.mp4")
    review = open_review("in", JumpDetector(), workers=1)
    page = visit(serve(review))
    for place, video in enumerate(review.candidates.videos.values()):
        page.locator("#videos").select_option(str(place))
        settle(page)
        for keys, frame in ((["End"], -1), (["Shift+ArrowLeft"] * 2, -21)):
            press(page, *keys)
            assert page.locator("#right-frame").inner_text() == str(frame := frame % video.frames)
            gaps = distances(page.locator("#right"), video.path)
            assert gaps[frame] < min(12, gaps.min() + 1), video.id  # a new rate repeats some frames
        if video.id == "prores":
            press(page, "Home", "Shift+ArrowRight")
            assert page.locator("#left-time, #right-time").all_inner_texts() == ["01:00:59;29", "01:01:00;02"]
    assert place == len(AWKWARD) + 1


def test_every_correction_by_key(film, serve, visit):
    page = visit(serve(film))
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1280, 720]
    press(page, "a", "n")
    assert corrected(film) == [("sharp", 29, 30)]
    press(page, "Shift+ArrowRight", "Shift+ArrowRight", "]", ",", "w")
    assert corrected(film) == [("sharp", 29, 30), ("wipe", 88, 110)]
    press(page, "Home", "Shift+ArrowRight", "c", "ArrowRight", "s")
    assert corrected(film)[0] == ("sharp", 10, 11)
    press(page, "z", "z", "z", "y")
    assert corrected(film) == [("sharp", 29, 30), ("wipe", 88, 110)]
    time.sleep(0.16)
    page.evaluate(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'т', code: 'KeyN', bubbles: true}))"
    )
    settle(page)
    assert corrected(film) == [("sharp", 29, 30)]


def test_ground_truth_by_mouse_to_a_dataset(film, serve, visit):
    page = visit(serve(film))
    click(page, "forTruth")

    def drag(start, stop, depth):
        page.mouse.move(*point(page, start, depth))
        page.mouse.down()
        page.mouse.move(*point(page, stop, depth), steps=2)
        page.mouse.up()
        settle(page)

    for frame in ("29", "30"):  # a click on the strip only looks
        page.locator(f"#strip [data-frame='{frame}']").click()
    assert not film.log.path.exists()
    drag(30, 12, 68)
    drag(70.5, 80.5, 126)
    click(page, "addGradual")
    drag(100.5, 110.5, 126)
    click(page, "ignore")
    page.mouse.click(*point(page, 50.5, 8))
    click(page, "check")
    expect(page.locator("#progress")).to_have_text("42% checked · 69 frames left")
    page.mouse.click(*point(page, 119.5, 8))
    click(page, "check")
    expect(page.locator("#message")).to_contain_text("Next, save a dataset")
    click(page, "onward")
    page.locator("#save").click()
    expect(page.locator("#exported")).to_contain_text("3 transitions")
    rows = [("sharp", 11, 12), ("sharp", 59, 60), ("dissolve", 70, 80), ("ignore", 100, 110)]
    assert [row[:3] for row in load_dataset("film-checked").videos[0].rows] == rows
    page.locator("#format").select_option("csv")
    page.locator("#write").click()
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    assert "film,dissolve,70,80" in Path(download.value.path()).read_text()


def test_nothing_unseen_is_answered(film, serve, visit):
    page = visit(serve(film))
    time.sleep(0.16)
    page.locator("[data-do=reject]").dblclick(delay=60)
    settle(page)
    held = []
    page.route("**/edit?", lambda route: held.append(route))
    time.sleep(0.16)
    for key in "nnn":
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text("Saving…")
    page.wait_for_timeout(50)
    (request,) = held
    request.abort()
    expect(page.locator("#saved")).to_have_text("Not saved")
    assert [edit.candidate for edit in Review(film.candidates.folder).log.history] == [("film", 29, 30)]


def test_reviewers_get_different_work_and_see_their_disagreement(serve, visit):
    path = write_greys("a.mp4", [60] * 30 + [160] * 30 + [105] * 30 + [125] * 30)
    mine(Dataset("set", (Video(HOSTILE, path=path, labelled=False),)), "out", JumpDetector())
    path.unlink()  # a folder that was sent to the reviewers
    ann, bo = (visit(serve(Review("out"), by)) for by in ("ann", "bo"))
    assert [page.locator("#right-frame").inner_text() for page in (ann, bo)] == ["60", "90"]
    expect(ann.locator("h1")).to_have_text(HOSTILE)
    grey = "canvas => canvas.getContext('2d').getImageData(9, 9, 1, 1).data[0]"
    assert [ann.locator(side).evaluate(grey) for side in ("#left", "#right")] == pytest.approx(
        [160, 105], abs=3
    )
    press(ann, "s")
    assert ann.locator("#right-frame").inner_text() == "30"
    bo.get_by_text("✓ ann").click()
    settle(bo)
    press(bo, "n")
    expect(bo.locator("#about")).to_contain_text("ann says cut 59–60; bo says no transition")
    expect(ann.locator("#progress")).to_contain_text("1 disputed")
    click(bo, "settle")
    expect(bo.locator("#about")).to_contain_text("Overruled: ann")


@pytest.mark.parametrize(
    ("name", "codec", "player"), [("a.webm", "libvpx", "video"), ("a.mov", "prores", "frames")]
)
def test_it_plays_and_loops_and_comes_back_to_the_exact_frame(ffmpeg, serve, visit, name, codec, player):
    ffmpeg(f"-i {write_numbered(Path('base.mp4'))} -c:v {codec} -output_ts_offset 10 {name}")
    page = visit(serve(open_review(name, JumpDetector())))
    press(page, "Home", " ")
    expect(page.locator("#viewer")).to_have_attribute("data-playing", player)
    press(page, " ")
    assert frame_shown(page.locator("#right"), name) == int(page.locator("#right-frame").inner_text()) > 0
    press(page, "l")
    expect(page.locator("#viewer")).to_have_attribute("data-playing", player)
    page.locator("#list [role=option]").last.click()
    settle(page)
    expect(page.locator("#viewer")).not_to_have_attribute("data-playing", player)
    assert frame_shown(page.locator("#right"), name) == int(page.locator("#post").input_value())

import json
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from pathlib import Path
from shutil import copytree

import pytest
from playwright.sync_api import expect

from sbdkit import Dataset, InputError, UsageError, Video
from sbdkit.mining import Review, ReviewServer, mine
from tests.support.grey_videos import JumpDetector, write_greys

HOSTILE_ID = "<img src=x onerror=alert(1)>"
JSON = {"Content-Type": "application/json"}
ANSWER = json.dumps({"position": 0, "verdict": "none", "ends": [59, 60]})


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    """Candidates at 59, 89 and 29, in that order."""
    root = tmp_path_factory.mktemp("mined")
    path = write_greys(root / "a.mp4", [60] * 30 + [160] * 30 + [105] * 30 + [125] * 30)
    dataset = Dataset("set", (Video(HOSTILE_ID, path=path, labelled=False),))
    return mine(dataset, root / "out", JumpDetector()).folder


@pytest.fixture
def server(mined):
    with ReviewServer(copytree(mined, "out"), by="ann") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(browser, server):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        expect(page.locator("#count")).to_have_text("0 of 3 answered")
        yield page
        assert errors == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ask(server, method, path, headers=None, body=None):
    connection = HTTPConnection(*server.server_address)
    connection.request(method, path, body, headers or {})
    status = connection.getresponse().status
    connection.close()
    return status


def test_the_page_shows_the_right_frames_and_loops(page):
    expect(page.locator("#title")).to_have_text(f"1. {HOSTILE_ID}")
    expect(page.locator("#strip figcaption")).to_have_text([str(frame) for frame in range(47, 73)])
    grey = "canvas => canvas.getContext('2d').getImageData(9, 9, 1, 1).data[0]"
    assert [page.locator(end).evaluate(grey) for end in ("#pre", "#post")] == pytest.approx([160, 105], abs=3)
    expect(page.locator("#clip-caption")).to_have_text("Frame 72", timeout=30_000)
    expect(page.locator("#clip-caption")).not_to_have_text("Frame 72")


def test_one_key_answers_and_undo_takes_back(page):
    press(page, "n", "u", "s")
    expect(page.locator("#message")).to_contain_text("All are answered")
    assert [answer[::3] for answer in Review("out").answers().values()] == [
        (verdict, "ann") for verdict in ("none", "unsure", "sharp")
    ]
    press(page, "z", "z")
    expect(page.locator("#count")).to_have_text("1 of 3 answered")
    page.reload()
    expect(page.locator("#title")).to_contain_text("2. ")
    press(page, "ArrowUp")
    expect(page.locator("#given")).to_have_text("none, by ann")


def test_ends_move_by_key_and_click_and_sharp_finds_its_frame(page):
    press(page, "g")
    expect(page.locator("#message")).to_contain_text("move the ends apart")
    press(page, "ArrowLeft", "ArrowLeft", "Shift+ArrowRight", "g")
    expect(page.locator("#title")).to_contain_text("2. ")
    for frame in ("80", "95"):
        page.locator("#strip figure", has_text=frame).click()
    expect(page.locator("#post-caption")).to_contain_text("95")
    page.get_by_role("button", name="sharp").click()
    expect(page.locator("#count")).to_have_text("2 of 3 answered")
    assert Review("out").answers() == {0: ("gradual", 57, 61, "ann"), 1: ("sharp", 89, 90, "ann")}


def test_an_answer_survives_a_kill_and_the_page_says_when_it_cannot_save(browser, mined):
    command = [sys.executable, "-m", "sbdkit", "review", copytree(mined, "out"), "--by", "bo"]
    with (
        browser.new_context() as context,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            page = context.new_page()
            page.goto(process.stdout.readline())
            expect(page.locator("#count")).to_have_text("0 of 3 answered")
            press(page, "s")
            expect(page.locator("#count")).to_have_text("1 of 3 answered")
        finally:
            process.send_signal(signal.SIGKILL)
        process.wait()
        press(page, "n")
        expect(page.locator("#message")).to_contain_text("Not saved")
    assert Review("out").answers() == {0: ("sharp", 59, 60, "bo")}


def test_only_its_own_page_is_served(server):
    assert server.server_address[0] == "127.0.0.1"
    for foreign in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert ask(server, "GET", "/frames/0.jpg", foreign) == 403, foreign
        assert ask(server, "POST", "/answer", JSON | foreign, ANSWER) == 403, foreign
    assert ask(server, "POST", "/answer", {"Content-Type": "text/plain"}, ANSWER) == 403
    assert Review("out").answers() == {}
    assert ask(server, "POST", "/answer", JSON | {"Origin": server.url[:-1]}, ANSWER) == 200


def test_only_the_candidates_frames_are_served(server):
    assert ask(server, "GET", "/frames/0.jpg") == 200
    Path("private.txt").write_text("private")
    server.sheets[0].unlink()
    server.sheets[0].symlink_to(Path("private.txt").resolve())
    for path in (
        "/frames/0.jpg",
        "/frames/3.jpg",
        "/frames/../candidates.json",
        "/../private.txt",
        "/frames/",
    ):
        assert ask(server, "GET", path) == 404, path


def test_malformed_answers_are_refused(server):
    for body in ("", "[]", "{}", ANSWER.replace("none", "wipe"), ANSWER.replace("59", "1e999"), "[" * 5000):
        assert ask(server, "POST", "/answer", JSON, body) == 400, body
    assert Review("out").answers() == {}


def test_wrong_starts_are_explained(server, tmp_path):
    with pytest.raises(UsageError, match="cannot listen"):
        ReviewServer("out", port=server.server_port)
    with pytest.raises(InputError, match="sbdkit mine"):
        ReviewServer(tmp_path)

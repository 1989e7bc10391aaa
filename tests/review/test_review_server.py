import json
import shutil
from http.client import HTTPConnection
from pathlib import Path

import pytest

from sbdkit import UsageError
from sbdkit.mining import Review, mine
from sbdkit.review.server import ReviewServer
from sbdkit.writers.formats import FORMATS
from tests.support.grey_videos import JumpDetector

JSON = {"Content-Type": "application/json"}


def ask(server, name, fields=None, headers=None, epoch=None):
    path = name if name.startswith("/") else f"/api/{epoch or server.session.epoch}/{name}"
    body = fields if fields is None or isinstance(fields, str) else json.dumps(fields)
    connection = HTTPConnection(*server.address)
    connection.request("GET" if body is None else "POST", path, body, JSON | (headers or {}))
    status = connection.getresponse().status
    connection.close()
    return status


def answer(token="0-", post=60, by="ann", **fields):
    edit = {
        "candidate": ["film", post - 1, post],
        "verdict": "none",
        "pre_frame": post - 1,
        "post_frame": post,
    }
    return {"video": 0, "by": by, "token": token, "edit": edit | fields}


def test_an_edit_holds_only_on_the_state_that_it_names(film, serve):
    server = serve(film)
    assert [ask(server, "edit", answer()) for _ in range(2)] == [200, 409]
    assert ask(server, "edit", answer(post=30)) == 409  # the same person, in a stale tab
    assert ask(server, "edit", answer(by="bo")) == 409
    assert ask(server, "edit", answer(post=30, by="bo")) == 200
    token = server.session.token
    film.log.path.unlink()
    assert ask(server, "edit", answer(token)) == 409
    assert not film.log.path.exists()
    assert ask(server, "edit", answer()) == 200


def test_a_page_of_other_candidates_cannot_answer(film, serve):
    server = serve(Review(mine("film.mp4", "out", JumpDetector()).folder))
    epoch = server.session.epoch
    assert ask(serve(film), "edit", answer(), epoch=epoch) == 410
    assert ask(serve(Review("out")), "state", {"video": 0, "by": "ann"}, epoch=epoch) == 200
    mine("film.mp4", "out", JumpDetector(), limit=1)
    assert ask(server, "edit", answer(), epoch=epoch) == 410
    assert not Path("out/answers.jsonl").exists()
    assert ask(server, "edit", answer()) == 200


def test_only_its_own_page_is_served(film, serve):
    server = serve(film)
    assert server.address[0] == "127.0.0.1"
    for foreign in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert ask(server, "frame?video=0&frame=0", None, foreign) == 403, foreign
        assert ask(server, "edit", answer(), foreign) == 403, foreign
    assert ask(server, "edit", answer(), {"Content-Type": "text/plain"}) == 403
    assert not film.log.path.exists()
    assert ask(server, "edit", answer(), {"Origin": server.url[:-1]}) == 200
    with pytest.raises(UsageError, match="cannot listen"):
        ReviewServer(film, port=server.address[1])


def test_no_file_is_served_but_the_videos_and_their_sheets(film, serve):
    mine("film.mp4", "out", JumpDetector(), limit=1)
    (sheet,) = Path("out/frames").iterdir()
    sheet.symlink_to(Path(shutil.move(sheet, "private.jpg")).resolve())
    Path("private.txt").write_text("private")
    listing = json.loads(Path("out/candidates.json").read_text())
    listing["videos"][0] |= {"path": "../private.txt", "fingerprint": None}
    Path("out/candidates.json").write_text(json.dumps(listing))
    assert ask(serve(Review("out")), "media?video=0") == 422
    Path("private.txt").unlink()
    assert ask(serve(Review("out")), "frame?video=0&frame=60") == 422
    server = serve(film)
    assert ask(server, "media?video=0") == 200
    for path in ("/../server.py", "/film.mp4", "media?video=1", "media?video=-1", "file?number=0"):
        assert ask(server, path) in (400, 404), path


def test_a_folder_copied_under_an_open_page_keeps_its_answers(film, serve):
    server = serve(film)
    assert ask(server, "edit", answer()) == 200
    token = server.session.token
    for name in ("candidates.json", "answers.jsonl"):
        Path(shutil.copy(f"reviews/film/{name}", "copy")).replace(f"reviews/film/{name}")
    assert ask(server, "edit", answer(token, post=30), epoch=server.session.epoch) == 200
    assert len(Review("reviews/film").log.history) == 2


def test_the_page_exports_every_format_and_clips(film, serve, ffmpeg_binary):
    server = serve(film)
    for name in (*FORMATS, "clips"):
        assert ask(server, "export", {"video": 0, "to": name}) == 200, name
    exports = Path("reviews/film/exports")
    assert len(list(exports.iterdir())) == len(FORMATS) + 1
    assert [len(list((exports / name).glob("*-*"))) for name in ("clips", "thumbnails")] == [3, 3]


def test_a_released_folder_is_served_without_its_videos(serve):
    server = serve(Review(shutil.copytree(Path(__file__).parents[1] / "released/format-1/candidates", "old")))
    assert [ask(server, name) for name in ("video?video=1", "frame?video=1&frame=45")] == [200, 200]
    assert [mark["verdict"] for mark in server.session.state(0, "ann")["queue"]] == ["gradual", "sharp"]


def test_malformed_edits_are_refused(film, serve):
    server = serve(film)
    wrong = [{"verdict": "wipe"}, {"post_frame": 120}, {"pre_frame": 70}, {"candidate": ["x", 1, 2]}]
    for body in ("", "[]", "{}", "[" * 5000, answer(by=" "), *(answer(**each) for each in wrong)):
        assert ask(server, "edit", body) == 400, body
    assert not film.log.path.exists()

"""Folders, arrays, pipes and URLs."""

import os
import shutil
import ssl
import subprocess
import threading
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from sbdkit.core.errors import InputError, UsageError
from sbdkit.video import VideoReader, find_videos, is_image_folder
from tests.support.decoding import assert_same, decode


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def write_images(names):
    touch(*names)
    for position, name in enumerate(names):
        cv2.imwrite(name, np.full((20, 30, 3), 20 * position, np.uint8))


def levels(pixels):
    return np.round(pixels.mean(axis=(1, 2, 3)) / 20).tolist()


def test_find_videos():
    touch(
        "d/b.MP4",
        "d/sub/a.mkv",
        "d/notes.txt",
        "d/._b.MP4",
        "d/.git/c.mp4",
        "d/thumbs/1.jpg",
        "d/thumbs/2.jpg",
    )
    Path("d/sub/loop").symlink_to("..")
    assert find_videos("d") == [Path("d/b.MP4"), Path("d/sub/a.mkv")]


def test_tree_without_files_of_video_has_image_folders():
    touch("d/a/1.png", "d/a/2.png", "d/b/x_01.jpg", "d/b/x_02.JPG", "d/c/cat.jpg", "d/c/dog.jpg")
    assert find_videos("d") == [Path("d/a"), Path("d/b")]
    assert [is_image_folder(name) for name in ("d/a", "d/c", "d")] == [True, False, False]


@pytest.mark.parametrize("pattern", ["{}.png", "take2 100%d_{:04}.JPG", "a.{}_left.bmp"])
def test_images_are_ordered_by_number(pattern):
    write_images([f"d/{pattern.format(number)}" for number in range(5, 15)])
    touch("d/Thumbs.db", "d/poster1.png", "d/._1.png")
    pixels, timeline, warnings = decode("d", rate="30000/1001")
    assert levels(pixels) == list(range(10))
    assert (timeline.end, warnings) == (Fraction(1001, 3000), [])


def test_broken_and_missing_images_are_reported():
    write_images([f"d/{number}.png" for number in (1, 2, 3, 4, 9)])
    Path("d/2.png").write_text("oops")
    pixels, timeline, warnings = decode("d", rate=1)
    assert levels(pixels) == timeline.seconds.tolist() == [0, 2, 3, 4]
    assert "first 2.png" in warnings[0]
    assert "jump after 4.png" in warnings[1]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a1.png", "a2.png", "b1.png", "b2.png"], "a1.png and b1.png"), (["a.png"], "without numbered images")],
)
def test_folder_that_is_not_one_video(names, cause):
    touch(*(f"d/{name}" for name in names))
    with pytest.raises(InputError, match=cause):
        VideoReader("d")


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_arrays(channels):
    frames = np.array([np.full((21, 66, *channels), 20 * level, np.uint8) for level in range(4)])
    assert levels(decode(frames[::-1, :, ::2]).pixels) == [3, 2, 1, 0]


@pytest.mark.parametrize(
    "frames",
    [
        np.zeros((2, 8, 8, 3)),
        np.zeros((2, 3, 8, 8), np.uint8),
        np.zeros((0, 8, 8, 3), np.uint8),
        np.zeros((8, 8, 3), np.uint8),
        None,
    ],
)
def test_wrong_arrays(frames):
    with pytest.raises(UsageError, match="frames must be uint8"):
        VideoReader(frames)


@pytest.mark.parametrize("rate", [0, -1, "fast", "1/0", float("nan")])
def test_wrong_rates(rate):
    with pytest.raises(UsageError, match="not a frame rate"):
        VideoReader(np.zeros((1, 8, 8, 3), np.uint8), rate=rate)


def test_pipe_is_read_once(ffmpeg):
    data = ffmpeg("-i BASE -c copy a.mkv").read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    assert len(decode("pipe").timeline) == 150


def test_damaged_pipe_gives_the_same_side_by_side(ffmpeg):
    data = bytearray(ffmpeg("-i BASE -g 25 a.ts").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 600] = bytes(600)
    Path("a.ts").write_bytes(data)
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    piped, exact = decode("pipe", threads=3), decode("a.ts", exact=True)
    assert exact.warnings
    assert_same(piped._replace(warnings=[text.replace("pipe", "a.ts") for text in piped.warnings]), exact)


@pytest.fixture
def server(tmp_path):
    """Serves the test's folder on loopback, and counts connections."""

    class Server(ThreadingHTTPServer):
        connections = 0

        def verify_request(self, *_):
            self.connections += 1
            return True

    with Server(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as serving:
        serving.url = f"http://127.0.0.1:{serving.server_port}"
        threading.Thread(target=serving.serve_forever, args=[0.01], daemon=True).start()
        yield serving
        serving.shutdown()


def test_named_url(ffmpeg, server):
    ffmpeg("-i BASE -c copy -f hls a.m3u8")
    assert len(decode(f"{server.url}/a.m3u8").timeline) == 150
    with pytest.raises(InputError, match=r"gone\.mp4: .*404"):
        VideoReader(f"{server.url}/gone.mp4")


def test_servers_certificate_is_checked(ffmpeg, server, monkeypatch):
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    subprocess.run([openssl, *make.split(), "-subj", "/CN=localhost"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    accept = server.socket.accept
    server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("127.0.0.1", 0))
    url = f"https://localhost:{server.server_port}/{ffmpeg('-i BASE -c copy a.ts')}"
    with pytest.raises(InputError, match=r"a\.ts"):
        VideoReader(url)
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert len(decode(url).timeline) == 150


def test_file_url_is_a_local_file(base):
    with VideoReader(base.as_uri()) as reader:
        assert reader.location == base


PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n{}\n#EXT-X-ENDLIST\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", PLAYLIST.format("#EXTINF:6,\nURL/a.ts")),
        ("list.m3u8", PLAYLIST.format("#EXTINF:6,\ncrypto+URL/a.ts")),
        ("list.m3u8", PLAYLIST.format('#EXT-X-KEY:METHOD=AES-128,URI="URL/key"\n#EXTINF:6,\nb.ts')),
        ("list.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nURL/other.m3u8\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile URL/a.ts\n"),
        ("list.mp4", "ffconcat version 1.0\nfile inner.m3u8\n"),
    ],
    ids=["segment", "wrapped segment", "key", "variant", "concat", "disguised and nested"],
)
def test_local_file_never_opens_the_network(ffmpeg, server, name, text):
    ffmpeg("-i BASE -c copy a.ts")
    Path("b.ts").write_bytes(bytes(188))
    Path("inner.m3u8").write_text(PLAYLIST.format(f"#EXTINF:6,\n{server.url}/a.ts"))
    Path(name).write_text(text.replace("URL", server.url))
    with pytest.raises(InputError, match=name):
        decode(name)
    assert server.connections == 0


def test_path_that_looks_like_a_url_is_local(server):
    with pytest.raises(InputError, match="No such file"):
        VideoReader(Path(f"{server.url}/a.ts"))
    assert server.connections == 0


def test_local_playlist_of_local_files(ffmpeg):
    assert len(decode(ffmpeg("-i BASE -c copy -f hls a.m3u8")).timeline) == 150


def test_unfinished_local_playlist_is_read_whole(ffmpeg):
    path = ffmpeg("-i BASE -frames:v 25 -g 5 -f hls -hls_time 0.2 -hls_flags omit_endlist a.m3u8")
    assert len(decode(path).timeline) == 25

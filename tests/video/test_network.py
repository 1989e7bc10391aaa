"""HTTPS and secrets, against servers on loopback with certificates of our own."""

import base64
import io
import shutil
import ssl
import subprocess
import threading
import traceback
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import sbdkit
from sbdkit import InputError
from tests.support.decoding import decode

LOGIN = "Basic " + base64.b64encode(b"me:SECRET").decode()


class Handler(SimpleHTTPRequestHandler):
    """`/to/PORT/path` redirects, and `/private/path` wants the login. Byte ranges work."""

    def send_head(self):
        _, first, rest = self.path.split("/", 2) if self.path.count("/") > 1 else ("", "", "")
        if first == "to":
            return self.answer(302, Location=f"https://localhost:{rest}")
        if first == "private":
            if self.headers["Authorization"] != LOGIN:
                return self.answer(401, **{"WWW-Authenticate": 'Basic realm="x"'})
            self.path = f"/{rest}"
        start, _, last = self.headers.get("Range", "").removeprefix("bytes=").partition("-")
        if not last:
            return super().send_head()
        data = Path(self.translate_path(self.path)).read_bytes()
        span = {"Content-Range": f"bytes {start}-{last}/{len(data)}"}
        return self.answer(206, data[int(start) : int(last) + 1], **span)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return io.BytesIO(body)

    def log_request(self, *_):
        self.server.requests += 1


@pytest.fixture
def serve(monkeypatch):
    """Serves the test's folder. Only the certificate named `good` is trusted."""
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("good.pem").absolute()))
    with ExitStack() as stack:

        def start(name="good", host="localhost"):
            make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={host}"
            make += f" -addext subjectAltName=DNS:{host} -keyout {name}.key -out {name}.pem"
            subprocess.run([openssl, *make.split()], check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(f"{name}.pem", f"{name}.key")
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.requests, server.url = 0, f"https://localhost:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def stream(ffmpeg):
    """Writes `hls/master.m3u8`, which lists `hls/a.m3u8`, which lists six segments."""

    def write(options=""):
        Path("hls").mkdir()
        Path("hls/a.key").write_bytes(bytes(range(16)))
        Path("key.txt").write_text("a.key\nhls/a.key\n")
        ffmpeg(f"-i BASE -g 25 -f hls -hls_time 1 -hls_list_size 0 {options} hls/a.m3u8")
        Path("hls/master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\na.m3u8\n")

    return write


@pytest.mark.parametrize(
    "options", ["", "-hls_key_info_file key.txt", "-hls_segment_type fmp4 -hls_flags single_file"]
)
def test_a_trusted_stream_gives_what_its_files_do(serve, stream, options):
    stream(options)
    server = serve()
    local = "-allowed_extensions ALL -i hls/a.m3u8 -map 0:v -c copy local.ts"
    subprocess.run(["ffmpeg", "-v", "error", *local.split()], check=True)
    expected = decode("local.ts").pixels
    moved, private = f"{server.url}/to/{server.server_port}", server.url.replace("//", "//me:SECRET@")
    for root in (server.url, moved, f"{private}/private"):
        pixels, _, warnings = decode(f"{root}/hls/master.m3u8?sig=1")
        assert len(pixels) == 150 and np.array_equal(pixels, expected) and not warnings


@pytest.mark.parametrize("is_redirected", [False, True])
@pytest.mark.parametrize(
    ("listing", "part"), [("a", "a0.ts"), ("a", "a5.ts"), ("a", "a.key"), ("master", "a.m3u8")]
)
def test_no_part_comes_from_an_untrusted_server(serve, stream, listing, part, is_redirected):
    stream("-hls_key_info_file key.txt" if part == "a.key" else "")
    good, bad = serve(), serve("bad")
    root = f"{good.url}/to/{bad.server_port}" if is_redirected else bad.url
    playlist = Path(f"hls/{listing}.m3u8")
    playlist.write_text(playlist.read_text().replace(part, f"{root}/hls/{part}?sig=SECRET"))
    with pytest.raises(InputError, match=f"no trusted, secure connection to .*{part}$"):
        decode(f"{good.url}/hls/master.m3u8")
    assert bad.requests == 0


def test_many_untrusted_parts_give_one_error_and_no_traceback(serve, stream, capfd):
    stream("")
    good, bad = serve(), serve("bad")
    playlist = Path("hls/a.m3u8")
    playlist.write_text(playlist.read_text().replace("\na", f"\n{bad.url}/hls/a"))
    with pytest.raises(InputError, match=r"no trusted, secure connection to .*a0\.ts$"):
        decode(f"{good.url}/hls/a.m3u8")
    assert "PyAV" not in "".join(capfd.readouterr())


def test_a_whole_file_is_checked_after_a_redirect_and_by_its_host_name(serve, ffmpeg, monkeypatch):
    ffmpeg("-i BASE -c copy a.ts")
    good, bad, other = serve(), serve("bad"), serve("other", "other.invalid")
    assert len(decode(f"{good.url}/to/{good.server_port}/a.ts").timeline) == 150
    with pytest.raises(InputError):
        decode(f"{good.url}/to/{bad.server_port}/a.ts")
    monkeypatch.setenv("SSL_CERT_FILE", "other.pem")
    with pytest.raises(InputError):
        decode(f"{other.url}/a.ts")
    assert bad.requests == other.requests == 0


@pytest.mark.parametrize("part", ["a3.ts", "a5.ts"])
def test_a_missing_segment_is_damage(serve, stream, part):
    stream()
    Path("hls", part).unlink()
    _, timeline, warnings = decode(f"{serve().url}/hls/a.m3u8")
    assert 120 <= len(timeline) <= 125 and warnings
    Path("hls/a0.ts").unlink()
    with pytest.raises(InputError, match=r"a0\.ts: status 404"):
        decode(f"{serve().url}/hls/a.m3u8")


def test_a_remote_playlist_reads_no_local_file(serve, stream):
    stream()
    playlist = Path("hls/a.m3u8")
    playlist.write_text(playlist.read_text().replace("a0.ts", Path("hls/a0.ts").absolute().as_uri()))
    with pytest.raises(InputError, match="not on the web"):
        decode(f"{serve().url}/hls/a.m3u8")


def test_dash_is_refused_by_name(serve, ffmpeg):
    ffmpeg("-i BASE -c copy -f dash a.mpd")
    with pytest.raises(InputError, match="DASH"):
        decode(f"{serve().url}/a.mpd")


def test_secrets_open_the_video_and_reach_nothing_else(serve, ffmpeg, cli):
    whole = ffmpeg("-i BASE -c copy a.mkv").read_bytes()
    Path("short.mkv").write_bytes(whole[: len(whole) // 2])
    root = serve().url.replace("//", "//me:SECRET@") + "/private"
    good, short, gone = (f"{root}/{name}.mkv?sig=SECRET" for name in ("a", "short", "gone"))
    formats = [f"-oout/{{video}}.{each}" for each in ("json", "parquet", "html", "otio", "edl", "xml", "csv")]
    Path("labels.csv").write_text("video,kind,pre_frame,post_frame\nother,sharp,1,2\n")
    results = [
        cli("detect", short, *formats),
        cli("detect", good, short, gone, "-j1", "-o", "out/all.jsonl", "-o", "-", status=1),
        cli("detect", good, "--run", "labels.csv", status=1),
        cli("detect", good, "-o", f"{root}/run.csv", status=2),
        cli("detect", good, "-o", Path("out/up.csv").absolute().as_uri() + "?sig=SECRET"),
        cli("split", good, "-o", "out/clips"),
        cli("mine", good, good, status=2),  # click quotes the argument too many
        cli("split", good, "-o", root, status=2),
        cli("mine", good, "-o", "out/mined"),
        cli("score", "--gt", good, "-d", "fast", status=1),
    ]
    assert "ends early" in results[0].stderr and "404" in results[1].stderr
    assert list(Path("out").glob(".all.jsonl.resume/*")) and Path("out/up.csv").exists()
    with pytest.raises(InputError) as caught:
        sbdkit.detect(gone)
    seen = [each.output for each in results] + traceback.format_exception(caught.value)
    seen += [repr(sbdkit.detect(good)), *map(str, Path().rglob("*"))]
    seen += [file.read_text("latin1") for file in Path("out").rglob("*") if file.is_file()]
    assert not [text for text in seen if "SECRET" in text]


def test_urls_that_differ_only_in_their_query_are_two_videos(serve, ffmpeg, cli):
    url = f"{serve().url}/{ffmpeg('-i BASE -frames:v 10 a.mkv')}"
    assert "in 2 videos" in cli("detect", f"{url}?id=1", f"{url}?id=2", "-j1", "-o", "run.json").stdout
    cli("split", f"{url}?id=1")
    assert "not from this job" in cli("split", f"{url}?id=2", status=2).stderr

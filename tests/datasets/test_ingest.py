import hashlib
import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from sbdkit import load_dataset
from sbdkit.datasets import write_dataset
from tests.support.annotations import put, reference_xml
from tests.support.grey_videos import write_cut, write_greys
from tests.support.labels import write_csv

SHOTS = "0 9\n10 19\n25 40\n"
CARD = 'title = "Mine"\ncredit = "Us"\nterms = "None"\nwhere = "Here"\nformat = "shots"\n'


def test_ingest_compares_with_the_card_and_datasets_reports_it(cli):
    put("ref.xml", reference_xml("BG_11362.mpg", ("CUT", 9, 10), ("DIS", 20, 30), ("DIS", 50, 40)))
    result = cli("ingest", "trecvid2007", "ref.xml", "--workspace", "work")
    assert "1 of 17 videos, 2 transitions (1 sharp, 1 gradual), 1 flagged row" in result.stdout
    assert "ref.xml, line 5" in result.stderr
    assert "1 sharp, not 104" in result.stderr
    listed = [
        json.loads(line) for line in cli("--workspace", "work", "datasets", "--json").stdout.splitlines()
    ]
    keys = ("name", "videos", "transitions", "sharp", "gradual", "ingested")
    counts = [tuple(entry[key] for key in keys) for entry in listed]
    assert counts[0] == ("trecvid2007", 1, 2, 1, 1, True)
    assert ("rai", 10, 985, None, None, False) in counts
    assert "Flagged: ref.xml, line 5" in cli("datasets", "trecvid2007", "--workspace", "work").stdout
    assert "1 of 17 videos" in cli("datasets", "--workspace", "work").stdout
    assert "Quoted F1 of Liu et al." in cli("datasets", "trecvid2007").stdout


def test_a_refused_file_leaves_the_earlier_manifest(cli):
    put("good.txt", SHOTS)
    put("bad.xml", reference_xml("a.mpg", ("CUT", 9, 9)))
    assert "bad.xml, line 3" in cli("ingest", "mine", "bad.xml", "--strict", status=1).stderr
    assert not Path("manifests").exists()
    cli("ingest", "mine", "good.txt")
    cli("ingest", "mine", "bad.xml", "--strict", status=1)
    assert load_dataset("mine").videos[0].id == "good"
    assert "replaced" in cli("ingest", "mine", "good.txt").stderr


@pytest.mark.parametrize("name", ["../up", "cards", "a/b", ".", ""])
def test_a_name_is_one_word(cli, name):
    cli("ingest", name, put("a.txt", SHOTS), status=2)
    assert not Path("manifests").exists()


def test_videos_are_decoded_and_compared_with_the_labels(cli):
    put("labels/a.xml", reference_xml("A.mpg", ("CUT", 9, 10), ("CUT", 30, 31), frames=40))
    put("labels/b.xml", reference_xml("b.mpg", ("CUT", 9, 10), ("CUT", 19, 20), frames=0))
    put("labels/c.xml", reference_xml("c.mpg"))
    for name in "ab":
        write_greys(f"videos/{name}.mp4", [60] * 20)
    cli("ingest", "mine", "labels")
    said = cli("ingest", "mine", "--videos", "videos").stderr
    assert "A (20 frames, not 40)" in said
    assert "(19, 20) of b lies past the end" in said
    assert "no file for 1 of 3 videos: c" in said
    with pytest.warns(match="2 flagged rows"):
        first, _, third = load_dataset("mine").videos
    assert (first.frames, first.rate, first.width, len(first.transitions)) == (20, 25, 64, 1)
    assert first.path.samefile("videos/a.mp4")
    assert third.path is None


def test_an_undecodable_video_stops_the_ingest_even_under_the_cards_name_for_it(cli):
    put("01_From_Pole_to_Pole.txt", SHOTS)
    put("videos/bbc_01.mp4", "no video")
    result = cli("ingest", "bbc", "01_From_Pole_to_Pole.txt", "--videos", "videos", status=1)
    assert result.stderr.startswith(f"Error: {Path('videos/bbc_01.mp4')}")
    assert not Path("manifests").exists()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Writes a card that downloads the files of `served/` from a server on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def write_card():
        downloads = (
            f'[[downloads]]\nurl = "http://127.0.0.1:{server.server_port}/{file.name}"\n'
            f'sha256 = "{hashlib.sha256(file.read_bytes()).hexdigest()}"\n'
            for file in Path("served").iterdir()
        )
        put("manifests/cards/mine.toml", CARD + "".join(downloads))

    yield write_card
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("packed", [False, True])
def test_a_cards_files_are_downloaded(cli, served, packed, capfd):
    file = put("served/a.zip" if packed else "served/a.txt", SHOTS)
    if packed:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("lists/a.txt", SHOTS)
    served()
    result = cli("ingest", "mine")
    assert "1 video, 2 transitions" in result.stdout
    assert result.stderr == capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("change", "message"), [(Path.unlink, "HTTP 404"), (lambda file: file.write_text("0 9"), "checksum")]
)
def test_a_missing_or_altered_download_is_refused(cli, served, change, message):
    file = put("served/a.txt", SHOTS)
    served()
    change(file)
    [line] = cli("ingest", "mine", status=1).stderr.splitlines()
    assert message in line
    assert "`sbdkit ingest mine PATH`" in line
    assert not Path("manifests/mine").exists()


def test_without_a_download_the_card_says_where_to_go(cli):
    assert "trecvid.nist.gov" in cli("ingest", "trecvid2007", status=2).stderr


def test_a_table_beside_videos_is_named_when_it_is_not_read(cli):
    put("d/a.mp4")
    put("d/cuts.csv", "video,kind,pre_frame,post_frame\na,sharp,9,10\n")
    result = cli("ingest", "mine", "d")
    assert "1 video, unlabelled" in result.stdout
    assert "cuts.csv" in result.stderr


def test_a_manifest_is_replaced_only_if_it_is_ingests_own_or_nothing_is_lost(cli):
    def cuts():
        return [each.pre_frame for each in load_dataset("mine").videos[0].transitions]

    first, second = (write_csv(Path(f"{pre}.csv"), a=[(pre, pre + 1)]) for pre in (3, 5))
    write_dataset(load_dataset(first), "manifests/mine")
    assert "--overwrite" in cli("ingest", "mine", second, status=2).stderr
    cli("ingest", "mine", first)
    assert json.loads(cli("ingest", "mine", second, "--json").stdout)["transitions"] == 1
    assert cuts() == [5]

    write_dataset(load_dataset(write_csv(Path("corrected.csv"), a=[(7, 8)])), "manifests/mine")
    write_cut("videos/a.mp4", 7)
    cli("ingest", "mine", "--videos", "videos", "-j", 1)
    cli("ingest", "mine", second, status=2)
    assert cuts() == [7]
    cli("ingest", "mine", second, "--overwrite")
    assert cuts() == [5]

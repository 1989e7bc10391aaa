"""Comparisons from an empty folder: known datasets, several sets, breakdowns and speeds."""

import csv
import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from sbdkit import InputError, score
from sbdkit.datasets import archives
from sbdkit.detectors import registry
from sbdkit.scoring import speed, stored_scores
from tests.support.annotations import put
from tests.support.edited import write_edited_dataset, write_edited_video
from tests.support.labels import labels, run_of, write_csv

REFERENCE = """<!DOCTYPE refSeg SYSTEM "shotBoundaryReferenceSegmentation.dtd">
<refSeg src="BG_2408.mpg" totalFNum="60"><trans type="CUT" preFNum="25" postFNum="26"/></refSeg>"""


def write_archive(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def test_an_absent_dataset_gives_quoted_figures_and_a_command_that_works(cli, ffmpeg):
    printed = cli("score", "--gt", "trecvid2007", status=1).stdout
    assert printed.startswith("Nothing was scored") and "sbref07.1.tar.gz" in printed
    assert re.search(r"Quoted totals\n.*\n.*\nDeepSBD +overlap +0.776 +0.971", printed)
    assert not cli("score", "--gt", "trecvid2007", "--json", status=1).stdout and not list(Path().iterdir())

    command = printed.splitlines()[-1].split()[1:]
    write_edited_video(Path("made.mp4"), [(25, 26)], 60)
    Path("FOLDER/shot.test").mkdir(parents=True)
    ffmpeg("-i made.mp4 -q 2 FOLDER/shot.test/BG_2408.mpg")
    assert "no labels of trecvid2007: get the references" in cli(*command, status=1).stderr
    write_archive("FOLDER/sbref07.1.tar.gz", {"README": "Read me", "ref/ref_BG_2408.xml": REFERENCE})
    result = json.loads(cli(*command, "--json").stdout)
    assert (result["coverage"], result["total"]["all"]["f1"]) == ("1 of 17 videos", 1)
    written = (manifest := Path("manifests/trecvid2007/videos.parquet")).stat().st_mtime_ns
    assert cli(*command).stdout == cli(*command[:3]).stdout and manifest.stat().st_mtime_ns == written


@pytest.mark.parametrize("name", ["labels.zip", "labels.tgz"])
def test_an_archive_gives_only_annotations_within_limits(name, monkeypatch):
    write_archive(name, {"../up.xml": REFERENCE, "/ref\\a.xml": REFERENCE, "film.mpg": "frames"})
    archives.unpack_annotations(Path(name), out := Path("out"))
    assert sorted(filter(Path.is_file, out.rglob("*"))) == [out / "__/up.xml", out / "ref/a.xml"]
    write_archive("older.zip", {"ref/a.xml": REFERENCE.replace("25", "24")})
    with pytest.raises(InputError, match="differs from another"):
        archives.unpack_annotations(Path("older.zip"), out)
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", len(REFERENCE) + 1)
    with pytest.raises(InputError, match="limit"):
        archives.unpack_annotations(Path(name), out)
    Path(name).write_bytes(Path(name).read_bytes()[:40])
    with pytest.raises(InputError, match=f"{name}: cannot be unpacked"):
        archives.unpack_annotations(Path(name), out)


def test_score_downloads_the_labels_that_a_card_knows(cli):
    truth = write_csv(Path("served/truth.csv"), a=[(1, 2)])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="served")) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url, digest = f"http://127.0.0.1:{server.server_port}/truth.csv", hashlib.sha256(truth.read_bytes())
        put(
            "manifests/cards/known.toml",
            'title = "T"\ncredit = "C"\nterms = "T"\nwhere = "W"\nformat = "csv"\n'
            f'downloads = [{{ url = "{url}", sha256 = "{digest.hexdigest()}" }}]',
        )
        assert json.loads(cli("score", "--gt", "known", truth, "--json").stdout)["total"]["all"]["tp"] == 1


def test_with_nothing_scored_the_report_quotes_and_never_replaces_a_measured_one(cli):
    assert "sbdkit score --gt DATASET" in cli("report").stdout
    markdown = Path("reports/report.md").read_text()
    assert "| DeepSBD | overlap | 0.776 | 0.971 |" in markdown and "none was measured" in markdown
    assert all("caption{Quoted" in table.read_text() for table in Path("reports/report_tables").iterdir())
    assert not list(Path("reports").glob("*.csv"))
    put("reports/leaderboard.csv", "measured")
    assert "holds a report of some" in cli("report", status=2).stderr


def test_one_command_compares_all_detectors_on_two_sets_by_genre_and_speed(cli, monkeypatch):
    monkeypatch.setattr(registry, "all_detectors", lambda: ["histogram", "scdet"])
    for name in ("one", "two"):
        write_edited_dataset(Path(name), 50, a=[(25, 26)])
    put("one/videos.csv", "video,file,Genre\na,a.mp4,news\n")
    sets = ["--gt", "one", "--gt", "two", "--protocol", "transnet"]
    assert "they have genre, video" in cli("report", *sets, "-d", "all", "--by", "mood", status=2).stderr
    assert not Path("runs").exists()

    printed = cli("report", *sets, "-d", "all", "--by", "genre", "--no-pictures").stdout
    assert printed.count("Errors by genre") == 1 and "on 50 frames from 1 video (48×32)" in printed
    assert re.search(r"Sets side by side.*\n.*one .*two .*\nRun( +F +Errors +FP/h +Frames/s){2}", printed)
    assert Path("reports/report_figures/two-transnet-speed.pdf").is_file()
    with Path("reports/per_group.csv").open() as file:
        assert {(row["run"], row["value"]) for row in csv.DictReader(file)} == {
            ("histogram", "news"),
            ("scdet", "news"),
        }
    assert all(each.speed.frames_per_second > 0 for each in stored_scores())

    speed.write_speeds(Path("runs/one"), {"another identity": speed.Speed(1, "")})
    assert [each.speed for each in stored_scores(datasets=["one"])] == [None, None]


def test_groups_add_up_and_rates_count_what_was_reported():
    truth = write_csv(Path("set/transitions.csv"), a=[(9, 10), (40, 50)], b=[(9, 10)], c=[(9, 10)]).parent
    put("set/videos.csv", "video,frames,fps,genre\na,45000,25,News\nb,30000,25,news \nc,15000,25,\n")
    result = score(truth, run_of(a=[(9, 10), (20, 21), (41, 49), (70, 80), (90, 95)], b=[(9, 10)], c=[]))
    assert {value: counts["all"] for value, counts in result.by("Genre").items()} == {
        "News": (3, 3, 0),
        "(none)": (0, 0, 1),
    }
    assert result.false_alarms_per_hour == 3
    assert result.measures.precision_by_kind == {"sharp": (2, 3), "gradual": (1, 3)}
    assert score(labels(a=[(9, 10)]), run_of(a=[(1, 2)])).false_alarms_per_hour is None


def test_a_drawn_curve_of_frame_scores_never_turns_back():
    scores = np.zeros(60, np.float32)
    scores[10:41], scores[[10, 40]] = 0.2, (0.9, 0.6)
    np.savez("run.npz", a=scores)
    curve = score(labels(a=[(10, 11), (40, 41)]), "run.npz").curves["all"]
    assert (np.diff(curve.recall) < 0).any()
    drawn = curve.without_loops()
    assert (np.diff(drawn.recall) >= 0).all() and drawn.best == curve.best

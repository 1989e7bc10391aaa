import base64
import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from sbdkit import Detection, load_dataset, score
from sbdkit.core.progress import no_progress
from sbdkit.reporting import errors, write_report
from sbdkit.reporting.boards import boards_of
from tests.support.annotations import put
from tests.support.edited import write_edited_dataset, write_edited_video
from tests.support.labels import labels, run_of, write_csv

CHECKOUT = Path(__file__).resolve().parents[2]
PICTURE = "data:image/jpeg"
AWKWARD = "=<img src=x onerror=alert(1)> $a_{$ & é"


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    reference = load_dataset(
        write_edited_dataset(tmp_path_factory.mktemp("clips"), a=[(29, 30), (50, 70)], b=[(19, 20)])
    )
    sure = run_of("sure", 0.5, a=[(29, 30, 0.9), (52, 68, 0.4), (80, 81, 0.6)], b=[(19, 20, 0.8)])
    awkward = run_of(AWKWARD + "</script>", a=[(5, 6)], b=[(40, 41)])
    return [
        score(reference, run, protocol) for run in (sure, awkward) for protocol in ("overlap", "transnet")
    ]


@pytest.fixture(scope="module")
def report(scores, tmp_path_factory):
    return write_report(scores, tmp_path_factory.mktemp("report"), note="A <b>note</b>.")


@pytest.fixture
def page(browser, report):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url == report.page.as_uri() or problems.append(request.url))
    page.goto(report.page.as_uri())
    yield page
    page.close()
    assert not problems


def test_every_form_is_written(report):
    folder = report.page.parent
    assert sorted(report.files) == sorted(path for path in folder.rglob("*") if path.is_file())
    assert {path.suffix for path in report.files} == {".html", ".md", ".tex", ".csv", ".png", ".svg", ".pdf"}
    markdown, latex = ((folder / name).read_text() for name in ("report.md", "report.tex"))
    assert "| sure | 0.5 | 2 | 1 | 1 | **0.667** | **0.667** | **0.667** |" in markdown
    tables = [folder / f"{name}.tex" for name in re.findall(r"\\input\{(.*)\}", latex)]
    assert sorted(tables) == sorted((folder / "report_tables").iterdir())
    assert r"sure & 0.5 & 2 & 1 & 1 & \textbf{0.667} &" in tables[1].read_text()
    assert all(rf"\label{{tab:{table.stem}}}" in table.read_text() for table in tables)
    assert not re.search(r"(?<!\\)<img", markdown) and r"\$a\_\{\$ \&" in latex
    for text in (markdown, latex):
        figures = re.findall(r"report_figures/[\w-]+\.p(?:ng|df)", text)
        assert len(figures) == 6 and all((folder / name).is_file() for name in figures)
    assert all(b"/MediaBox [ 0 0 234 " in (folder / name).read_bytes() for name in figures)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_the_tables_compile_in_two_columns_and_fit(report):
    shutil.copytree(report.page.parent, "paper")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "report.tex"]
    log = subprocess.run(command, cwd="paper", capture_output=True, check=True).stdout
    assert b"Overfull \\hbox" not in log and b"too large" not in log


def test_the_spreadsheets_hold_the_figures_and_no_formula(report):
    def rows(name):
        with (report.page.parent / name).open(newline="") as file:
            return [row for row in csv.DictReader(file) if row["protocol"].startswith("transnet")]

    sure, awkward = rows("leaderboard.csv")
    assert float(sure["f1"]) == 2 / 3 and awkward["run"].startswith("'=")
    assert [(row["video"], row["tp"]) for row in rows("per_video.csv")[:2]] == [("a", "1"), ("b", "1")]
    points = [(row["threshold"], row["tp"], row["fp"]) for row in rows("curves.csv")]
    assert points == [("0.9", "1", "0"), ("0.8", "2", "0"), ("0.6", "2", "1"), ("0.4", "3", "1")]


def test_the_page_shows_one_protocol_at_a_time(page):
    assert page.locator(".notice").inner_text() == "A <b>note</b>."
    assert page.locator(".leaderboard:visible tbody th").all_inner_texts() == ["sure", AWKWARD + "</script>"]
    assert page.locator(".board:visible h3").first.inner_text() == "Protocol overlap"
    page.locator(".tabs").get_by_role("button", name="transnet (tolerance 2)").click()
    assert page.locator(".board:visible h3").first.inner_text() == "Protocol transnet (tolerance 2)"
    assert (
        page.evaluate(
            "Promise.all([...document.images].map(image => image.decode())).then(all => all.length)"
        )
        == 6
    )
    assert page.locator(".film-strip canvas[data-painted]").count() == 4 * 8


def test_the_gallery_filters(page):
    board = page.locator(".board:visible")
    captions = board.locator(".error > figcaption")
    assert captions.all_inner_texts() == [
        "Miss · gradual · a · frames 50 to 70 · best candidate nearby 0.4",
        "False alarm · sharp · a · frames 80 to 81 · score 0.6",
    ]
    board.locator("[name=run]").select_option(index=1)
    assert captions.count() == 5
    board.locator("[name=type]").select_option("miss")
    board.locator("[name=kind]").select_option("sharp")
    assert captions.count() == 2
    assert board.locator(".timeline").count() == 2
    board.locator(".timeline").nth(1).click()
    assert captions.all_inner_texts() == ["Miss · sharp · b · frames 19 to 20"]


def test_the_page_opens_with_the_verdict_sorts_and_explains_its_terms(page):
    assert re.search(
        r"sure is best, with F 0.667.* not significant", page.locator("header p").first.inner_text()
    )
    board = page.locator(".leaderboard:visible")
    for first in (AWKWARD + "</script>", "sure"):
        board.get_by_role("button", name="Errors").click()
        assert board.locator("tbody th").first.inner_text() == first
    assert "TP, FP, FN" in page.locator("#terms dt").all_inner_texts()


def test_on_paper_every_table_shows_and_fits(page):
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("table:visible").count() == page.locator("table").count() > 20
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_the_worst_video_is_the_chosen_runs_and_a_second_hit_says_so(browser):
    clips = write_edited_dataset(Path("clips"), a=[(29, 30)], b=[(20, 40)])
    runs = [run_of("twice", a=[(29, 30)], b=[(22, 23), (30, 31)]), run_of("lost", a=[(5, 6)], b=[(20, 40)])]
    with browser.new_page() as page:
        page.goto(write_report([score(clips, run, "transnet") for run in runs]).page.absolute().as_uri())
        for run, worst, is_repeat in [("twice", "b", True), ("lost", "a", False)]:
            page.locator("[name=run]").select_option(label=run)
            assert page.locator(".timeline b").first.text_content().startswith(worst)
            assert ("a second detection" in page.locator(".error.false-alarm").inner_text()) == is_repeat


def test_strips_outlast_a_videos_end_and_its_move():
    clips = write_edited_dataset(Path("clips"), a=[(88, 89)], b=[(19, 20)])
    (clips / "videos.csv").write_text("video,file\na,a.mp4\nb,b.mp4\n")
    (clips / "b.mp4").rename("b.mp4")
    with pytest.warns(match="no longer where they were.*: b"):
        data = errors.review_data(boards_of([score(clips, run_of(a=[], b=[]))]), no_progress)
    at_the_end, moved = data["boards"][0]["errors"]
    assert at_the_end["strip"] == 0 and at_the_end["frames"] == [85, 86, 87, 88, 89, 89, 89, 89]
    assert moved["strip"] is None and data["boards"][0]["timelines"][1]["is_gone"]
    found = [Detection("a"), Detection("b", path=Path("b.mp4"))]
    assert len(errors.review_data(boards_of([score(clips, found)]), no_progress)["strips"]) == 2


def test_a_strip_changes_picture_where_the_missed_cut_is(report):
    data = json.loads(re.search(r'id="review-data">(.*?)</script>', report.page.read_text())[1])
    (error,) = (error for error in data["boards"][0]["errors"] if error["span"] == [29, 30])
    jpeg = base64.b64decode(data["strips"][error["strip"]].partition(",")[2])
    tiles = np.split(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int), 8, axis=1)
    changes = np.abs(np.diff(tiles, axis=0)).mean(axis=(1, 2, 3))
    assert [error["frames"][at] for at in np.flatnonzero(changes > 20)] == [29]


def test_past_the_limit_runs_share_the_pictures_and_no_error_is_lost(scores, monkeypatch):
    monkeypatch.setattr(errors, "MAX_STRIPS", 2)
    (review,) = errors.review_data(boards_of(scores)[:1], no_progress)["boards"]
    assert len(review["errors"]) == 7
    assert {error["run"] for error in review["errors"] if error["strip"] is not None} == {0, 1}


def test_an_unreadable_video_costs_only_its_pictures():
    clips = write_edited_dataset(Path("clips"), a=[(29, 30)], b=[(19, 20)])
    (clips / "b.mp4").write_bytes(b"not a video")
    with pytest.warns(match="b.mp4.*without pictures"):
        data = errors.review_data(boards_of([score(clips, run_of(a=[], b=[]))]), no_progress)
    assert [error["strip"] for error in data["boards"][0]["errors"]] == [0, None]


def test_a_report_without_pictures_replaces_one_with_them(report, scores):
    shutil.copytree(report.page.parent, "out")
    assert PICTURE in report.page.read_text()
    again = write_report(scores[-1:], "out", pictures=False)
    assert PICTURE not in again.page.read_text() and '"boards": []' in again.page.read_text()
    assert sorted(again.files) == sorted(path for path in Path("out").rglob("*") if path.is_file())


def test_a_dataset_without_transitions_can_be_reported():
    report = write_report([score(labels(a=[], b=[]), run_of(a=[], b=[]), "transnet")])
    assert "| run | 0 | 0 | 0 | - | - | - |" in report.page.with_suffix(".md").read_text()


def test_a_users_own_file_is_not_overwritten(cli):
    truth = write_csv(Path("truth.csv"), a=[(1, 2)])
    cli("score", "--gt", truth, truth)
    Path("report.tex").write_text("my thesis")
    assert "report.tex: exists, and is edited" in cli("report", "-o", ".", status=2).stderr
    assert Path("report.tex").read_text() == "my thesis" and not Path("report.html").exists()
    figure = put("reports/report_figures/overview.pdf", "my figure")
    cli("report")
    table = put("reports/report_tables/mine.tex", next(Path("reports/report_tables").iterdir()).read_text())
    plot = put("reports/report_figures/my-speed.pdf", "my plot")
    cli("report")
    assert table.exists() and plot.exists()
    edited = Path("reports/report.tex")
    edited.write_text(edited.read_text() + "my discussion")
    assert "report.tex: exists, and is edited" in cli("report", status=2).stderr
    assert edited.read_text().endswith("my discussion")
    assert json.loads(cli("report", "--overwrite", "--json").stdout)["total"]["all"]["tp"] == 1
    assert "my discussion" not in edited.read_text() and figure.read_text() == "my figure"
    assert "only on: truth" in cli("report", "--dataset", "other", status=2).stderr


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_git_keeps_no_picture_of_video_and_no_repeated_figures():
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=CHECKOUT, capture_output=True, text=True).stdout

    kept = ["report.md", "leaderboard.csv", "report_figures/a.png"]
    repeats = ["report.html", "report.tex", "curves.csv", "per_video.csv", "report_figures/a.svg"]
    repeats += ["per_group.csv", "report_figures/a.pdf", "report_tables/a.tex"]
    paths = [f"reports/new/{name}" for name in (*repeats, *kept)]
    assert git("check-ignore", *paths).split() == paths[: len(repeats)]
    assert git("check-ignore", "reports/report.html")
    assert not git("ls-files", "reports/*.html")


@pytest.mark.parametrize("source", ["stored run", "videos"])
def test_trecvid2007_needs_no_further_argument(cli, shared, source):
    """The video is a stand-in made from the reference, so its score says nothing about TRECVID."""
    annotations = shared / "annotations/trecvid2007"
    (video,) = load_dataset(annotations).videos
    spans = [(row.pre_frame, row.post_frame) for row in video.transitions]
    if source == "videos":
        write_edited_video(Path("videos/BG_11362.mp4"), spans, video.frames)
        cli("ingest", "trecvid2007", annotations, "--videos", "videos")
    else:
        cli("ingest", "trecvid2007", annotations)
        assert "--gt trecvid2007 --data FOLDER" in cli("score", "--gt", "trecvid2007", status=1).stderr
        cli("score", "--gt", "trecvid2007", write_csv(Path("mine.csv"), BG_11362=spans))

    for printed in (cli("score", "--gt", "trecvid2007").stdout, cli("report").stdout):
        assert "1 of 17 videos" in printed
        assert re.search(r"^BG_11362 +4 .* 104 +10[0-4] ", printed, re.MULTILINE)
    markdown = Path("reports/report.md").read_text()
    assert "Quoted per video" in markdown and "| System | Protocol |" not in markdown
    assert ('"timelines"' in Path("reports/report.html").read_text()) == (source == "videos")

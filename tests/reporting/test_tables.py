import pytest

from sbdkit import score
from sbdkit.datasets.cards import load_card
from sbdkit.reporting import quoted
from sbdkit.reporting.boards import boards_of, per_video_table
from sbdkit.reporting.errors import strip_frames
from sbdkit.reporting.table import Table, latex_text, markdown_table, markdown_text, plain_table
from tests.support.labels import labels, row, run_of

CUT = (10, 11)


def test_the_per_video_table_has_the_papers_layout():
    result = score(labels(a=[CUT, (30, 40)], b=[CUT]), run_of(a=[CUT, (30, 40), (70, 71)], b=[]))
    _, groups, headings, *rows = (line.split() for line in plain_table(per_video_table(result)).splitlines())
    assert [word for word in groups if word.isalpha()] == ["Gradual", "Sharp"]
    assert " ".join(headings) == "Video #T TP FP FN P R F #T TP FP FN P R F"
    assert [" ".join(cells) for cells in rows] == [
        "a 1 1 0 0 1.000 1.000 1.000 1 1 1 0 0.500 1.000 0.667",
        "b 0 0 0 0 - - - 1 0 0 1 - 0.000 0.000",
        "Total 1 1 0 0 1.000 1.000 1.000 2 1 1 1 0.500 0.500 0.500",
        "Mean 1.000 1.000 1.000 0.500 0.500 0.333",
    ]


def test_only_comparable_scores_share_a_board():
    reference = labels(a=[CUT], b=[CUT])
    good, bad = run_of("good", a=[CUT], b=[CUT]), run_of("bad", a=[CUT], b=[])
    scores = [
        score(reference, bad, videos=["a"]),
        score(reference, bad, "transnet"),
        score(reference, bad),
        score(reference, good),
    ]
    assert [
        (board.title, [cells[0] for cells in board.leaderboard().rows]) for board in boards_of(scores)
    ] == [
        ("labels, 2 videos, protocol overlap", ["good", "bad"]),
        ("labels, 2 videos, protocol transnet (tolerance 2)", ["bad"]),
        ("labels, 1 of 2 videos, protocol overlap", ["bad"]),
    ]


@pytest.mark.parametrize(
    ("text", "markdown", "latex"),
    [
        ("BG_11362", "BG_11362", r"BG\_11362"),
        ("_a_|*b*", r"\_a\_\|\*b\*", r"\_a\_\textbar{}{*}b{*}"),
        ("<b>[x](y)", r"\<b\>\[x\](y)", r"\textless{}b\textgreater{}{[}x](y)"),
        (r"\input{x} 5%", r"\\input{x} 5%", r"\textbackslash{}input\{x\} 5\%"),
        ("two\nlines", "two lines", "two lines"),
    ],
)
def test_names_stay_text(text, markdown, latex):
    assert (markdown_text(text), latex_text(text)) == (markdown, latex)


def test_markdown_folds_upper_headings_in():
    table = Table("", ["Run", ("Sharp", "P"), ("Sharp", "R")], [["a", 0.5, None], ["Total", 1, 2]], totals=1)
    assert markdown_table(table).splitlines() == [
        "| Run | Sharp: P | R |",
        "| :-- | --: | --: |",
        "| a | 0.500 | - |",
        "| **Total** | 1 | 2 |",
    ]


def test_published_totals_stand_only_beside_the_whole_dataset():
    videos = {video.id: [CUT] for video in load_card("trecvid2007").parts[0].videos}
    reference, run = labels("trecvid2007", **videos), run_of(**videos)
    whole, part = score(reference, run).reference, score(reference, run, videos=["BG_11362"]).reference
    assert quoted.quoted_totals(whole).texts[0][:4] == ["DeepSBD", "overlap", "0.776", "0.971"]
    assert quoted.quoted_totals(part) is None
    assert {cells[0] for table in quoted.quoted_per_video(part) for cells in table.rows} == {"BG_11362"}


def test_totals_published_for_one_part_say_which():
    first, second = ([video.id for video in part.videos] for part in load_card("trecvid2001").parts)
    videos = {video: [CUT] for video in first + second}
    reference = score(labels("trecvid2001", **videos), run_of(**videos), videos=first).reference
    assert reference.is_partial
    assert quoted.quoted_totals(reference).note.startswith("These are totals for the part “2001a”.")


@pytest.mark.parametrize(
    ("span", "frames"),
    [
        ((10, 11), (7, 8, 9, 10, 11, 12, 13, 14)),
        ((10, 15), (9, 10, 11, 12, 13, 14, 15, 16)),
        ((10, 60), (9, 10, 20, 30, 40, 50, 60, 61)),
        ((0, 1), (0, 0, 0, 0, 1, 2, 3, 4)),
        ((98, 99), (95, 96, 97, 98, 99, 99, 99, 99)),
    ],
)
def test_a_strip_shows_both_ends(span, frames):
    assert strip_frames(row(*span), 100) == frames

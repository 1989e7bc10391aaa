import pytest

from sbdkit import score
from sbdkit.datasets.cards import load_card
from sbdkit.reporting import quoted
from sbdkit.reporting.boards import boards_of, per_video_table
from sbdkit.reporting.errors import strip_frames
from sbdkit.reporting.latex import latex_table, latex_text
from sbdkit.reporting.table import Table, markdown_table, markdown_text, plain_table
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


def test_the_best_values_are_marked_with_their_ties_but_not_where_all_tie():
    rows = [["a", 0.9001, 3, 1], ["b", 0.9002, 2, 1], ["c", 0.5, None, 1], ["Total", 0.99, 0, 0]]
    table = Table("", ["Run", "F", "Errors", "R"], rows, totals=1).with_best(["F", "R"], ["Errors"])
    assert table.best == {(0, 1), (1, 1), (1, 2)}


def test_a_long_table_becomes_floats_that_fit_a_page_and_a_wide_one_spans_both_columns():
    text = latex_table(Table("", ["Video", "F"], [[f"v{at}", at] for at in range(90)]), "tab:a", "A")
    assert text.count(r"\begin{table}") == 2 and text.count(r"\label") == 1 and text.count("\nv") == 90
    assert r"\begin{table*}" in latex_table(Table("", ["Video"], [["v" * 70]]), "tab:a", "A")


@pytest.mark.parametrize(
    ("videos", "ending"),
    [
        (1, "too few to tell whether the gap is significant."),
        (3, "not significant (p = 0.2"),
        (20, "is significant"),
    ],
)
def test_the_verdict_follows_the_paired_test(videos, ending):
    right, wrong = ({f"v{at}": spans for at in range(videos)} for spans in ([CUT], [CUT, (50, 51)]))
    (board,) = boards_of(score(labels(**right), run) for run in (run_of("b", **wrong), run_of("a", **right)))
    assert "a is best, with F 1.000, 0.333 ahead of b." in board.verdict() and ending in board.verdict()


def test_the_verdict_names_every_run_that_ties():
    truth = labels(a=[(1, 2)])
    scores = [score(truth, run_of(name, a=[(1, 2)])) for name in "xyz"]
    assert "x, y and z share the best F" in boards_of(scores)[0].verdict()

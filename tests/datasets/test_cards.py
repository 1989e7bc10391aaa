import pytest

from sbdkit import Dataset, InputError, Video
from sbdkit.datasets.cards import all_cards, card_for, load_card
from sbdkit.datasets.formats import FORMATS
from tests.support.annotations import put

CARDS = all_cards()


def videos(*ids, split=None):
    return [Video(name, split=split) for name in ids]


def test_the_well_known_datasets_have_cards():
    years = {f"trecvid{year}" for year in range(2001, 2008)}
    assert years | {"rai", "bbc", "clipshots", "autoshot", "ucf101"} <= CARDS.keys()
    assert all(card.format in FORMATS for card in CARDS.values())
    assert load_card("BBC_planet_earth").name == "bbc"
    assert load_card("mine") is None


@pytest.mark.parametrize("name", [name for name, card in CARDS.items() if card.scores])
def test_quoted_tables_add_up(name):
    parts = {part.name: part for part in CARDS[name].parts}
    for score in CARDS[name].scores:
        assert not parts or score.part in parts
        for kind, total in score.total.items():
            assert 0 < total.f1 < 1
            if score.videos:
                rows = [row[kind] for row in score.videos.values()]
                assert total[:3] == tuple(sum(row[column] for row in rows) for column in range(3))
                assert total.f1 == pytest.approx(
                    2 * total.tp / (2 * total.tp + total.fp + total.fn), abs=6e-4
                )
                assert total.tp + total.fn == getattr(parts[score.part], kind.replace("all", "transitions"))


def test_every_per_video_row_is_in_the_paper(shared):
    paper = (shared / "paper.txt").read_text()
    rows = [
        figures
        for card in CARDS.values()
        for score in card.scores
        for row in score.videos.values()
        for figures in row.values()
        if figures.tp is not None
    ]
    assert len(rows) == 298
    for figures in rows:
        assert "\t".join("-" if cell is None else f"{cell:g}" for cell in figures) in paper


@pytest.mark.parametrize(
    ("name", "found", "coverage", "systems"),
    [
        ("trecvid2007", videos("bg_11362"), "1 of 17 videos", set()),
        ("trecvid2004", videos("19981004_ABCa"), "1 of 12 videos", set()),
        ("trecvid2005", videos("x"), "0 of an unknown number of videos, and 1 not on the card", set()),
        (
            "trecvid2001",
            videos("bor03", "bor08", "bor10", "bor12", "bor17"),
            "5 of 5 videos (2001b)",
            {"DeepSBD"},
        ),
        ("trecvid2001", videos("bor03", "nad33"), "1 of 5 videos (2001b), and 1 not on the card", set()),
        ("autoshot", videos(*map(str, range(200))), "200 of 200 videos", {"AutoShot", "TransNetV2"}),
        ("autoshot", videos(*map(str, range(199))), "199 of 200 videos", set()),
        ("clipshots", videos(*map(str, range(500)), split="train"), "500 of 3,657 videos (train)", set()),
    ],
)
def test_totals_are_quoted_only_beside_a_whole_part(name, found, coverage, systems):
    assert str(CARDS[name].coverage(found)) == coverage
    assert {score.system for score in CARDS[name].scores_beside(found) if score.headline} == systems


def test_a_dataset_under_another_name_is_known_by_its_videos():
    assert card_for(Dataset("mine", tuple(videos("BG_2408")))).name == "trecvid2007"
    assert card_for(Dataset("mine", tuple(videos("BG_2408", "holiday")))) is None


def test_a_faulty_card_is_named():
    put("manifests/cards/mine.toml", 'title = "Mine"')
    with pytest.raises(InputError, match=r"mine\.toml: not a valid card"):
        load_card("mine")

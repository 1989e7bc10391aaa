from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sbdkit
from sbdkit.core.shots import ShotRules
from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.measuring import FrameMeter
from sbdkit.detectors.scanning import TIMES_ONLY, Options, scan_video
from sbdkit.synth.scenes import PHOTOGRAPHS, film, photograph
from sbdkit.video import Size, write_video
from tests.support.cards import title_card

SIZE = Size(192, 128)


@pytest.fixture(scope="module")
def take():
    return np.array(list(film(photograph(next(iter(PHOTOGRAPHS))), np.random.default_rng(0), SIZE, 60)))


def measured(frames, **options):
    """As one shot."""
    return scan_video(np.asarray(frames, np.uint8), TIMES_ONLY, Options(**options))


def kinds(frames):
    (found,) = measured(frames).measures
    return {name for name in ("blank", "still", "graphic") if getattr(found, name)}


def test_levels_and_motion_have_their_stated_units():
    frames = np.full((20, 32, 48, 3), 51)
    frames[:, :, 24:] = 153
    frames[1::2] += 10
    (found,) = measured(frames, gapless=True).measures
    assert found[:3] == pytest.approx((0.4 + 5 / 255, 0.2, 10 / 255), abs=0.001)


def test_kinds_of_shot(take):
    noise = np.random.default_rng(0).integers(-3, 4, take.shape)
    assert kinds(take) == kinds(take // 6) == set()
    assert kinds(noise + 20) == kinds(take * 0 + [0, 0, 200]) == {"blank", "still"}
    assert kinds((take[0] + noise).clip(0, 255)) == {"still"}
    assert kinds([title_card(SIZE, "THE END")] * 20) == {"still", "graphic"}
    assert kinds([title_card(SIZE, "THE END") // [1, 9, 9] + [0, 70, 70]] * 20) == {"still", "graphic"}
    slide = title_card(SIZE, "Sorting a list", "Compare two at a time", "Swap when needed", paper=255, ink=0)
    assert kinds([slide] * 20) == {"still", "graphic"}


@pytest.mark.parametrize(
    ("colour", "x", "y"), [(0, 0, 15), (0, 25, 0), (16, 30, 21), (255, 0, 18), (0, 0, 0)]
)
def test_picture_inside_borders(take, colour, x, y):
    frames = np.full_like(take, colour)
    frames[:, y : 128 - y, x : 192 - x] = take[:, y : 128 - y, x : 192 - x] // 2 + 50
    assert measured(frames).measures[0].picture == pytest.approx((x, y, 192 - 2 * x, 128 - 2 * y), abs=2)


def test_a_flat_sky_is_no_border_and_a_crop_is_one(take):
    frames = take // 2
    frames[:, :30] = 200
    assert measured(frames).measures[0].picture == (0, 0, *SIZE)
    assert measured(take, crop=(10, 20, 100, 80)).measures[0].picture == (10, 20, 100, 80)


@pytest.mark.parametrize(("colour", "blank", "length"), [(0, 0, 12), (255, 0, 20), (0, 6, 10), (0, 0, 4)])
def test_fades_at_the_ends_are_in_no_clean_shot(take, colour, blank, length):
    opening = ((np.arange(60) - blank) / length).clip(0, 1)
    shares = np.minimum(opening, opening[::-1])[:, None, None, None]
    found = measured(take * shares + colour * (1 - shares))
    assert found.shots[0][:2] == pytest.approx((blank + length, 59 - blank - length), abs=1)
    assert replace(found, rules=ShotRules(gapless=True)).shots[0][:2] == (0, 59)


def test_a_cut_from_black_is_no_fade(take):
    assert measured(take).shots[0][:2] == (0, 59)
    assert measured([*take[:5] * 0, *take, *take[:5] * 0]).shots[0][:2] == (0, 69)


@given(st.lists(st.integers(0, 900), max_size=8))
def test_batching_changes_no_measure(take, places):
    frames = np.tile(take[:, ::4, ::4], (15, 1, 1, 1))

    def result(batches):
        meter = FrameMeter()
        for batch in filter(len, batches):
            meter.add(batch)
        return meter.result(0, SIZE, None)

    assert np.array_equal(result(np.split(frames, sorted(places))), result([frames]))


@pytest.mark.parametrize("name", ["run.json", "run.parquet"])
def test_a_stored_run_has_the_measures_of_any_shots(cli, take, name):
    write_video(path := Path("a.mp4"), [*take, *take * 0])
    cli("detect", path, "-d", "histogram", "--start", "5f", "-o", name)
    direct = sbdkit.detect(path, "histogram", start="5f", max_length=1)
    path.unlink()
    assert sbdkit.load_detections(name, max_length=1)[0].measures == direct.measures
    cli("detect", name, "--max-length", 1, "-o", "shots.csv")
    shots = pd.read_csv("shots.csv")
    assert shots.blank.tolist() == [False] * 3 + [True] * 3
    assert shots.motion.tolist() == [each.motion for each in direct.measures]


def test_a_transition_within_an_outer_fade_adds_no_gapless_shot(take):
    opening = ((np.arange(60) - 6) / 10).clip(0, 1)
    rows = [(Kind.FADE, 6, 16), (Kind.SHARP, 29, 30), (Kind.FADE, 43, 53)]
    found = measured(take * np.minimum(opening, opening[::-1])[:, None, None, None])
    found = replace(found, rows=tuple(Transition(*row) for row in rows))
    assert [shot[:2] for shot in found.shots] == [(16, 29), (30, 43)]
    assert [shot[:2] for shot in replace(found, rules=ShotRules(gapless=True)).shots] == [(0, 29), (30, 59)]


def test_a_film_on_an_upright_phone_is_no_graphic():
    rng, size = np.random.default_rng(0), Size(192, 108)
    films = (np.array(list(film(photograph(name), rng, size, 14))) for name in PHOTOGRAPHS)
    found = [measured(np.pad(each, ((0, 0), (116, 116), (0, 0), (0, 0)))).measures[0] for each in films]
    assert all(not each.graphic and each.picture == pytest.approx((0, 116, *size), abs=4) for each in found)

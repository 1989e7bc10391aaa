import csv
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from sbdkit.core.errors import InputError
from sbdkit.synth.mattes import MATTES
from sbdkit.synth.mattes.folder import load_mattes, write_mattes
from sbdkit.video.frames import Size

PUBLISHED = Path(__file__).resolve().parents[2] / "alpha_mattes"
BY_CODE = {matte.smpte_code: matte for matte in MATTES}


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(int)


def test_the_set_is_the_133_smpte_patterns_and_63_others():
    assert len({matte.name for matte in MATTES}) == len(MATTES) == 196
    smpte = [matte for matte in MATTES if matte.smpte_code]
    assert len({matte.smpte_code for matte in smpte}) == 133
    assert Counter(matte.smpte_code // 100 for matte in smpte) == {0: 34, 1: 26, 2: 39, 3: 34}
    assert len({matte.family for matte in smpte}) == 34
    assert not {matte.family for matte in smpte} & {m.family for m in MATTES if not m.smpte_code}


@pytest.mark.parametrize("size", [Size(48, 32), Size(37, 65)])
def test_arrival_times_span_the_whole_wipe_at_any_size(size):
    for matte in MATTES:
        times = matte.draw(size)
        assert (times.shape, times.dtype) == ((size.height, size.width), np.float32)
        assert (times.min(), times.max()) == (0, 1), matte.name


@pytest.mark.parametrize("size", [Size(40, 40), Size(48, 27)])
def test_mattes_differ_pairwise(size):
    times = np.stack([matte.draw(size).ravel() for matte in MATTES])
    for index, matte in enumerate(MATTES[:-1]):
        distances = abs(times[index + 1 :] - times[index]).mean(axis=1)
        assert distances.min() > 0.012, (matte.name, MATTES[index + 1 + distances.argmin()].name)


@pytest.mark.parametrize(
    ("code", "early", "late"),
    [
        (1, (0, 4), (8, 4)),
        (2, (4, 0), (4, 8)),
        (4, (8, 0), (0, 8)),
        (26, (0, 4), (8, 4)),
        (45, (0, 8), (0, 0)),
        (62, (8, 4), (0, 0)),
        (103, (4, 1), (4, 7)),
        (119, (4, 4), (0, 0)),
        (201, (5, 0), (3, 0)),
        (202, (8, 5), (8, 3)),
        (242, (8, 8), (0, 0)),
        (301, (8, 0), (0, 1)),
        (310, (8, 0), (0, 8)),
        (314, (0, 8), (8, 0)),
    ],
)
def test_smpte_patterns_move_as_their_names_say(code, early, late):
    times = BY_CODE[code].draw(Size(9, 9)).T
    assert times[early] < times[late]


def test_the_published_folder_is_in_step_with_the_code(tmp_path):
    write_mattes(tmp_path)
    assert sorted(p.name for p in PUBLISHED.iterdir()) == sorted(p.name for p in tmp_path.iterdir())
    assert (PUBLISHED / "catalogue.csv").read_text() == (tmp_path / "catalogue.csv").read_text()
    for row in csv.DictReader((PUBLISHED / "catalogue.csv").read_text().splitlines()):
        # A pixel on a seam may round to either side on another processor.
        changed = abs(grey(PUBLISHED / row["file"]) - grey(tmp_path / row["file"])) > 1
        assert changed.mean() < 0.01, row["name"]
    # Captions depend on OpenCV's font.
    assert (abs(grey(PUBLISHED / "sheet.png") - grey(tmp_path / "sheet.png")) > 1).mean() < 0.06


def test_a_folder_of_luma_wipes_loads_at_any_depth_and_size(tmp_path):
    ramp = np.tile(np.linspace(0, 1, 64), (36, 1))
    (tmp_path / "bars").mkdir()
    cv2.imwrite(str(tmp_path / "bars" / "deep.pgm"), (ramp * 65535).astype(np.uint16))
    cv2.imwrite(str(tmp_path / "Dim.PNG"), np.dstack([40 + ramp * 100] * 3).astype(np.uint8))
    (tmp_path / "._Dim.PNG").write_bytes(b"left by macOS")
    (tmp_path / "notes.txt").write_text("no image")
    mattes = load_mattes(tmp_path)
    assert [(matte.name, matte.family) for matte in mattes] == [("Dim.PNG", "Dim"), ("bars/deep.pgm", "bars")]
    for matte in mattes:
        for size in (Size(32, 20), Size(200, 100)):
            assert matte.draw(size) == pytest.approx(BY_CODE[1].draw(size), abs=0.03)


def test_the_published_folder_loads_as_luma_wipes():
    assert len(load_mattes(PUBLISHED)) == 196


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no luma wipes"),
        (b"", "not a readable image"),
        (b"text", "not a readable image"),
        (b"P5 2 1 255 AA", "one flat grey"),
    ],
)
def test_a_bad_folder_of_luma_wipes_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "wipe.pgm").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_mattes(tmp_path)

from pathlib import Path

import pytest
from PIL import Image

from sbdkit import ShotStatistics, shot_statistics, write_outputs
from sbdkit.core.shots import ShotRules
from sbdkit.writers.plot import cutting_rate
from tests.support.detections import detection_of

FILMS = [
    detection_of([(9, 10, 0.1), (24, 25), (44, 55, "fade")], rules=ShotRules(max_length=1)),
    detection_of([], 50, video="$b^$"),
]


def test_statistics_of_films_and_of_them_all():
    first, _ = films = shot_statistics(FILMS)
    assert (first.lengths.tolist(), first.kinds) == ([1, 1, 4], {"sharp": 1, "fade": 1})
    whole = ShotStatistics.pooled(films)
    assert (whole.shots, whole.mean, whole.median, whole.per_minute) == (4, 2, 1.5, 15)
    write_outputs(FILMS, "stats.txt", "stats.csv")
    assert [" ".join(line.split()) for line in Path("stats.txt").read_text().splitlines()] == [
        "Video Shots Duration Mean Median Shortest Longest Per minute sharp fade",
        "a 3 00:00:06.000 2.00 1.00 1.00 4.00 20.00 1 1",
        "$b^$ 1 00:00:02.000 2.00 2.00 2.00 2.00 0.00 0 0",
        "all 2 videos 4 00:00:08.000 2.00 1.50 1.00 4.00 15.00 1 1",
    ]
    assert Path("stats.csv").read_text().splitlines()[1] == "a,3,6.0,2.0,1.0,1.0,4.0,20.0,1,0,1,0,0,0"


def test_the_cutting_rate_is_right_up_to_the_ends():
    starts = [*range(100, 15000, 100), *range(15000, 30000, 25)]
    (film,) = shot_statistics(detection_of([(start - 1, start) for start in starts], 30000))
    assert cutting_rate(film)[[0, 60, 180, -1]] == pytest.approx([15, 15, 60, 60], rel=0.1)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_a_plot_of_any_number_of_films(count):
    films = [FILMS[1], *(detection_of([(9 * n, 9 * n + 1)], video=str(n)) for n in range(1, count))]
    write_outputs(films, "plot.png")
    assert (31, 119, 180) in {colour[:3] for _, colour in Image.open("plot.png").getcolors(1 << 16)}

import csv
import json
from fractions import Fraction
from pathlib import Path

import av
import pytest

from sbdkit import InputError, load_detections, load_run, write_outputs
from sbdkit.core.shots import ShotRules
from tests.support.detections import detection_of

NTSC, FILM = Fraction(30000, 1001), Fraction(24000, 1001)
ROWS = [(19, 20, 0.3), (49, 50, 0.9), (94, 105, "dissolve", 0.8)]

# As PySceneDetect 0.7.2 writes them, for 150 frames at 29.97 with two cuts, and for 45 at 25 with none.
SCENE_HEADER = (
    "Scene Number,Start Frame,Start Timecode,Start Time (seconds),End Frame,End Timecode,End Time (seconds),"
    "Length (frames),Length (timecode),Length (seconds)\n"
)
THREE_SCENES = (
    f"Timecode List:,00:00:01.668,00:00:03.337\n{SCENE_HEADER}"
    "1,1,00:00:00.000,0.000,50,00:00:01.668,1.668,50,00:00:01.668,1.668\n"
    "2,51,00:00:01.668,1.668,100,00:00:03.337,3.337,50,00:00:01.668,1.668\n"
    "3,101,00:00:03.337,3.337,150,00:00:05.005,5.005,50,00:00:01.668,1.668\n"
)
ONE_SCENE = f"\n{SCENE_HEADER}1,1,00:00:00.000,0.000,45,00:00:01.800,1.800,45,00:00:01.800,1.800\n"


def written(name, *detections):
    write_outputs(detections, name)
    return Path(name).read_bytes().decode()


@pytest.mark.parametrize(
    ("detection", "expected"),
    [(detection_of(ROWS, rate=NTSC), THREE_SCENES), (detection_of([], 45), ONE_SCENE)],
)
def test_scene_list_is_pyscenedetects(detection, expected):
    assert written("a-Scenes.csv", detection) == expected


def test_table_names_the_transition_that_opens_each_shot():
    table = written("a.txt", detection_of(ROWS, rules=ShotRules(max_length="46f")))
    assert [line.split() for line in table.splitlines()[2:]] == [
        ["1", "0", "24", "00:00:00.000", "00:00:01.000", "1.00"],
        ["2", "25", "49", "00:00:01.000", "00:00:02.000", "1.00"],
        ["3", "50", "94", "00:00:02.000", "00:00:03.800", "1.80", "sharp", "0.90"],
        ["4", "105", "149", "00:00:04.200", "00:00:06.000", "1.80", "dissolve", "0.80"],
    ]


@pytest.mark.parametrize("name", ["r.csv", "r.json", "r.jsonl", "r.parquet", "r.trecvid.xml"])
def test_runs_read_back(name):
    write_outputs([detection_of(ROWS, video="=sub/<a>&"), detection_of([], video="still")], name)
    run = load_run(name)
    assert {video.id: [row[:3] for row in video.transitions] for video in run.videos} == {
        "=sub/<a>&": [("sharp", 49, 50), ("dissolve", 94, 105)],
        "still": [],
    }


def test_json_file_is_one_document():
    assert json.loads(written("one.json", detection_of([])))["video"] == "a"
    assert len(json.loads(written("two.json", detection_of([]), detection_of([], video="b")))) == 2


def test_shot_table_keeps_a_name_from_running_as_a_formula():
    rows = list(csv.reader(written("shots.csv", detection_of(ROWS, video="=1+1")).splitlines()))
    assert rows[-1][:8] == ["'=1+1", "3", "105", "149", "4.2", "6.0", "45", "1.8"]


@pytest.mark.parametrize("name", ["r.json", "r.parquet"])
def test_saved_run_is_decided_again_with_exact_times(name):
    ticks = [*range(0, 250, 5), *range(250, 351)]
    original = detection_of(ROWS, ticks=ticks, rate=NTSC, offset=Fraction(1, 3), timecode="01:00:00;00")
    write_outputs(original, name)
    (same,) = load_detections(name)
    assert (same.shots, same.transitions) == (original.shots, original.transitions)
    assert (same.timeline.offset, same.timecode) == (Fraction(1, 3), "01:00:00;00")
    (keener,) = load_detections(name, threshold=0.25, gapless=True)
    assert [shot.start_time * NTSC for shot in keener.shots] == [0, 100, 250, 300]


@pytest.mark.parametrize("name", ["r.json", "r.parquet"])
def test_boundary_dropped_by_the_minimum_length_stays_dropped(name):
    write_outputs(detection_of([(49, 50, 0.9), (52, 53, 0.6)], rules=ShotRules(min_length=1)), name)
    assert [row.pre_frame for row in load_detections(name)[0].transitions] == [49]


def test_saved_run_keeps_no_url_to_open():
    write_outputs(detection_of([], path="file:///a.mp4"), "r.json")
    (saved,) = load_detections("r.json")
    assert saved.path == "file:///a.mp4"
    with pytest.raises(InputError, match="a stored URL is not opened"):
        write_outputs(saved, "pictures/")


@pytest.mark.parametrize(
    ("old", "new"), [("1/25", "0"), ("durations", "lost"), ('frame": 0, "stream', 'frame": 999, "stream')]
)
def test_damaged_frame_times_are_refused(old, new):
    Path("bad.json").write_text(written("r.json", detection_of([], stream_index=0)).replace(old, new))
    with pytest.raises(InputError, match="frame times of 'a' are damaged"):
        load_detections("bad.json")


def test_chapters_are_in_the_containers_time_and_never_early():
    detection = detection_of(ROWS, rate=NTSC, offset=Fraction(1, 2))
    write_outputs(detection, "a.ffmeta", "a.vtt")
    expected = [(500, 2169), (2169, 3837), (3837, 5505)]
    with av.open("a.ffmeta") as chapters, av.open("a.vtt") as cues:
        assert [(chapter["start"], chapter["end"]) for chapter in chapters.chapters()] == expected
        assert [(cue.pts, cue.pts + cue.duration) for cue in cues.demux() if cue.size] == expected


def test_qp_file():
    assert written("a.qp", detection_of(ROWS)) == "0 I -1\n50 I -1\n100 I -1\n"


def test_tables_show_the_sources_timecode():
    detection = detection_of(ROWS, rate=NTSC, timecode="00:00:58;10")
    write_outputs([detection, detection_of([], video="b")], "a.txt", "a.csv", "shots.csv", timecode=True)
    table, cuts, shots = (Path(name).read_text().splitlines() for name in ("a.txt", "a.csv", "shots.csv"))
    assert table[2].split()[3:5] == ["00:00:58;10", "00:01:00;02"]
    assert cuts[1].endswith(",00:00:59;29,00:01:00;02") and cuts[-1] == "b,,,,,,,,"
    assert [(row["start_timecode"], row["end_timecode"]) for row in csv.DictReader(shots)][2:] == [
        ("00:01:01;27", "00:01:03;12"),
        ("00:00:00:00", "00:00:06:00"),
    ]
    assert [row.post_frame for row in load_run("a.csv").videos[0].transitions] == [50, 105]

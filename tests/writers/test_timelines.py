from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import opentimelineio as otio
import pytest

from sbdkit import SbdkitWarning, UsageError, load_run, write_outputs
from tests.support.detections import detection_of

NTSC, FILM = Fraction(30000, 1001), Fraction(24000, 1001)
ROWS = [(19, 20, 0.3), (49, 50, 0.9), (94, 105, "dissolve", 0.8)]
GREY = "-f lavfi -i color=gray:s=64x48"


def written(name, *detections):
    write_outputs(detections, name)
    return Path(name).read_bytes().decode()


def read_timeline(name, rate):
    return otio.adapters.read_from_file(name, **({"rate": float(rate)} if name.endswith(".edl") else {}))


def source_frames(track):
    ranges = [clip.source_range for clip in track.find_clips()]
    return [(each.start_time.value, each.end_time_exclusive().value) for each in ranges]


@pytest.mark.parametrize("name", ["a.otio", "a.edl", "a.xml"])
@pytest.mark.parametrize(
    ("rate", "timecode", "start"),
    [
        (25, None, 0),
        (FILM, "00:59:58:00", 86352),
        (NTSC, "01:00:00;00", 107892),
        (NTSC, "01:00:00:00", 108000),
        (2 * NTSC, "00:00:59;00", 3540),
    ],
)
def test_timelines_read_back(name, rate, timecode, start):
    write_outputs(detection_of(ROWS, rate=rate, timecode=timecode, path=Path("é <&>\n.mp4")), name)
    (track,) = read_timeline(name, rate).video_tracks()
    assert source_frames(track) == [(start + first, start + first + 50) for first in (0, 50, 100)]
    if name != "a.edl":
        assert track[0].media_reference.target_url.endswith("/%C3%A9%20%3C%26%3E%0A.mp4")


@pytest.mark.parametrize(
    ("rate", "timecode", "mode", "times"),
    [
        (NTSC, "01:00:00;00", "DROP FRAME", "01:00:00;00 01:01:00;02"),
        (NTSC, "01:00:00:00", "NON-DROP FRAME", "01:00:00:00 01:01:00:00"),
        (15, None, "NON-DROP FRAME", "00:00:00:00 00:02:00:00"),
        (120, None, "NON-DROP FRAME", "00:00:00:00 00:00:15:00"),
    ],
)
def test_edl_timecodes(rate, timecode, mode, times):
    lines = written("a.edl", detection_of([(1799, 1800)], 2000, rate, timecode=timecode)).splitlines()
    assert lines[1] == f"FCM: {mode}"
    assert lines[3].endswith(f"{times} {times}")


@pytest.mark.parametrize("name", ["a.otio", "a.edl", "a.xml"])
def test_timelines_do_not_drift_over_two_hours(name):
    starts = range(0, 172628, 863)
    write_outputs(detection_of([(start - 1, start) for start in starts[1:]], 172628, FILM), name)
    (track,) = read_timeline(name, FILM).video_tracks()
    assert [first for first, _ in source_frames(track)] == list(starts)
    assert track[-1].range_in_parent().start_time.value == starts[-1]
    assert track.duration().value == 172628


def test_timeline_of_a_variable_rate_video_follows_time():
    write_outputs(detection_of([(9, 10)], ticks=[*range(0, 50, 5), *range(50, 101)]), "a.otio")
    assert source_frames(read_timeline("a.otio", 25).tracks[0]) == [(0, 50), (50, 100)]


def test_impossible_timecode_is_named():
    with pytest.warns(SbdkitWarning, match="timecode '01:00:00;00' does not fit"):
        assert "00:00:00:00 00:00:06:00" in written("a.edl", detection_of([], timecode="01:00:00;00"))


@pytest.mark.parametrize("name", ["a.otio", "a.edl", "a.xml", "a.fcpxml"])
def test_a_gradual_is_a_marker_with_its_kind_and_extent(name):
    write_outputs(detection_of(ROWS, timecode="01:00:00:00"), name)
    (track,) = read_timeline(name, 25).video_tracks()
    assert source_frames(track) == [(90000 + first, 90050 + first) for first in (0, 50, 100)]
    (marker,) = (marker for clip in track.find_clips() for marker in clip.markers)
    assert marker.name == "dissolve, 10 frames"
    # OpenTimelineIO counts an XML's markers as the file does, from the media's first frame.
    assert marker.marked_range.start_time.value == (95 if name == "a.xml" else 90095)
    assert marker.marked_range.duration.value == (0 if name == "a.edl" else 10)


@pytest.mark.parametrize(
    ("made", "name", "start"),
    [
        (":r=120 -timecode 01:00:00:100", "a.mov", "01:00:00:50"),
        (":r=15 -timecode 01:00:00:10", "a.mov", "01:00:00:20"),
        (":r=30000/1001 -c:v mpeg2video -gop_timecode '01:00:00;00'", "a.mpg", "01:00:00;00"),
    ],
)
def test_an_edl_starts_at_the_sources_timecode(cli, ffmpeg, made, name, start):
    ffmpeg(f"{GREY}{made} -frames:v 12 {name}")
    assert cli("detect", name, "-f", "edl").stdout.splitlines()[3].split()[4::2] == [start, start]


def test_an_edl_names_its_clips_as_premiere_reads_them():
    notes = [line for line in written("a.edl", detection_of([(9, 10)])).splitlines() if "FROM CLIP" in line]
    assert notes == ["* FROM CLIP NAME:  a.mp4"] * 2


def test_an_edl_of_1000_events_goes_on_in_another_file():
    long = detection_of([(frame, frame + 1) for frame in range(1, 2000, 2)], 2002)
    write_outputs(long, "a.edl")
    for name, count in (("a.edl", 999), ("a.part2.edl", 2)):
        lines = Path(name).read_text().splitlines()
        assert lines[:2] == ["TITLE: a", "FCM: NON-DROP FRAME"]
        events = [line[:24] for line in lines if line[:1].isdigit()]
        assert events == [f"{number:03d}  AX       V     C   " for number in range(1, count + 1)]
    for source in ("a.edl", "."):
        assert [row.pre_frame for row in load_run(source).videos[0].transitions] == list(range(1, 2000, 2))
    write_outputs(detection_of([]), "a.edl")
    assert not Path("a.part2.edl").exists()
    Path("a.part2.edl").write_text("mine")
    with pytest.raises(UsageError, match=r"a\.part2\.edl: exists"):
        write_outputs(long, "a.edl")


@pytest.mark.parametrize("video", ["a.mp4", "a.mkv", "a.mpg"])
def test_a_range_does_not_shorten_the_media(cli, ffmpeg, video):
    ffmpeg(f"{GREY} -frames:v 75 {video}")
    cli("detect", video, "--start", 1, "--end", 2, "-o", "a.otio", "-o", "a.xml", "-o", "a.fcpxml")
    for name in ("a.otio", "a.xml", "a.fcpxml"):
        (clip,) = read_timeline(name, 25).find_clips()
        assert (clip.source_range.start_time.value, clip.source_range.duration.value) == (25, 25)
        assert clip.media_reference.available_range.duration.value == 75


def test_every_sound_track_is_there_and_linked(ffmpeg):
    ffmpeg(f"{GREY} -f lavfi -i sine=r=48000 -map 0 -map 1 -map 1 -map 1 -ac:a:0 2 -t 0.2 a.mov")
    write_outputs(detection_of(ROWS, path=Path("a.mov")), "a.otio", "a.xml", "a.fcpxml", "a.edl")
    for name, count in (("a.otio", 3), ("a.xml", 4), ("a.edl", 2)):
        video, *sounds = read_timeline(name, 25).tracks
        assert [(each.kind, source_frames(each)) for each in sounds] == [
            ("Audio", source_frames(video))
        ] * count
    groups = [
        clip.metadata["Resolve_OTIO"]["Link Group ID"] for clip in read_timeline("a.otio", 25).find_clips()
    ]
    assert groups == [1, 2, 3] * 4
    assert Path("a.edl").read_text().count("\nAUD  3    4\n") == 3
    asset = ElementTree.parse("a.fcpxml").find("resources/asset")
    assert [asset.get(name) for name in ("audioSources", "audioChannels")] == ["3", "4"]

    assert Path("a.xml").read_text().splitlines()[1] == "<!DOCTYPE xmeml>"
    root = ElementTree.parse("a.xml").getroot()
    assert root.findtext(".//file/media/audio/channelcount") == "4"
    assert max(len(element.findall("rate")) for element in root.iter()) == 1
    tracks = root.findall("sequence/media/*/track")
    assert [track.findtext("clipitem/sourcetrack/trackindex") for track in tracks] == list("11234")
    for number, together in enumerate(zip(*tracks, strict=True), 1):
        for item in together:
            assert item.findtext("duration") == "150"
            links = [
                [link.findtext(tag) for tag in ("linkclipref", "clipindex")] for link in item.iter("link")
            ]
            assert links == [[each.get("id"), str(number)] for each in together]
            assert [link.findtext("groupindex") for link in item.iter("link")] == [None, "1", "1", None, None]


def test_fcpxml_has_exact_times():
    root = ElementTree.fromstring(written("a.fcpxml", detection_of(ROWS, rate=NTSC, timecode="01:00:00;00")))
    sequence = root.find("project/sequence")
    assert (sequence.get("tcStart"), sequence.get("tcFormat")) == (f"{107892 * 1001}/30000s", "DF")
    second = sequence.findall("spine/asset-clip")[1]
    assert [Fraction(second.get(name)[:-1]) * NTSC for name in ("offset", "start", "duration")] == [
        107942
    ] * 2 + [50]

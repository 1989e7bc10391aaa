"""Timelines as runs and labels: our own after an editor's corrections, and an editor's own of a film."""

import re
from pathlib import Path
from types import SimpleNamespace

import av
import opentimelineio as otio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sbdkit
from sbdkit import InputError, apply_run, load_dataset, load_run, write_outputs
from sbdkit.core.timecode import NTSC
from sbdkit.core.workspace import Workspace
from sbdkit.training.recipe import Source
from sbdkit.training.sources import training_videos
from tests.support.detections import detection_of
from tests.support.grey_videos import write_greys

SUFFIXES = ["edl", "otio", "xml", "fcpxml"]
ROWS = [(49, 50), (94, 105, "wipe")]

# One film in three formats: a cut, a through edit, a dissolve, a cutaway on a second track, a title over it
# all, and a fade through five frames of black.
FILM = [("sharp", 24, 25), ("dissolve", 49, 60), ("sharp", 69, 70), ("sharp", 79, 80), ("fade", 89, 115)]
FILM_EDL = """TITLE: Final cut
FCM: NON-DROP FRAME
001  A001     V     C        10:00:00:00 10:00:01:00 01:00:00:00 01:00:01:00
002  MUSIC    AA    C        00:00:00:00 00:00:00:07 01:00:00:10 01:00:00:17
003  B002     B     C        11:00:00:00 11:00:00:10 01:00:01:00 01:00:01:10
004  B002     V     C        11:00:00:10 11:00:01:00 01:00:01:10 01:00:02:00
005  B002     V     C        11:00:01:00 11:00:01:00 01:00:02:00 01:00:02:00
005  C003     V     D    010 12:00:00:00 12:00:00:20 01:00:02:00 01:00:02:20
EFFECTS NAME IS CROSS DISSOLVE
006  A001     V     K B      10:05:00:00 10:05:00:10 01:00:02:20 01:00:03:05
006  TITLE    V     K    000 00:00:00:00 00:00:00:05 01:00:02:22 01:00:03:02
007  C003     V     C        12:00:01:05 12:00:01:15 01:00:03:05 01:00:03:15
008  C003     V     C        12:00:01:15 12:00:01:15 01:00:03:15 01:00:03:15
008  BL       V     D    010 00:00:00:00 00:00:00:15 01:00:03:15 01:00:04:05
009  BL       V     C        00:00:00:00 00:00:00:00 01:00:04:05 01:00:04:05
009  A001     V     D    010 10:09:00:00 10:09:01:20 01:00:04:05 01:00:06:00
"""


def clipitem(file, start, end, first, more=""):
    file = f'<file id="{file}"><pathurl>file://localhost/D%3a/{file}</pathurl></file>' if file else ""
    return f"<clipitem><start>{start}</start><end>{end}</end><in>{first}</in>{file}{more}</clipitem>"


def transitionitem(start, end):
    effect = "<effect><name>Cross Dissolve</name></effect>"
    return f"<transitionitem><start>{start}</start><end>{end}</end>{effect}</transitionitem>"


def sequence(*tracks):
    video = "".join(f"<track>{track}</track>" for track in tracks)
    return f"<sequence><rate><timebase>25</timebase></rate><media><video>{video}</video></media></sequence>"


FILM_XML = "<xmeml>{}</xmeml>".format(
    sequence(
        clipitem("", 0, 35, 5, sequence(clipitem("a.mov", 0, 30, 0) + clipitem("b.mov", 30, 90, 0)))
        + clipitem("b.mov", 35, -1, 10)
        + transitionitem(50, 60)
        + clipitem("c.mov", -1, -1, 0)
        + transitionitem(90, 100)
        + transitionitem(105, 115)
        + clipitem("a.mov", -1, 150, 900),
        clipitem("b.mov", 5, 9, 0, "<enabled>FALSE</enabled>") + clipitem("a.mov", 70, 80, 500),
        transitionitem(10, 15) + clipitem("title.png", -1, 85, 0),
    )
)
FILM_FCPXML = """<fcpxml version="1.11"><resources><format id="f" frameDuration="100/2500s"/><effect id="t"/>
<asset id="a" hasVideo="1" start="36000s"><media-rep src="file:///a.mov"/></asset>
<asset id="b" hasVideo="1"><media-rep src="file:///b.mov"/></asset>
<asset id="c" hasVideo="1"><media-rep src="file:///c.mov"/></asset>
<asset id="m" hasAudio="1"><media-rep src="file:///m.wav"/></asset>
<media id="angles"><multicam format="f">
  <mc-angle angleID="1"><asset-clip ref="a" offset="0s" start="36000s" duration="9s"/></mc-angle>
  <mc-angle angleID="2"><asset-clip ref="b" offset="0s" duration="9s"/></mc-angle></multicam></media>
</resources><library><event><project name="Final cut"><sequence format="f" tcStart="3600s"><spine>
<mc-clip ref="angles" offset="3600s" duration="1s"><mc-source angleID="1" srcEnable="video"/>
  <title ref="t" lane="2" offset="10/25s" duration="3s"/>
  <asset-clip ref="m" lane="1" duration="7/25s"/></mc-clip>
<mc-clip ref="angles" offset="3601s" start="1s" duration="10/25s"><mc-source angleID="2"/></mc-clip>
<asset-clip ref="b" offset="90035/25s" start="35/25s" duration="20/25s"/>
<transition name="Cross Dissolve" offset="3602s" duration="10/25s"/>
<clip offset="90055/25s" start="1s" duration="45/25s"><video ref="c" offset="0s" duration="9s"/>
  <asset-clip ref="a" lane="1" offset="40/25s" start="36300s" duration="10/25s"/></clip>
<transition name="Cross Dissolve" offset="90090/25s" duration="10/25s"/>
<gap offset="3604s" duration="5/25s"/>
<transition name="Cross Dissolve" offset="90105/25s" duration="10/25s"/>
<asset-clip ref="a" offset="90105/25s" start="36500s" duration="45/25s"/>
</spine></sequence></project></event></library></fcpxml>"""


def write_film(suffix):
    path = Path(f"film.{suffix}")
    if suffix != "otio":
        path.write_text({"edl": FILM_EDL, "xml": FILM_XML, "fcpxml": FILM_FCPXML}[suffix])
        return path

    def clip(name, first, frames):
        span = otio.opentime.TimeRange(first, frames, 25)
        media = otio.schema.ExternalReference(f"file:///{name}.mov")
        return otio.schema.Clip(name, media, span) if name else otio.schema.Gap(source_range=span)

    def dissolve(*frames):
        return otio.schema.Transition(
            "", "SMPTE_Dissolve", *(otio.opentime.RationalTime(n, 25) for n in frames)
        )

    first = [clip("a", 0, 25), clip("b", 0, 10), clip("b", 10, 20), dissolve(5, 5), clip("c", 5, 45)]
    first += [dissolve(10, 0), clip("", 0, 5), dissolve(0, 10), clip("a", 900, 45)]
    tracks = [otio.schema.Track(children=each) for each in (first, [clip("", 0, 70), clip("a", 500, 10)])]
    tracks.append(otio.schema.Track(children=[clip("m", 0, 7)], kind="Audio"))
    otio.adapters.write_to_file(otio.schema.Timeline("Final cut", tracks), str(path))
    return path


def spans(video):
    return [row[:3] for row in video.rows]


@st.composite
def edits(draw):
    rows, frame = [], 0
    for gap, length in draw(
        st.lists(st.tuples(st.integers(1, 900), st.sampled_from([0, 0, 1, 2, 11])), max_size=8)
    ):
        kind = draw(st.sampled_from(["dissolve", "fade", "wipe", "other", "gradual"])) if length else "sharp"
        rows.append((frame + gap - 1, frame + gap + length, kind))
        frame += gap + length
    return rows, frame + draw(st.integers(1, 50))


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    edits(),
    st.sampled_from(
        [
            (25, None),
            (24 * NTSC, "00:59:58:00"),
            (30 * NTSC, "23:59:30;00"),
            (60 * NTSC, "10:00:59;59"),
            (15, "01:00:00:07"),
        ]
    ),
)
def test_our_timelines_read_back_whole(suffix, edit, counting):
    (rows, frames), (rate, timecode) = edit, counting
    write_outputs(detection_of(rows, frames, rate, timecode=timecode), f"a.{suffix}")
    (video,) = load_run(f"a.{suffix}").videos
    assert (video.id, spans(video)) == ("a", [(kind, pre, post) for pre, post, kind in rows])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_films_own_timeline_is_its_ground_truth(suffix):
    write_greys("film.mp4", [90] * 150)
    (video,) = load_dataset(write_film(suffix)).videos
    assert (video.id, video.path.name, video.frames, spans(video)) == ("film", "film.mp4", 150, FILM)


def test_a_film_of_another_name_is_ingested_scored_and_split(cli, ffmpeg_binary):
    Path("renders").mkdir()
    write_greys("renders/master.mp4", [90] * 150)
    film = write_film("edl")
    with pytest.raises(InputError, match="states no frame rate, and its video was not found"):
        load_dataset(film)
    (video,) = sbdkit.ingest("mine", film, videos="renders", workers=1).videos
    assert (video.id, spans(video)) == ("master", FILM)
    assert "1.000" in cli("score", "--gt", "mine", write_film("xml")).stdout
    clips = sbdkit.split("renders/master.mp4", "clips", run=film)
    assert [clip.frames.first_frame for clip in clips] == [0, 25, 60, 70, 80, 115]


def test_a_timeline_is_refused_for_a_video_that_is_not_its_own():
    write_greys("b.mp4", [90] * 150)
    write_greys("trailer.mp4", [90] * 30)
    write_outputs(detection_of(ROWS), "a.edl")
    with pytest.raises(InputError, match="it has no video 'b'"):
        apply_run("b.mp4", "a.edl")
    with pytest.raises(InputError, match=r"lasts 6\.00 s and trailer\.mp4 1\.20 s"):
        apply_run("trailer.mp4", write_film("fcpxml"))


@pytest.mark.parametrize("suffix", ["otio", "edl", "xml"])
def test_corrections_come_back_in_the_sources_frames(cli, ffmpeg, suffix):
    """The editor moves a cut, takes a shot out, and saves a sequence that starts elsewhere."""
    ffmpeg("-f lavfi -i color=gray:s=64x48:d=6 -timecode 10:00:00:00 a.mov")
    rows = [(19, 20), (29, 30), *ROWS]
    write_outputs(detection_of(rows, path=Path("a.mov"), timecode="10:00:00:00"), "a.otio")
    timeline = otio.adapters.read_from_file("a.otio")
    track = timeline.tracks[0]
    del track[1]
    track[1].source_range = otio.opentime.TimeRange(900030, 22, 25)
    track[2].source_range = otio.opentime.TimeRange(900052, 48, 25)
    timeline.global_start_time = otio.opentime.RationalTime(90000, 25)
    if suffix != "otio":  # these adapters would write it in other frames, or not at all
        track[2].markers.clear()
    otio.adapters.write_to_file(timeline, f"fixed.{suffix}", **({"rate": 25} if suffix == "edl" else {}))
    last = ("wipe", 94, 105) if suffix == "otio" else ("sharp", 99, 100)
    expected = [("sharp", 19, 20), ("sharp", 29, 30), ("sharp", 51, 52), last]
    assert spans(apply_run("a.mov", f"fixed.{suffix}")) == expected
    (labels,) = load_dataset(f"fixed.{suffix}").videos
    assert [row[1:3] for row in labels.ignore_ranges] == [(20, 29)]
    assert "5 shots in 150 frames" in cli("detect", f"fixed.{suffix}").stdout


def test_jump_cuts_in_one_take_are_in_the_frames_of_the_video_given():
    write_greys("talk.mov", [90] * 100)
    write_greys("talk.mp4", [90] * 40)
    clips = clipitem("talk.mov", 0, 15, 0) + clipitem("talk.mov", 15, 40, 75)
    Path("talk.xml").write_text(f"<xmeml>{sequence(clips)}</xmeml>")
    assert spans(apply_run("talk.mp4", "talk.xml")) == [("sharp", 14, 15)]
    assert spans(apply_run("talk.mov", "talk.xml")) == [("sharp", 14, 15), ("sharp", 74, 75)]


def test_a_film_named_after_one_of_its_clips_is_still_a_film():
    write_greys("talk.mp4", [90] * 40)
    clips = clipitem("talk.mp4", 0, 15, 0) + clipitem("b.mp4", 15, 20, 0) + clipitem("talk.mp4", 20, 40, 18)
    Path("talk.xml").write_text(f"<xmeml>{sequence(clips)}</xmeml>")
    assert spans(apply_run("talk.mp4", "talk.xml")) == [("sharp", 14, 15), ("sharp", 19, 20)]


@pytest.mark.parametrize(("reel", "note"), [("MASTER", ""), ("AX", ""), ("AX", "* FROM CLIP NAME: Shot 1\n")])
def test_a_list_of_cuts_that_names_no_file_is_for_the_video_given(reel, note):
    write_greys("a.mp4", [90] * 50)
    times = ("01:00:00:00 01:00:00:20 ", "01:00:00:20 01:00:02:00 ")
    Path("cuts.edl").write_text("".join(f"001  {reel} V C {each * 2}\n{note}" for each in times))
    assert spans(apply_run("a.mp4", "cuts.edl")) == [("sharp", 19, 20)]


def test_a_recipe_takes_a_timeline_as_labels():
    Path("renders").mkdir()
    write_greys("renders/master.mp4", [90] * 150)
    source = Source(name="film", kind="real", dataset="renders", labels=write_film("edl").name)
    recipe = SimpleNamespace(path=Path("recipe.toml"))
    (video,) = training_videos(recipe, source, Workspace.find(None))
    assert (video.path.name, spans(video)) == ("master.mp4", FILM)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cuts_at_a_variable_rate_come_back_to_their_frames(ffmpeg, suffix):
    ffmpeg("-f lavfi -i color=gray:s=64x48:d=4 -vf \"select='gte(n,50)+not(mod(n,5))'\" -fps_mode vfr a.mkv")
    Path("cuts.csv").write_text("video,kind,pre_frame,post_frame\na,sharp,3,4\na,fade,20,31\n")
    write_outputs(apply_run("a.mkv", "cuts.csv"), f"a.{suffix}")
    assert spans(load_dataset(f"a.{suffix}").videos[0]) == [("sharp", 3, 4), ("fade", 20, 31)]


def test_timelines_among_videos_or_runs_are_not_taken_for_them():
    write_greys("a.mp4", [90] * 150)
    write_outputs(detection_of(ROWS), "a.edl", "runs/a.edl", "runs/a.json")
    assert not load_dataset(".").videos[0].labelled
    assert load_run("runs").detector == "test"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("film.edl", FILM_EDL.replace("01:00:01:10\n", "01:00:01\n"), "line 5: not an event of an EDL"),
        ("film.edl", FILM_EDL.replace("01:00:01:10\n", "01:00:01:29\n"), "line 5: .* no frame has it at 25"),
        ("film.xml", FILM_XML[:-9], "not valid XML"),
        ("film.xml", '<!DOCTYPE xmeml [<!ENTITY a "b">]>' + FILM_XML, "declares an XML entity"),
        ("film.xml", re.sub("<rate>.*?</rate>", "", FILM_XML), "no frame rate"),
        ("film.fcpxml", FILM_FCPXML.replace('"3601s"', '"soon"'), "'soon', which is no time"),
        (
            "film.fcpxml",
            FILM_FCPXML.replace(
                '<asset-clip ref="a" offset="0s"',
                '<mc-clip ref="angles"><mc-source angleID="1"/></mc-clip><gap',
            ),
            "within itself",
        ),
        ("film.otio", '{"OTIO_SCHEMA": "Timeline.1"}', "not a timeline that can be read"),
    ],
    ids=lambda value: value[-22:],
)
def test_a_faulty_timeline_is_named_with_its_cause(name, text, cause):
    write_greys("film.mp4", [90] * 3)
    Path(name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_run(name)


def test_a_folder_of_timelines_and_a_bundle_are_read():
    for folder in ("films", "edits", "film.fcpxmld"):
        Path(folder).mkdir()
    write_greys("films/film.mp4", [90] * 150)
    write_greys("films/a.mp4", [90] * 150)
    write_film("edl").rename("edits/film.edl")
    write_outputs(detection_of(ROWS), "edits/a.edl")
    expected = {"film": FILM, "a": [("sharp", 49, 50), ("wipe", 94, 105)]}
    assert {each.id: spans(each) for each in load_dataset("edits", videos="films").videos} == expected
    for name in ("a.edl", "film.edl"):
        Path("edits", name).rename(Path("films", name))
    assert {each.id: spans(each) for each in load_dataset("films", format="edl").videos} == expected
    write_film("fcpxml").rename("film.fcpxmld/Info.fcpxml")
    assert spans(apply_run("films/film.mp4", "film.fcpxmld")) == FILM


@pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cuts_come_back_to_their_frames_in_a_video_that_loses_some(video, ffmpeg, suffix):
    ffmpeg(f"-i {video} -c:v mjpeg b.mov")
    with av.open("b.mov") as container:
        packets = [(each.pos, each.size) for each in container.demux(video=0)]
    content = bytearray(Path("b.mov").read_bytes())
    for start, size in packets[25:28]:
        content[start : start + size] = bytes(size)
    Path("b.mov").write_bytes(content)
    found = sbdkit.detect("b.mov", "histogram")
    write_outputs(found, f"b.{suffix}")
    assert [shot[:2] for shot in apply_run("b.mov", f"b.{suffix}").shots] == [(0, 19), (20, 36), (37, 56)]

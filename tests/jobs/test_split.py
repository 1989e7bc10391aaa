import json
import os
import re
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from sbdkit import InputError, SbdkitWarning, detect, split
from sbdkit.clips import copying
from sbdkit.video import write_video
from tests.support.labels import run_of, write_csv

RATE = 16000
FRAMES = 60
TABLES = ["clips.csv", "clips.parquet"]


@pytest.fixture(scope="module")
def base(tmp_path_factory, ffmpeg):
    """Each frame shows its index as a row of bits on top, and the sound is noise that never repeats."""
    folder = tmp_path_factory.mktemp("split")
    frames = np.full((FRAMES, 32, 64, 3), 128, np.uint8)
    frames[:, :16] = (
        255 * np.unpackbits(np.arange(FRAMES, dtype=np.uint8)[:, None], 1).repeat(8, 1)[:, None, :, None]
    )
    write_video(folder / "silent.mp4", frames)
    noise = f"anoisesrc=duration=3:sample_rate={RATE}:seed=1,lowpass=2000"
    ffmpeg(f"-i {folder}/silent.mp4 -f lavfi -i {noise} -g 12 -bf 2 -c:a pcm_s16le {folder}/base.mov")
    with av.open(folder / "base.mov") as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return folder / "base.mov", sound.astype(float)


def pictures(path, turns=0):
    """The index that each frame shows, and its time."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    upright = [np.rot90(frame.to_ndarray(format="gray"), -turns) for frame in frames]
    rows = [grey[len(grey) // 4, grey.shape[1] // 16 :: grey.shape[1] // 8][:8] for grey in upright]
    return [int(np.packbits(row > 128)[0]) for row in rows], [frame.time for frame in frames]


def sound_places(path, sound):
    """For each track: where in the source's sound its start lies, judged by its middle, and its length."""
    places = []
    with av.open(f"file:{path}") as container:
        tracks = range(len(container.streams.audio))
    for track in tracks:
        with av.open(f"file:{path}") as container:
            stream, resampler = container.streams.audio[track], av.AudioResampler("flt", "mono", RATE)
            parts = [part for frame in container.decode(stream) for part in resampler.resample(frame)]
            length = float(stream.duration * stream.time_base)
        samples = np.concatenate([part.to_ndarray()[0] for part in parts])
        middle = len(samples) // 2
        found = np.correlate(sound, samples[middle : middle + 800]).argmax()
        places.append(((found - middle) / RATE - parts[0].time, length))
    return places


SAME = list(range(FRAMES))
# What ffmpeg makes of the base, the indices that are left, how late the pictures are, and its tracks.
KINDS = {
    "plain.mp4": ("-i {0}", SAME, 0, 1),
    "variable rate.mp4": (
        "-i {0} -vf select='gte(n\\,25)+not(mod(n\\,3))' -fps_mode vfr",
        [*range(0, 25, 3), *range(25, FRAMES)],
        0,
        1,
    ),
    "video after audio.mkv": ("-itsoffset 0.4 -i {0} -i {0} -map 0:v -map 1:a -c copy", SAME, 0.4, 1),
    "audio after video.mkv": ("-i {0} -itsoffset 0.2 -i {0} -map 0:v -map 1:a -c copy", SAME, -0.2, 1),
    "edit list.mov": ("-ss 0.2 -i {0} -c copy", SAME[5:], 0, 1),
    "late start.ts": ("-i {0} -c:v mpeg2video -bf 2 -q:v 2 -ar 48000 -output_ts_offset 50", SAME, 0, 1),
    "two tracks 100%d 'é'.mkv": ("-i {0} -map 0:a -map 0:a -map 0:v -c:v copy -c:a flac -ac:1 2", SAME, 0, 2),
    "no timestamps.h264": ("-i {0} -c:v copy", SAME, 0, 0),
    "odd size.mkv": ("-i {0} -an -vf scale=65:33 -c:v ffv1 -pix_fmt yuv420p", SAME, 0, 0),
    "rgb.avi": ("-i {0} -an -c:v png", SAME, 0, 0),
}


@pytest.mark.parametrize("name", KINDS)
def test_clips_hold_exactly_their_frames_and_sound(base, ffmpeg, name):
    arguments, indices, delay, tracks = KINDS[name]
    made = f"made{Path(name).suffix}"
    ffmpeg(f"{arguments.format(base[0])} {made}")
    source = Path(made).rename(name)
    clips = split(source, "out: 1%d", run=run_of(**{source.stem: [(6, 7), (24, 29)]}), preset="superfast")
    assert [clip.frames[:2] for clip in clips] == [(0, 6), (7, 24), (29, len(indices) - 1)]
    for clip in clips:
        expected = indices[clip.frames.first_frame : clip.frames.last_frame + 1]
        shown, times = pictures(clip.path)
        assert shown == expected
        assert times == pytest.approx([(index - expected[0]) / 25 for index in expected], abs=0.001)
        if clip.frames.duration > 0.5:
            place = pytest.approx((expected[0] / 25 + delay, float(clip.frames.duration)), abs=0.002)
            assert sound_places(clip.path, base[1]) == [place] * tracks


@pytest.mark.parametrize("channels", [9, 16])
def test_many_channels_become_pairs_without_mixing(video, ffmpeg, channels):
    tones = "|".join(f"{number / 20}*sin(2*PI*200*t)" for number in range(1, channels + 1))
    ffmpeg(f"-i {video} -f lavfi -i aevalsrc={tones}:s={RATE} -t 0.4 -c:v copy -c:a pcm_s16le master.mov")
    (clip,) = split("master.mov", run=run_of(master=[]))
    levels = []
    for track in range((channels + 1) // 2):
        with av.open(clip.path) as container:
            samples = list(container.decode(audio=track))[3].to_ndarray()
        levels += np.round(20 * 2**0.5 * samples.std(axis=1)).tolist()
    assert levels == list(range(1, channels + 1))


def test_sound_follows_timestamps_that_restart(base, ffmpeg):
    ffmpeg(f"-i {base[0]} -c:v copy -ar 48000 part.ts")
    Path("twice.ts").write_bytes(Path("part.ts").read_bytes() * 2)
    clips = split("twice.ts", run=run_of(twice=[(59, 60), (89, 90)]))
    assert [pictures(clip.path)[0] for clip in clips] == [SAME, SAME[:30], SAME[30:]]
    starts = [sound_places(clip.path, base[1])[0][0] for clip in clips]
    assert starts == pytest.approx([0, 0, 1.2], abs=0.002)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_clips_are_upright_and_keep_their_shape_and_colour(base, turns):
    with av.open(base[0]) as source, av.open("phone.mp4", "w") as target:
        stream = target.add_stream("libx264", 25, width=64, height=32, pix_fmt="yuv420p10le")
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.codec_context.color_trc = stream.codec_context.colorspace = 1
        stream.set_display_rotation(90 * turns)
        for frame in [*source.decode(video=0), None]:
            target.mux(stream.encode(frame))
    (clip,) = split("phone.mp4", run=run_of(phone=[]))
    assert pictures(clip.path, turns)[0] == SAME
    with av.open(clip.path) as container:
        stream, frame = container.streams.video[0], next(container.decode(video=0))
        assert stream.sample_aspect_ratio == (Fraction(3, 4) if turns % 2 else Fraction(4, 3))
        assert (frame.rotation, frame.format.name, frame.color_trc, frame.colorspace) == (
            0,
            "yuv420p10le",
            1,
            1,
        )


def test_interlaced_video_stays_interlaced(base, ffmpeg):
    ffmpeg(f"-i {base[0]} -an -vf setfield=tff -c:v mpeg2video -q:v 2 -flags +ilme+ildct tv.ts")
    (clip,) = split("tv.ts", run=run_of(tv=[]))
    assert pictures(clip.path)[0] == SAME
    with av.open(clip.path) as container:
        assert next(container.decode(video=0)).interlaced_frame


def test_copy_says_where_keyframes_moved_a_boundary(base, cli):
    write_csv(Path("cuts.csv"), base=[(11, 12), (19, 20), (38, 39), (42, 43)])
    result = cli("split", base[0], "--run", "cuts.csv", "--copy")
    assert result.stdout.splitlines() == [
        "clips/base-001.mov  frames 0-11",
        "clips/base-002.mov  frames 12-23, moved by keyframes from 12-19",
        "clips/base-003.mov  frames 24-47, moved by keyframes from 20-42, joining shots 3-4",
        "clips/base-005.mov  frames 48-59, moved by keyframes from 43-59",
    ]
    assert "keyframes moved the boundaries of 3 of 4 clips" in result.stderr
    assert pictures("clips/base-003.mov")[0] == SAME[24:48]
    assert sound_places("clips/base-003.mov", base[1])[0][0] == pytest.approx(24 / 25, abs=0.002)


@pytest.mark.parametrize("name", ["open.ts", "open.mpg"])
def test_copy_counts_the_frames_that_an_open_gop_loses(base, ffmpeg, name):
    ffmpeg(f"-i {base[0]} -an -c:v mpeg2video -bf 2 -g 12 -q:v 2 {name}")
    with pytest.warns(SbdkitWarning, match="keyframes moved"):
        clips = split(name, run=run_of(open=[(19, 20)]), copy=True, start="5f", end="40f")
    assert [clip.frames[:2] for clip in clips] == [(12, 21), (24, 45)]
    assert [pictures(clip.path)[0] for clip in clips] == [SAME[12:22], SAME[24:46]]


def test_command_detects_and_replaces_only_its_own_clips(cli, video, ffmpeg):
    cli("split", video, "-d", "histogram")
    result = cli("split", video, "-d", "histogram", "--json", "--end", "50f", "--skip-shorter", "0.5")
    assert [json.loads(line)["first_frame"] for line in result.stdout.splitlines()] == [0, 20]
    assert sorted(path.name for path in Path("clips").iterdir()) == ["a-001.mp4", "a-002.mp4", *TABLES]

    Path("other").mkdir()
    Path("other/a.mp4").write_bytes(Path(video).read_bytes())
    assert ".mp4: exists" in cli("split", "other/a.mp4", "-d", "histogram", status=2).stderr


def test_no_clip_is_left_when_the_shots_do_not_fit(video, ffmpeg):
    with pytest.raises(InputError, match="ends at frame 100, but 'a' has 60 frames"):
        split(video, run=run_of(a=[(9, 10), (99, 100)]))
    detection = detect(video, "histogram")
    write_video(Path(video), np.zeros((30, 32, 48, 3), np.uint8))
    with pytest.raises(InputError, match="fewer frames"):
        split(detection)
    assert not list(Path("clips").iterdir())


def test_sources_that_cannot_be_split_are_refused(cli, video, ffmpeg):
    os.mkfifo("pipe.ts")
    assert "read only once" in cli("split", "pipe.ts", status=2).stderr
    assert "read only once" in cli("detect", "pipe.ts", "-o", "a.html", status=2).stderr
    assert "is not a URL" in cli("split", "http://[", status=2).stderr


def test_folder_of_images_is_split(base, ffmpeg):
    Path("frames").mkdir()
    ffmpeg(f"-i {base[0]} -frames:v 6 frames/%d.png")
    clips = split("frames", run=run_of(frames=[(2, 3)]), rate=10)
    assert pictures(clips[1].path) == ([3, 4, 5], pytest.approx([0, 0.1, 0.2]))


def test_missing_ffmpeg_is_explained(cli, video, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs the ffmpeg program" in cli("split", video, "-d", "histogram", status=1).stderr


@pytest.mark.parametrize("options", [[], ["--skip-shorter", "1f"]], ids=["one pass", "two passes"])
def test_run_of_a_range_gives_no_clip_outside_it(cli, video, ffmpeg, options):
    cli("detect", video, "-d", "histogram", "--start", "10f", "--end", "30f", "-o", "part.json")
    printed = cli("split", video, "--run", "part.json", *options).stdout
    assert printed == "clips/a-001.mp4  frames 10-19\nclips/a-002.mp4  frames 20-29\n"
    assert "only frames 10-29" in cli("split", video, "--run", "part.json", "--end", "50f", status=1).stderr


def streams(path):
    """What the system's ffprobe finds, with the side data of the first frame under the video's."""
    command = [
        "ffprobe",
        "-v",
        "error",
        "-of",
        "json",
        "-show_streams",
        "-show_frames",
        "-read_intervals",
        "%+#9",
    ]
    found = json.loads(subprocess.check_output([*command, path]))
    first = next(frame for frame in found["frames"] if frame["media_type"] == "video")
    listed = first.get("side_data_list", []) + found["streams"][0].get("side_data_list", [])
    found["streams"][0]["side"] = {each["side_data_type"]: each for each in listed}
    return found["streams"]


@pytest.mark.parametrize(
    ("parameters", "name", "spans"),
    [
        ("open-gop=1:b-adapt=0", "open.ts", [(0, 21), (24, 45), (48, 59)]),
        ("open-gop=1:b-adapt=0", "open.h264", [(0, 21), (24, 45), (48, 59)]),
        ("open-gop=1:b-adapt=0", "open.mkv", [(0, 21), (24, 45), (48, 59)]),
        ("intra-refresh=1:bframes=0", "refresh.mp4", [(0, 59)]),
    ],
)
@pytest.mark.filterwarnings("ignore::sbdkit.SbdkitWarning")
def test_copies_decode_to_the_frames_that_they_state(base, ffmpeg, parameters, name, spans):
    ffmpeg(f"-i {base[0]} -an -bf 2 -x264-params {parameters}:keyint=12:scenecut=0 whole.mp4")
    ffmpeg(f"-i whole.mp4 -c copy {name}")
    clips = split(name, run=run_of(**{Path(name).stem: [(19, 20), (39, 40)]}), copy=True)
    assert [clip.frames[:2] for clip in clips] == spans
    for clip in clips:
        assert pictures(clip.path)[0] == SAME[clip.frames.first_frame : clip.frames.last_frame + 1]


def test_a_copy_that_does_not_decode_is_not_written(base, monkeypatch):
    def cut_and_spoil(*arguments):
        cut(*arguments)
        (arguments[-1] / "1.mov").write_bytes(b"spoilt")

    cut = copying._cut
    monkeypatch.setattr(copying, "_cut", cut_and_spoil)
    with pytest.warns(SbdkitWarning, match="shot 2 does not decode"):
        split(base[0], run=run_of(base=[(11, 12), (23, 24)]), copy=True)
    assert sorted(path.name for path in Path("clips").iterdir()) == ["base-001.mov", "base-003.mov", *TABLES]
    assert pq.read_table("clips/clips.parquet")["skipped"].to_pylist() == [None, "undecodable", None]


@pytest.mark.parametrize(
    ("rate", "first", "options", "expected"),
    [
        (25, "01:00:00:00", {}, ["01:00:00:00", "01:00:00:12", "01:00:01:11"]),
        (25, "01:00:00:00", {"copy": True}, ["01:00:00:00", "01:00:00:12", "01:00:01:11"]),
        (25, "01:00:00:00", {"fps": 50}, ["01:00:00:00", "01:00:00:24", "01:00:01:22"]),
        ("30000/1001", "00:00:59;18", {}, ["00:00:59;18", "00:01:00;02", "00:01:00;26"]),
    ],
)
def test_each_clip_has_its_own_timecode(base, ffmpeg, rate, first, options, expected):
    ffmpeg(f"-r {rate} -i {base[0]} -g 12 -sc_threshold 0 -timecode '{first}' coded.mov")
    clips = split("coded.mov", run=run_of(coded=[(11, 12), (35, 36)]), **options)
    assert [streams(clip.path)[0]["tags"]["timecode"] for clip in clips] == expected
    assert pq.read_table("clips/clips.parquet")["timecode"].to_pylist() == expected
    if options.get("copy"):
        assert pictures(clips[1].path) == (SAME[12:36], pytest.approx(np.arange(24) / 25))
        assert sound_places(clips[2].path, base[1])[0][0] == pytest.approx(36 / 25, abs=0.002)


def test_subtitles_are_cut_with_the_clips(base, ffmpeg):
    cues = ["00:00:00,200 --> 00:00:00,400\none, é", "00:00:00,800 --> 00:00:01,200\n<i>two</i>\nlines"]
    Path("lines.srt").write_text("".join(f"{n}\n{cue}\n\n" for n, cue in enumerate(cues, 1)), "utf-8")
    ffmpeg(f"-i {base[0]} -i lines.srt -c copy -metadata:s:s language=fra titled.mkv")
    run = run_of(titled=[(23, 24), (47, 48)])

    def shown(clip):
        return re.sub(r"</?font.*?>|\r", "", ffmpeg(f"-i {clip.path} -f srt -").decode()).strip()

    first, second, third = split("titled.mkv", run=run)
    assert shown(first) == f"1\n{cues[0]}\n\n2\n{cues[1].replace('01,200', '00,960')}"
    assert shown(second) == "1\n00:00:00,000 --> 00:00:00,240\n<i>two</i>\nlines"
    assert streams(second.path)[2]["tags"]["language"] == "fra"
    assert [each["codec_type"] for each in streams(third.path)] == ["video", "audio"]
    assert shown(split("titled.mkv", run=run, copy=True)[0]).startswith(f"1\n{cues[0]}")


@pytest.mark.parametrize("options", [{}, {"height": 16}, {"copy": True}])
def test_hdr_mastering_data_is_kept(base, ffmpeg, options):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
    colours = "-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc"
    parameters = f"log-level=none:keyint=12:open-gop=0:scenecut=0:master-display={display}:max-cll=1000,400"
    ffmpeg(
        f"-i {base[0]} -s 128x64 {colours} -c:v libx265 -preset ultrafast -x265-params {parameters} hdr.mp4"
    )
    (source, _), kinds = streams("hdr.mp4"), ("Mastering display metadata", "Content light level metadata")
    for clip in split("hdr.mp4", run=run_of(hdr=[(23, 24)]), **options):
        kept = streams(clip.path)[0]
        assert [kept["side"][kind] for kind in kinds] == [source["side"][kind] for kind in kinds]
        for tag in ("pix_fmt", "color_primaries", "color_transfer", "color_space", "color_range"):
            assert kept[tag] == source[tag]


@pytest.mark.parametrize("options", [{}, {"height": 16, "crop_borders": True}, {"copy": True}])
def test_projection_is_kept(base, ffmpeg, options):
    ffmpeg(f"-i {base[0]} -an -c copy sphere.mp4")
    facts = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "none"}
    facts |= {"ProjectionType": "equirectangular", "StereoMode": "top-bottom"}
    xml = "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in facts.items())
    box = struct.pack(">I4s", 24 + len(xml), b"uuid") + bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
    data = bytearray(Path("sphere.mp4").read_bytes())
    for name in (b"moov", b"trak"):
        start = data.rindex(name) - 4
        (size,) = struct.unpack_from(">I", data, start)
        struct.pack_into(">I", data, start, size + len(box) + len(xml))
    Path("sphere.mp4").write_bytes(data[: start + size] + box + xml.encode() + data[start + size :])
    for clip in split("sphere.mp4", run=run_of(sphere=[(23, 24)]), **options):
        side = streams(clip.path)[0]["side"]
        assert side["Spherical Mapping"]["projection"] == "equirectangular"
        assert side["Stereo 3D"]["type"] == "top and bottom"
        assert pictures(clip.path)[0] == SAME[clip.frames.first_frame : clip.frames.last_frame + 1]


@pytest.mark.parametrize(
    ("made", "options", "size"),
    [
        ("", {"height": 16}, (32, 16)),
        ("", {"width": 100}, (100, 50)),
        ("", {"width": 33, "height": 33}, (33, 33)),
        ("-vf setsar=2", {"height": 16}, (64, 16)),
        ("-vf setfield=tff -flags +ildct", {"height": 16}, (32, 16)),
    ],
)
def test_clips_are_scaled_to_square_pixels(base, ffmpeg, made, options, size):
    ffmpeg(f"-i {base[0]} -an {made} sized.mp4")
    (clip,) = split("sized.mp4", run=run_of(sized=[]), **options)
    found = streams(clip.path)[0]
    assert (found["width"], found["height"], found["sample_aspect_ratio"]) == (*size, "1:1")
    assert found["field_order"] == "progressive"
    if len(options) == 1:
        assert pictures(clip.path)[0] == SAME
    else:  # the middle four bits are left, and the first of those is set from frame 32 on
        with av.open(clip.path) as container:
            lit = [frame.to_ndarray(format="gray")[8, 4] > 128 for frame in container.decode(video=0)]
        assert lit == [index >= 32 for index in SAME]


@pytest.mark.parametrize("fps", ["10", "50", "30000/1001"])
def test_clips_are_retimed_with_their_sound(base, fps):
    one, long = split(base[0], run=run_of(base=[(0, 1)]), fps=fps)
    rate = Fraction(fps)
    places = range(round(59 * rate / 25))
    shown, times = pictures(long.path)
    assert shown == [1 + int((place + Fraction(1, 2)) * 25 / rate) for place in places]
    assert times == pytest.approx([float(place / rate) for place in places], abs=0.001)
    assert sound_places(long.path, base[1]) == [pytest.approx((1 / 25, 59 / 25), abs=0.002)]
    assert set(pictures(one.path)[0]) == {0}


@pytest.mark.parametrize("margin", ["2f", 0.07, "00:00:00:02"])
def test_margins_come_off_shots_but_not_off_their_parts(base, margin):
    clips = split(base[0], run=run_of(base=[(3, 4), (19, 20)]), margin=margin, max_length="20f")
    assert [(clip.number, *clip.frames[:2]) for clip in clips] == [(2, 6, 17), (3, 22, 39), (4, 40, 57)]
    assert pictures(clips[0].path)[0] == SAME[6:18]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--copy --height 16", "--height needs encoding"),
        ("--copy --margin 2f", "--margin needs encoding"),
        ("--skip ugly", "use blank, still, graphic"),
        ("--width 0", "from 2 to"),
        ("--fps fast", "not a frame rate"),
        ("--fps 5000", "up to 1000"),
        ("--max-inner-score 2", "from 0 to 1"),
        ("-o http://127.0.0.1/clips", "cannot be written to"),
    ],
)
def test_wrong_options_are_refused_before_any_work(cli, video, ffmpeg, options, cause):
    assert cause in cli("split", video, *options.split(), status=2).stderr
    assert list(Path().iterdir()) == [Path(video)]

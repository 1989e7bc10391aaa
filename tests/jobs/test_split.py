import json
import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from sbdkit import InputError, SbdkitWarning, detect, split
from sbdkit.video import write_video
from tests.support.labels import run_of, write_csv

RATE = 16000
FRAMES = 60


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


def test_copy_counts_the_frames_that_an_open_gop_loses(base, ffmpeg):
    ffmpeg(f"-i {base[0]} -an -c:v mpeg2video -bf 2 -g 12 -q:v 2 open.ts")
    with pytest.warns(SbdkitWarning, match="keyframes moved"):
        clips = split("open.ts", run=run_of(open=[(19, 20)]), copy=True, start="5f", end="40f")
    assert [clip.frames[:2] for clip in clips] == [(12, 21), (24, 45)]
    assert [pictures(clip.path)[0] for clip in clips] == [SAME[12:22], SAME[24:46]]


def test_command_detects_and_replaces_only_its_own_clips(cli, video, ffmpeg):
    cli("split", video, "-d", "histogram")
    result = cli("split", video, "-d", "histogram", "--json", "--end", "50f", "--skip-shorter", "0.5")
    assert [json.loads(line)["first_frame"] for line in result.stdout.splitlines()] == [0, 20]
    assert sorted(path.name for path in Path("clips").iterdir()) == ["a-001.mp4", "a-002.mp4"]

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

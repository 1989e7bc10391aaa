"""Exact clips: the pictures in one pass, then ffmpeg adds sound and subtitles to several clips at a time."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import ffmpeg

from sbdkit.clips.files import ClipFile
from sbdkit.clips.pictures import Cut, Encoding, encode_pictures
from sbdkit.clips.sound import Sound, decode_sound, sound_tracks
from sbdkit.clips.subtitles import Subtitles, write_subtitles
from sbdkit.clips.tool import Rewrite, rewrite_all
from sbdkit.core.errors import InputError
from sbdkit.core.progress import Progress
from sbdkit.core.shots import Shot
from sbdkit.video.decoder import VideoReader

_MAX_X264_THREADS = 16


def encode_clips(
    reader: VideoReader, cuts: Sequence[Cut], encoding: Encoding, cores: int, folder: Path, progress: Progress
) -> list[ClipFile]:
    threads = min(_MAX_X264_THREADS, max(3, cores * 3 // 2))
    try:
        files, stretches = encode_pictures(reader, cuts, encoding, threads, folder, progress)
    except av.FFmpegError as error:
        raise InputError(reader.name, f"its clips cannot be written ({error.strerror})") from error
    if not files or not reader.location or reader.stream_index is None:
        return files
    shots = [cut.frames for cut in cuts]
    sounds = decode_sound(reader.location, stretches, shots[-1].end_time, folder)
    subtitles = write_subtitles(
        reader.location, stretches[0].shift if stretches else Fraction(), shots, folder
    )
    rewrites = [
        _with_tracks(file, shot, sounds, tracks)
        for file, shot, tracks in zip(files, shots, subtitles, strict=True)
        if sounds or tracks or file.has_side_data
    ]
    rewrite_all(rewrites, cores, reader.name, progress)
    return files


def _with_tracks(
    file: ClipFile, shot: Shot, sounds: Sequence[Sound], subtitles: Sequence[Subtitles]
) -> Rewrite:
    streams = [ffmpeg.input(file.path.name).video]
    options = {"vcodec": "copy", "acodec": "aac", "scodec": "mov_text", "movflags": "+faststart"}
    texts = ((ffmpeg.input(each.file, format="srt")["s"], each.language) for each in subtitles)
    for stream, language in (*sound_tracks(shot, sounds), *texts):
        options[f"metadata:s:{len(streams)}"] = f"language={language}"
        streams.append(stream)
    return Rewrite(file.path, streams, options | ({"strict": "unofficial"} if file.has_side_data else {}))

"""Exact clips: the pictures in one pass, then ffmpeg adds the sound to several clips at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import ffmpeg

from sbdkit.clips.pictures import Encoding, encode_pictures
from sbdkit.clips.sound import decode_sound, with_sound
from sbdkit.clips.tool import run_ffmpeg
from sbdkit.core.errors import InputError
from sbdkit.core.progress import Progress, usable_cores
from sbdkit.core.shots import Shot
from sbdkit.video.decoder import VideoReader

_MAX_INPUTS = 64  # of one ffmpeg process: far below the usual limits on open files and command length


def encode_clips(
    reader: VideoReader, spans: Sequence[range], encoding: Encoding, folder: Path, progress: Progress
) -> list[Shot]:
    """Write `INDEX.mp4` for each span that the video reaches, and return what each holds."""
    try:
        shots, stretches = encode_pictures(reader, spans, encoding, folder, progress)
    except av.FFmpegError as error:
        raise InputError(reader.name, f"its clips cannot be written ({error.strerror})") from error
    sounds = []
    if shots and reader.location and reader.stream_index is not None:
        sounds = decode_sound(reader.location, stretches, shots[-1].end_time, folder)

    def finish(indices: range) -> None:
        clips = [with_sound(index, shots[index], sounds) for index in indices]
        run_ffmpeg(ffmpeg.merge_outputs(*clips), folder, reader.name)
        for index in indices:
            (folder / f"{index}.silent.mp4").unlink()

    batches = max(usable_cores() if sounds else 1, len(shots) * (1 + len(sounds)) // _MAX_INPUTS + 1)
    batches = min(batches, len(shots))
    with ThreadPoolExecutor(usable_cores()) as pool:
        finished = pool.map(finish, (range(first, len(shots), batches) for first in range(batches)))
        for done, _ in enumerate(finished, 1):
            progress("Adding sound", done, batches)
    return shots

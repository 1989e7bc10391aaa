"""Clips without encoding again, which can begin only at keyframes."""

from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import ffmpeg

from sbdkit.core.errors import InputError
from sbdkit.core.shots import Shot
from sbdkit.detection.result import Detection
from sbdkit.export.clips.tool import run_ffmpeg
from sbdkit.video.timeline import Timeline
from sbdkit.video.track import Track

_KEPT_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".m2ts", ".mts", ".h264", ".hevc"}
_SUFFIX_FOR = {
    ".mpg": ".ts",
    ".mpeg": ".ts",
    ".vob": ".ts",
    ".264": ".h264",
    ".265": ".hevc",
    ".h265": ".hevc",
}


class _Keyframe(NamedTuple):
    frame: int
    packet: int  # its place in decoding order
    frames_before: int  # that can be decoded without it; in an open GOP, the last few need it


class Copied(NamedTuple):
    file: str
    frames: Shot
    shots: range  # the indices of those that begin in it, or that it was cut for


def copy_suffix(source: Path) -> str:
    """The source's container, or one that holds the same codecs and can be cut."""
    suffix = source.suffix.lower()
    return suffix if suffix in _KEPT_SUFFIXES else _SUFFIX_FOR.get(suffix, ".mkv")


def copy_clips(source: Path, detection: Detection, folder: Path) -> list[Copied]:
    """Each clip runs from a shot's first keyframe, so never from the shot before, to the next clip."""
    timeline, shots = detection.timeline, detection.shots
    keyframes = _keyframes(source, timeline)
    starts: dict[int, _Keyframe] = {}
    for index, shot in enumerate(shots):
        keyframe = _next_keyframe(keyframes, shot.first_frame)
        if keyframe and keyframe.frame <= shot.last_frame:
            starts[index] = keyframe
    if not starts:
        raise InputError(source, "no shot holds a keyframe, so nothing can be copied; leave out --copy")
    closing = _next_keyframe(keyframes, shots[-1].last_frame + 1)
    cuts = [keyframe.packet for keyframe in (*starts.values(), closing) if keyframe and keyframe.packet]
    suffix = copy_suffix(source)
    _cut(source, detection.stream_index, cuts, suffix, folder)
    if len(list(folder.iterdir())) != len(cuts) + 1:
        raise InputError(source, "ffmpeg finds other keyframes in it than were expected; leave out --copy")

    copied, indices = [], [*starts, len(shots)]
    first_file = int(starts[indices[0]].packet > 0)
    for place, (index, keyframe) in enumerate(starts.items()):
        following = starts.get(indices[place + 1], closing)
        stop = following.frames_before if following else len(timeline)
        frames = Shot(keyframe.frame, stop - 1, timeline.time(keyframe.frame), timeline.time(stop))
        copied.append(Copied(f"{first_file + place}{suffix}", frames, range(index, indices[place + 1])))
    return copied


def _next_keyframe(keyframes: list[_Keyframe], frame: int) -> _Keyframe | None:
    place = bisect_left(keyframes, (frame,))
    return keyframes[place] if place < len(keyframes) else None


def _keyframes(source: Path, timeline: Timeline) -> list[_Keyframe]:
    """Found without decoding: by counting packets or, if some gave no frame, by their timestamps."""
    with Track(source, threads=1) as track:
        packets = [(packet.pts, packet.is_keyframe, packet.is_discard) for packet in track.packets()]
    is_countable = sum(not is_hidden for _, _, is_hidden in packets) == len(timeline)
    found, shown = [], 0
    for position, (stamp, is_key, is_hidden) in enumerate(packets):
        if is_key and not (is_hidden and shown):
            leading = 0
            with suppress(IndexError, TypeError):
                while stamp - 1 / timeline.time_base < packets[position + leading + 1][0] < stamp:
                    leading += 1
            frame = shown + leading
            if not is_countable and stamp is not None:
                frame = timeline.frame_at(stamp * timeline.time_base - timeline.first_timestamp)
            found.append(_Keyframe(frame, position, frame - leading))
        shown += not is_hidden
    return sorted(found)


def _cut(source: Path, stream_index: int | None, packets: list[int], suffix: str, folder: Path) -> None:
    whole = ffmpeg.input(f"file:{source.absolute()}", protocol_whitelist="file")
    segments = ffmpeg.output(
        whole[str(stream_index)],
        whole["a?"],
        f"%d{suffix}",
        codec="copy",
        copyinkf=None,
        format="segment",
        segment_frames=",".join(map(str, packets or [2**31 - 1])),
        reset_timestamps=1,
        avoid_negative_ts="disabled",
    )
    run_ffmpeg(segments, folder, str(source))

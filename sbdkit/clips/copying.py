"""Clips without encoding again, which can begin only at keyframes."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import ffmpeg
import numpy as np

from sbdkit.clips.tool import SOURCE, run_ffmpeg
from sbdkit.core.errors import InputError
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot
from sbdkit.detectors.scanning import TIMES_ONLY, Options, scan_video
from sbdkit.video.demuxer import Demuxer
from sbdkit.video.timeline import Timeline

_KEPT_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".m2ts", ".mts", ".h264", ".hevc"}
_SUFFIX_FOR = {
    ".mpg": ".ts",
    ".mpeg": ".ts",
    ".vob": ".ts",
    ".264": ".h264",
    ".265": ".hevc",
    ".h265": ".hevc",
}

_MAX_LEADING = 16
_NEVER = 2**31 - 2  # the muxer insists on a place to cut, and this is the last that it takes


class _Packet(NamedTuple):
    stamp: int | None
    is_key: bool
    is_hidden: bool  # by an edit list

    def is_shown_after(self, other: "_Packet") -> bool:
        return (
            self.stamp is not None
            and other.stamp is not None
            and other.stamp < self.stamp
            and not other.is_hidden
        )


class _Keyframe(NamedTuple):
    frame: int
    packet: int  # its place in decoding order
    leading: int  # frames just before it that need both it and the pictures before, in an open GOP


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
    shots = detection.shots
    timeline, keyframes = _timeline_and_keyframes(source, detection)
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
        stop = following.frame - following.leading if following else len(timeline)
        frames = Shot(keyframe.frame, stop - 1, timeline.time(keyframe.frame), timeline.time(stop))
        copied.append(Copied(f"{first_file + place}{suffix}", frames, range(index, indices[place + 1])))
    return copied


def _next_keyframe(keyframes: list[_Keyframe], frame: int) -> _Keyframe | None:
    place = bisect_left(keyframes, (frame,))
    return keyframes[place] if place < len(keyframes) else None


def _timeline_and_keyframes(source: Path, detection: Detection) -> tuple[Timeline, list[_Keyframe]]:
    """By counting packets, or by their timestamps if some may have given no frame."""
    with Demuxer(source) as demuxer:
        packets = [_Packet(each.pts, each.is_keyframe, each.is_discard) for each in demuxer.packets()]
    keyframes, timeline = list(_counted_keyframes(packets)), detection.timeline
    shown = sum(not packet.is_hidden for packet in packets)
    if shown == len(timeline):
        return timeline, keyframes
    # The detection may have stopped early, and the last clip runs on to the next keyframe.
    places = [0, *(keyframe.packet for keyframe in keyframes), len(packets)]
    horizon = len(timeline) + 2 * max(later - place for place, later in pairwise(places))
    timeline = scan_video(source, TIMES_ONLY, Options(rate=detection.rate, end=f"{horizon}f")).timeline
    stamps = [stamp for keyframe in keyframes if (stamp := packets[keyframe.packet].stamp) is not None]
    if len(stamps) == len(keyframes) and stamps == sorted(stamps):
        ticks = np.array(stamps) - int(timeline.first_timestamp / timeline.time_base)
        frames = np.searchsorted(timeline.ticks[:-1], ticks).tolist()
        keyframes = [each._replace(frame=frame) for each, frame in zip(keyframes, frames, strict=True)]
    return timeline, [keyframe for keyframe in keyframes if keyframe.frame < len(timeline)]


def _counted_keyframes(packets: list[_Packet]) -> Iterator[_Keyframe]:
    shown = 0
    for place, packet in enumerate(packets):
        if packet.is_key and not (packet.is_hidden and shown):
            following = packets[place + 1 : place + 1 + _MAX_LEADING]
            leading = len(list(takewhile(packet.is_shown_after, following)))
            yield _Keyframe(shown + leading, place, leading)
        shown += not packet.is_hidden


def _cut(source: Path, stream_index: int | None, packets: list[int], suffix: str, folder: Path) -> None:
    whole = ffmpeg.input(SOURCE, protocol_whitelist="file")
    segments = ffmpeg.output(
        whole[str(stream_index)],
        whole["a?"],
        f"%d{suffix}",
        codec="copy",
        copyinkf=None,
        format="segment",
        segment_frames=",".join(map(str, packets or [_NEVER])),
        reset_timestamps=1,
        avoid_negative_ts="disabled",
    )
    run_ffmpeg(segments, folder, str(source))

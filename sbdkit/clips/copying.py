"""Clips without encoding again, which can begin only at keyframes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import av
import ffmpeg
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from sbdkit.clips.files import ClipFile, timecode_at
from sbdkit.clips.tool import SOURCE, Rewrite, rewrite_all, run_ffmpeg
from sbdkit.core.errors import InputError
from sbdkit.core.results import Detection
from sbdkit.core.shots import Shot
from sbdkit.detectors.scanning import TIMES_ONLY, Options, scan_video
from sbdkit.video.container import Packet
from sbdkit.video.demuxer import Demuxer, configure, decode
from sbdkit.video.timeline import Timeline

_TIMECODE_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm"}
_STREAM_SUFFIXES = {".ts", ".m2ts", ".mts", ".h264", ".hevc"}
_KEPT_SUFFIXES = {".avi", *_TIMECODE_SUFFIXES, *_STREAM_SUFFIXES}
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
    frames: Shot
    shots: range  # the indices of those that begin in it, or that it was cut for
    file: ClipFile
    leading: int  # frames before its keyframe that it holds too, and that seldom decode


def copy_suffix(source: Path) -> str:
    """The source's container, or one that holds the same codecs and can be cut."""
    suffix = source.suffix.lower()
    return suffix if suffix in _KEPT_SUFFIXES else _SUFFIX_FOR.get(suffix, ".mkv")


def copy_clips(source: Path, detection: Detection, folder: Path) -> list[Copied]:
    """Each clip runs from a shot's first keyframe, so never from the shot before, to the next clip."""
    shots = detection.shots
    timeline, keyframes = _timeline_and_keyframes(source, detection)
    starts = _starts(source, shots, keyframes)
    if not starts:
        raise InputError(source, "no shot holds a keyframe, so nothing can be copied; leave out --copy")
    closing = _next_keyframe(keyframes, shots[-1].last_frame + 1)
    cuts = [keyframe.packet for keyframe in (*starts.values(), closing) if keyframe and keyframe.packet]
    suffix = copy_suffix(source)
    _cut(source, detection.stream_index, cuts, suffix, folder)
    if len(list(folder.iterdir())) != len(cuts) + 1:
        raise InputError(source, "ffmpeg finds other keyframes in it than were expected; leave out --copy")

    copied, indices, rate = [], [*starts, len(shots)], detection.rate or timeline.usual_rate
    first_file = int(starts[indices[0]].packet > 0)
    for place, (index, keyframe) in enumerate(starts.items()):
        following = starts.get(indices[place + 1], closing)
        stop = following.frame - following.leading if following else len(timeline)
        frames = Shot(keyframe.frame, stop - 1, timeline.time(keyframe.frame), timeline.time(stop))
        timecode = timecode_at(detection.timecode, rate, frames.start_time, rate)
        file = ClipFile(
            folder / f"{first_file + place}{suffix}", frames.frames, detection.size, rate, timecode
        )
        copied.append(Copied(frames, range(index, indices[place + 1]), file, keyframe.leading))
    return copied


def finish_copies(copies: Sequence[Copied], detection: Detection, threads: int) -> list[Copied | None]:
    """Give each its own timecode, then decode it. None for one that does not give the frames it states."""
    rewrites = [
        Rewrite(
            file.path,
            [ffmpeg.input(file.path.name, copyts=None)[kind] for kind in ("v", "a?", "s?")],
            {"codec": "copy", "avoid_negative_ts": "disabled", "strict": "unofficial"}
            | dict.fromkeys(("metadata", "metadata:s:v"), f"timecode={file.timecode}"),
        )
        for file in (copy.file for copy in copies)
        if file.timecode and file.path.suffix in _TIMECODE_SUFFIXES
    ]
    rewrite_all(rewrites, threads, str(detection.path))

    def checked(copy: Copied) -> Copied | None:
        decoded, stated = _decoded_frames(copy.file.path), copy.frames
        if copy.leading and decoded == stated.frames + copy.leading:  # they need nothing before the keyframe
            first = stated.first_frame - copy.leading
            stated = stated._replace(first_frame=first, start_time=detection.timeline.time(first))
        file = copy.file._replace(frames=decoded)
        return copy._replace(frames=stated, file=file) if decoded == stated.frames else None

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(checked, copies))


def _decoded_frames(path: Path) -> int:
    try:
        with Demuxer(path) as demuxer:
            codec = configure(demuxer.stream.codec_context, {"skip_loop_filter": "all"})  # it only smooths
            return sum(1 for _ in decode(codec, demuxer.packets(), path, demuxer.damage))
    except InputError:
        return 0


def _starts(source: Path, shots: Sequence[Shot], keyframes: list[_Keyframe]) -> dict[int, _Keyframe]:
    """By shot, the first keyframe that is a picture by itself. With intra refresh, most only begin one."""
    starts: dict[int, _Keyframe] = {}
    firsts, by_packet = [shot.first_frame for shot in shots], {each.packet: each for each in keyframes}
    with Demuxer(source) as demuxer:
        codec = configure(demuxer.stream.codec_context)
        for place, (packet, following) in enumerate(pairwise(chain(demuxer.packets(), [None]))):
            if packet is None or not (keyframe := by_packet.get(place)):
                continue
            index = bisect_right(firsts, keyframe.frame) - 1
            is_wanted = index >= 0 and index not in starts and keyframe.frame <= shots[index].last_frame
            # The next packet may be the frame's second field.
            if is_wanted and (codec.name != "h264" or _is_whole(codec, packet, following)):
                starts[index] = keyframe
    return starts


def _is_whole(codec: VideoCodecContext, keyframe: Packet, following: "Packet | None") -> bool:
    codec.flush_buffers()
    frames = []
    for packet in keyframe, following, None:
        with suppress(av.FFmpegError):
            frames += codec.decode(packet and av.Packet(bytes(packet)))  # anew, or an edit list may hide it
    return any(frame.pict_type == PictureType.I and not frame.is_corrupt for frame in frames)


def _next_keyframe(keyframes: list[_Keyframe], frame: int) -> _Keyframe | None:
    place = bisect_left(keyframes, (frame,))
    return keyframes[place] if place < len(keyframes) else None


def _timeline_and_keyframes(source: Path, detection: Detection) -> tuple[Timeline, list[_Keyframe]]:
    """By counting packets, or by their timestamps if some may have given no frame."""
    with Demuxer(source) as demuxer:
        packets = [_Packet(each.pts, each.is_keyframe, each.is_discard) for each in demuxer.packets()]
        lacks_order = demuxer.stream.codec_context.has_b_frames and any(
            each.stamp is None for each in packets
        )
    ordered = _stamped_by_decoding(source, packets) if lacks_order else packets
    keyframes, timeline = list(_counted_keyframes(ordered)), detection.timeline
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


def _stamped_by_decoding(source: Path, packets: list[_Packet]) -> list[_Packet]:
    """Where the container does not say in which order frames are shown, only the decoder knows."""

    def numbered(packets: Iterator[Packet]) -> Iterator[Packet]:
        for place, packet in enumerate(packets):
            packet.pts = place
            yield packet

    with Demuxer(source) as demuxer:
        shown = {frame.pts: at for at, frame in enumerate(demuxer.frames(numbered(demuxer.packets())))}
    return [packet._replace(stamp=shown.get(place)) for place, packet in enumerate(packets)]


def _counted_keyframes(packets: list[_Packet]) -> Iterator[_Keyframe]:
    shown = 0
    for place, packet in enumerate(packets):
        if packet.is_key and not (packet.is_hidden and shown):
            following = packets[place + 1 : place + 1 + _MAX_LEADING]
            leading = len(list(takewhile(packet.is_shown_after, following)))
            yield _Keyframe(shown + leading, place, leading)
        shown += not packet.is_hidden


def _cut(source: Path, stream_index: int | None, packets: list[int], suffix: str, folder: Path) -> None:
    # A program stream stamps only some frames, and a clip must start with a stamp.
    stamps = {"fflags": "+genpts"} if _SUFFIX_FOR.get(source.suffix.lower()) == ".ts" else {}
    whole = ffmpeg.input(SOURCE, protocol_whitelist="file", **stamps)
    # These state the codec's parameters among the pictures, and not always before every keyframe.
    headers = {"bsf:v": "dump_extra=freq=keyframe"} if suffix in _STREAM_SUFFIXES else {}
    segments = ffmpeg.output(
        whole[str(stream_index)],
        whole["a?"],
        *[whole["s?"]] * (suffix == source.suffix.lower()),  # another container may not hold them
        f"%d{suffix}",
        codec="copy",
        copyinkf=None,
        format="segment",
        segment_frames=",".join(map(str, packets or [_NEVER])),
        reset_timestamps=1,
        avoid_negative_ts="disabled",
        segment_format_options="strict=unofficial",  # or MP4 would lose a projection
        **headers,
    )
    run_ffmpeg(segments, folder, str(source))

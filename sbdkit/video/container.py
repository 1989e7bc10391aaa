"""Opening a file or URL, within limits, and choosing its video stream."""

import os
import time
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from sbdkit.core.errors import InputError
from sbdkit.core.files import STDIN
from sbdkit.core.urls import Url, is_url
from sbdkit.video.byte_streams import GrowingFile, JoinedFiles
from sbdkit.video.paths import is_dvd_title, pattern_files

Packet: TypeAlias = "av.Packet[Any]"

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192
SIZE_LIMIT = f"{MAX_SIDE} pixels a side and 8192x8192 in all"
NETWORK_TIMEOUT_SECONDS = 30.0  # also how long a growing file may rest

# Decoders pad frames before they check this, and sizes just past the limit should get our own message.
DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS * 5 // 4)}

_LOCAL_OPTIONS = {
    "protocol_whitelist": "file,crypto",
    "pattern_type": "none",  # a % in an image's name is not a pattern
    "live_start_index": "0",  # a playlist without an end is read whole
}
_FINISHED_OPTIONS = {"m3u8_hold_counters": "2"}  # and is given one chance to grow
# Otherwise FFmpeg may study a feed for five seconds or more before it gives the first packet.
_LIVE_OPTIONS = {"analyzeduration": "800000"}
_MP4_HEAD_BYTES = 1 << 20

# FFmpeg draws text files as terminal art.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}


def open_container(location: str | Path, live: bool = False) -> InputContainer:
    """Whatever a local file refers to, such as the entries of a playlist, must be a local file too."""
    options = DECODER_LIMITS | (_LIVE_OPTIONS if live else {})
    try:
        if isinstance(location, str) and is_url(location):
            return _open_url(Url(location), options)
        if location == STDIN:
            return _open_stdin(options)
        if is_dvd_title(Path(location)):
            return av.open(_title(Path(location)), "r", "mpeg", options, buffer_size=1 << 18)
        may_wait = Path(location).suffix.lower() in (".m3u8", ".m3u", ".mpd")
        options |= _LOCAL_OPTIONS | ({} if live else _FINISHED_OPTIONS)
        if live and not may_wait and _may_grow(Path(location)):
            return av.open(GrowingFile(Path(location), NETWORK_TIMEOUT_SECONDS), "r", options=options)
        return av.open(
            f"file:{location}",
            # Not `container_options`, which warns of each one that this format has no use for.
            options=options,
            timeout=NETWORK_TIMEOUT_SECONDS if may_wait else None,
        )
    except av.FFmpegError as error:
        raise InputError(location, _cause(location, error)) from None  # PyAV's error quotes the whole URL


def _may_grow(path: Path) -> bool:
    """An MP4 file can be read as it grows only if it is in fragments, which its `mvex` box announces."""
    if not path.is_file() or time.time() - path.stat().st_mtime > NETWORK_TIMEOUT_SECONDS:
        return False
    with path.open("rb") as file:
        head = file.read(_MP4_HEAD_BYTES)
    return head[4:8] != b"ftyp" or b"mvex" in head


def _open_stdin(options: dict[str, str]) -> InputContainer:
    if os.isatty(0):
        raise InputError(STDIN, "standard input is a terminal; pipe a video into it")
    return av.open("fd:", options=options | {"protocol_whitelist": "fd"})


def _title(pattern: Path) -> JoinedFiles:
    """A disc divides a title at a sector, so only the joined bytes decode."""
    parts = pattern_files(pattern)
    if missing := next((due for due, (number, _) in enumerate(parts, 1) if number != due), None):
        raise InputError(pattern, f"part {missing} of this title is missing; name the other files one by one")
    return JoinedFiles([file for _, file in parts])


def _open_url(url: Url, options: dict[str, str]) -> InputContainer:
    from sbdkit.video.network import Fetcher, authorities

    checked = {"tls_verify": "1", "ca_file": authorities()}
    if url.scheme.lower() not in ("http://", "https://"):
        return av.open(url.full, options=options | checked, timeout=NETWORK_TIMEOUT_SECONDS)
    # FFmpeg tells the format, and refuses a playlist as an invalid argument before it opens any part.
    whole_files = {"format_whitelist": ",".join(av.formats_available - {"hls", "dash"})}
    try:
        return av.open(url.full, options=options | checked | whole_files, timeout=NETWORK_TIMEOUT_SECONDS)
    except av.ArgumentError:
        return av.open(
            url.full,
            format="hls",
            options=options | {"http_persistent": "0", "http_multiple": "0"},
            timeout=NETWORK_TIMEOUT_SECONDS,
            io_open=Fetcher(url, NETWORK_TIMEOUT_SECONDS),
        )


def _cause(location: str | Path, error: av.FFmpegError) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer in {NETWORK_TIMEOUT_SECONDS:g} seconds"
    if str(location).lower().endswith(".mpd") and isinstance(error, av.InvalidDataError):
        return "DASH manifests cannot be read; name a media file or an HLS playlist"
    if isinstance(error, OSError) or (is_url(location) and not isinstance(error, av.InvalidDataError)):
        return str(error.strerror)
    if not is_url(location) and Path(location).is_file() and Path(location).stat().st_size == 0:
        return "the file is empty"
    return f"not a video that can be read ({error.strerror})"


def main_stream(container: InputContainer, location: str | Path) -> VideoStream:
    """The default video stream, or else the largest. Cover art is not video."""
    not_video = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & not_video]
    if not streams or container.format.name in _TEXT_FORMATS:
        raise InputError(location, "no video stream")
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise InputError(location, "FFmpeg has no decoder for its video")
    stream = max(decodable, key=_preference)
    check_size(stream.codec_context.width, stream.codec_context.height, location)
    return stream


def _preference(stream: VideoStream) -> tuple[bool, bool, int]:
    codec = stream.codec_context
    return stream.frames != 1, Disposition.default in stream.disposition, codec.width * codec.height


def as_fraction(ratio: av.AVRational) -> Fraction | None:
    """FFmpeg marks a ratio that it does not know with a zero."""
    return Fraction(ratio.num, ratio.den) if ratio.num and ratio.den else None


def is_too_large(width: int, height: int) -> bool:
    return max(width, height) > MAX_SIDE or width * height > MAX_PIXELS


def check_size(width: int, height: int, location: str | Path) -> None:
    if is_too_large(width, height):
        raise InputError(location, f"frames of {width}x{height} are past the limit of {SIZE_LIMIT}")

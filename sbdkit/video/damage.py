"""What was wrong with a file that could still be read."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from sbdkit.video.container import Packet
from sbdkit.video.frames import Picture
from sbdkit.video.timeline import Timeline

# Other formats have no length in their header, and FFmpeg estimates one.
_STATES_ITS_LENGTH = {"matroska,webm", "flv", "asf", "mxf", "rm"}
_LENGTH_TOLERANCE = Fraction(1, 2)
_MAX_MATROSKA_OVERHEAD = 1024


def is_same_view(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Whether two pictures are more alike than the two sides of 19 cuts in 20."""
    first, second = (grey - grey.mean() for grey in (one.mean(axis=2), other.mean(axis=2)))
    return bool((first * second).sum() > 0.75 * np.sqrt((first**2).sum() * (second**2).sum()))


class DamageLog:
    """Watches the packets of every stream and the decoder's complaints."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self.bad_packets = 0  # that the decoder refused
        self.read_error: str | None = None
        self._container = container
        self._stream = stream
        self._video_index = stream.index
        self._is_matroska = container.format.name == "matroska,webm"
        self._video_packets = 0
        self._last_is_cut_off = False
        self._data_was_skipped = False
        self._next_position: int | None = None
        self._ends: dict[int, int] = {}
        # HEVC's decoder leaves out, without an error, the frames that lack a reference.
        self._drops_silently = stream.codec_context.name == "hevc"
        self._unshown: set[int | None] = set()  # timestamps
        self._unreadable: list[int] = []  # how many packets came before each
        self._concealed: list[int] = []  # frame numbers

    def see(self, packet: Packet) -> None:
        index = packet.stream_index
        if index == self._video_index:
            self._video_packets += 1
            self._last_is_cut_off = packet.is_corrupt
            self._data_was_skipped |= packet.is_corrupt
            if self._drops_silently and packet.pts is not None and not packet.is_discard:
                self._unshown.add(packet.pts)
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            self._ends[index] = max(self._ends.get(index, 0), stamp + (packet.duration or 0))
        if self._is_matroska and packet.pos is not None:
            # This demuxer passes over a broken cluster without a word.
            expected = self._next_position or packet.pos
            self._data_was_skipped |= packet.pos - expected > _MAX_MATROSKA_OVERHEAD
            self._next_position = max(expected, packet.pos) + packet.size

    def note_unreadable_packet(self) -> None:
        self._unreadable.append(self._video_packets)

    def watch(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        """Note the concealed frames, and mark the first keyframe after each error."""
        recent, repaired = deque([0], maxlen=4), 0
        for index, picture in enumerate(pictures):
            self._unshown.discard(picture.timestamp)
            if picture.is_corrupt:
                self._concealed.append(index)
            errors = self.bad_packets + len(self._concealed) + bisect_right(self._unreadable, index)
            recent.append(errors)
            if picture.is_key and repaired != errors:
                # Errors come in decoding order, so the latest may belong to frames after this one.
                repaired = recent[0]
                yield picture._replace(ends_damage=True)
            else:
                yield picture

    def warnings(self, timeline: Timeline, first_frame: int, read_to_end: bool) -> list[str]:
        """Of the frames asked for, however many more packets have been read."""
        unreadable = len(self._unreadable) if read_to_end else bisect_right(self._unreadable, len(timeline))
        bad_packets = self.bad_packets + unreadable
        concealed = sum(first_frame <= index < len(timeline) for index in self._concealed)
        found = []
        steps = np.diff(timeline.ticks)
        first = timeline.first_timestamp / timeline.time_base
        was_dropped = any(0 < (stamp or 0) - first < int(timeline.ticks[-1]) for stamp in self._unshown)
        gaps = np.flatnonzero((steps > 1.5 * np.median(steps)) & (self._data_was_skipped or was_dropped))
        ends_early = read_to_end and (self.read_error is not None or self._is_truncated())
        if ends_early:
            cause = f" ({self.read_error})" if self.read_error else ""
            found.append(f"the file ends early, after {float(timeline.end):.2f} s{cause}")
        if bad_packets > ends_early:
            found.append(f"the video is damaged: {bad_packets} of its packets could not be decoded")
        elif len(gaps) and not ends_early:
            found.append(f"the video is damaged: frames are missing after {timeline.seconds[gaps[0]]:.2f} s")
        if concealed > ends_early:
            found.append(f"the video is damaged: errors are concealed in {concealed} of its frames")
        return found

    def _is_truncated(self) -> bool:
        container, stream = self._container, self._stream
        name = container.format.name
        if name.startswith("mov,"):
            return self._last_is_cut_off or self._video_packets < len(stream.index_entries)
        if name == "avi":  # its header counts ticks, which are frames unless some were dropped
            missing = (stream.frames - self._ends.get(stream.index, 0)) * (stream.time_base or 0)
            return self._last_is_cut_off or missing > _LENGTH_TOLERANCE
        if name in _STATES_ITS_LENGTH and container.duration and self._ends:
            reached = max(
                end * (container.streams[index].time_base or 0) for index, end in self._ends.items()
            )
            return Fraction(container.duration, 1_000_000) - reached > _LENGTH_TOLERANCE
        return False

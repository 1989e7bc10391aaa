"""Decoding work that tiny frames can do without. docs/speed.md has what each shortcut saves and costs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.video.container import Packet
from sbdkit.video.damage import is_same_view
from sbdkit.video.frames import Size

_LARGEST_TINY_FRAME = 64 * 48
# In a picture less than this many times as wide and high as the tiny frame, flaws are not averaged away.
_LEAST_REDUCTION = 10

_HAS_LOOP_FILTER = {"h264", "hevc", "vp9", "av1"}  # without its own, VP8 drifts visibly
_HAS_LOW_RESOLUTION = {"mpeg1video", "mpeg2video", "mpeg4", "mjpeg"}
LONGEST_UNFILTERED = 400  # frames; over more, errors build up until a keyframe can look like a cut
CAN_SKIP_FRAMES = {"h264", "hevc", "mpeg1video", "mpeg2video"}
# Skipping in AV1 decodes one frame at a time, and larger pictures gain more from several at once.
_LARGEST_SKIPPING_AV1 = 2048 * 1088

# As shares of the last keyframe's packet
_SMALL_PACKET = 0.06
_SMALL_ANCHOR = 0.3
# As mean absolute differences, in levels of 255
_STRONG_CHANGE = 16
_SUDDEN_CHANGE = 3  # beyond what the motion on either side explains
_SLIGHT_CHANGE = 3.5
_FLAT = 0.8  # a blank frame's standard deviation of grey
_MEAN_DRIFT = 3
_LARGEST_DRIFT = 30  # at any one pixel; a change of title has a small mean too


class Shortcuts(NamedTuple):
    halvings: int = 0  # of the width and the height, while decoding
    skips_filter: bool = False
    skips_frames: bool = False

    @property
    def decoder_options(self) -> dict[str, str]:
        return {"lowres": str(self.halvings)} if self.halvings else {}

    @property
    def drifts(self) -> bool:
        """Whether small errors build up from one keyframe to the next."""
        return bool(self.halvings or self.skips_filter)


def is_tiny(size: Size) -> bool:
    return size.width * size.height <= _LARGEST_TINY_FRAME


def choose_shortcuts(codec: str, is_interlaced: bool, picture: Size, wanted: Size) -> Shortcuts:
    reduction = (picture.width * picture.height / (wanted.width * wanted.height)) ** 0.5
    if not is_tiny(wanted) or reduction < _LEAST_REDUCTION:
        return Shortcuts()
    is_lowered = codec in _HAS_LOW_RESOLUTION
    halvings = is_lowered * sum(reduction / 2**halvings >= 4 for halvings in (1, 2, 3))
    if codec == "av1":
        skips_frames = picture.width * picture.height <= _LARGEST_SKIPPING_AV1
    else:  # where each field is a packet, one without a frame of its own would pass for a skipped frame
        skips_frames = codec in CAN_SKIP_FRAMES and not is_interlaced
    return Shortcuts(halvings, codec in _HAS_LOOP_FILTER, skips_frames)


def is_drift(before: NDArray[np.uint8], keyframe: NDArray[np.uint8]) -> bool:
    """Whether a keyframe only clears such errors. In a dark still, that would pass for a cut."""
    change = np.abs(before.astype(np.int16) - keyframe)
    is_slight = change.mean() <= _MEAN_DRIFT and change.max() <= _LARGEST_DRIFT
    # In very dark video real cuts are slight too, but they bring another view.
    return bool(is_slight and (is_same_view(before, keyframe) or keyframe.mean(axis=2).std() < _FLAT))


def is_small(frame_bytes: int, keyframe_bytes: int) -> bool:
    return frame_bytes < _SMALL_PACKET * keyframe_bytes


def predictable(packets: Sequence[Packet]) -> set[int | None]:
    """The timestamps of frames that add little to their neighbours, to judge by their packets' sizes.

    A cut needs new pixels, which arrive in the frame itself or in its anchor: the later frame that is
    decoded before it.
    """
    found = set()
    key_size = anchor_size = 0
    anchor_stamp = None
    for packet in packets:
        if packet.is_keyframe:
            key_size = packet.size
        if packet.is_keyframe or anchor_stamp is None or (packet.pts or 0) > anchor_stamp:
            anchor_stamp, anchor_size = packet.pts, packet.size
        if is_small(packet.size, key_size) and anchor_size < _SMALL_ANCHOR * key_size:
            found.add(packet.pts)
    return found


def doubtful_gaps(frames: Sequence[NDArray[np.uint8] | None]) -> list[int]:
    """The positions of skipped frames whose neighbours differ enough to hide the edge of a transition."""
    present = [position for position, pixels in enumerate(frames) if pixels is not None]
    if len(present) < 2:
        return [position for position in range(len(frames)) if position not in present]
    pixels = np.array([frames[position] for position in present], np.int16).reshape(len(present), -1)
    changes, spans = np.abs(np.diff(pixels, axis=0)).mean(axis=1, dtype=np.float32), np.diff(present)
    speeds = np.pad(changes / spans, 1)
    explained = spans * np.maximum(speeds[:-2], speeds[2:])
    is_doubtful = (changes > _STRONG_CHANGE) | (changes > explained + _SUDDEN_CHANGE)
    inner = (range(present[gap] + 1, present[gap + 1]) for gap in np.flatnonzero(is_doubtful))
    return [
        *range(present[0]),
        *(position for gap in inner for position in gap),
        *range(present[-1] + 1, len(frames)),
    ]


def are_alike(one: NDArray[np.uint8] | None, other: NDArray[np.uint8] | None) -> bool:
    """A stricter test than `doubtful_gaps`, for where a doubt costs one frame and no second pass."""
    if one is None or other is None:
        return False
    return bool(np.abs(one.astype(np.int16) - other).mean() <= _SLIGHT_CHANGE)


def fill_gaps(frames: list[NDArray[np.uint8] | None]) -> None:
    """Blend each skipped frame from its neighbours, which is exact in a still or a dissolve."""
    present = [(position, pixels) for position, pixels in enumerate(frames) if pixels is not None]
    for (start, before), (stop, after) in pairwise(present):
        for position in range(start + 1, stop):
            weight = np.uint16(256 * (position - start) // (stop - start))
            frames[position] = ((before * (256 - weight) + after * weight + 128) >> 8).astype(np.uint8)

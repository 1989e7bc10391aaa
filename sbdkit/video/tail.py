"""The end of a stream, kept in case it must be decoded again.

A threaded decoder reports errors late, and PyAV gives up the final flush at the first of them. Sound
frames that the decoder still held would be lost, the more of them the more threads it has.
"""

from collections import deque

from sbdkit.video.container import Packet

DEEPEST_REORDERING = 16
_MOST_BYTES = 16_000_000


class Tail:
    def __init__(self) -> None:
        self.packets: list[Packet] = []  # from a keyframe behind all that the decoder can still hold
        self.shown: deque[int | None] = deque(maxlen=2 * DEEPEST_REORDERING)
        self._newer_start = self._bytes = 0

    def sent(self, packet: Packet) -> Packet:
        if packet.is_keyframe and len(self.packets) - self._newer_start > DEEPEST_REORDERING:
            del self.packets[: self._newer_start]
            self._newer_start, self._bytes = len(self.packets), 0
        self._bytes += packet.size
        if self._bytes > _MOST_BYTES:
            self.packets, self._newer_start, self._bytes = [], 0, 0
        if self.packets or packet.is_keyframe:
            self.packets.append(packet)
        return packet

    def due(self) -> set[int]:
        """The timestamps of the last packets that lie after every frame shown."""
        latest = max((stamp for stamp in self.shown if stamp is not None), default=None)
        last = (packet.pts for packet in self.packets[-DEEPEST_REORDERING:] if not packet.is_discard)
        return {stamp for stamp in last if stamp is not None and latest is not None and stamp > latest}

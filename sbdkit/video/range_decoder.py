"""Decoding one range of packets with as little work as the shortcuts allow."""

from collections.abc import Iterator
from typing import NamedTuple

import av
from av.video.codeccontext import VideoCodecContext

from sbdkit.video import shortcuts as rules
from sbdkit.video.container import Packet
from sbdkit.video.decoder_recipe import DecoderRecipe
from sbdkit.video.frames import Picture
from sbdkit.video.range_pass import Found, Passes, Skip, Stamps
from sbdkit.video.ranges import PacketRange
from sbdkit.video.scaling import Scaler
from sbdkit.video.streams import av1, vp9

_FILTER_REMOVERS = {"av1": av1.remove_cdef, "vp9": vp9.remove_loop_filter}


class DecodedRange(NamedTuple):
    part: PacketRange
    pictures: list[Picture]


class RangeDecoder:
    """Threads may share it. It raises `IrregularStreamError` at anything unexpected."""

    def __init__(self, template: VideoCodecContext, scaler: Scaler, shortcuts: rules.Shortcuts) -> None:
        self._recipe = DecoderRecipe.like(template).with_options(**shortcuts.decoder_options)
        if shortcuts.halvings:  # such a decoder conceals no error, and by default mentions none either
            self._recipe = self._recipe.with_options(err_detect="explode")
        self._format = template.codec.canonical_name
        self._scaler = scaler
        self._shortcuts = shortcuts

    def decode(self, part: PacketRange, wanted: Stamps, threads: int) -> DecodedRange:
        """Frames that are not wanted may come without pixels."""
        recipe = self._recipe._replace(threads=threads)
        if self._shortcuts.skips_filter and len(part.packets) <= rules.LONGEST_UNFILTERED:
            recipe = recipe.with_options(skip_loop_filter="all")
            if remove := _FILTER_REMOVERS.get(self._format):
                remove(_contents(part))
        passes = Passes(part, recipe, self._scaler.for_another_thread())
        skips_frames = wanted and self._shortcuts.skips_frames
        if skips_frames:
            found = _peek_ahead(passes) if self._format == "av1" else _go_back(passes)
        else:  # the first range is decoded whole, to show that each packet holds a frame
            found = passes.in_order(
                _reaching(passes, wanted) if part.first_packet else passes.skipping(), wanted
            )
        pixels = [found.get(frame.timestamp) for frame in part.frames]
        if skips_frames:
            rules.fill_gaps(pixels)
        pairs = zip(part.frames, pixels, strict=True)
        return DecodedRange(part, [frame._replace(pixels=small) for frame, small in pairs])


def _go_back(passes: Passes) -> Found:
    """Skip the frames that look predictable, and go back for those that turn out to matter."""
    stamps = [frame.timestamp for frame in passes.part.frames]
    found = passes.in_order(passes.skipping(rules.predictable(passes.part.packets)), set(stamps))
    if len(found) < len(stamps):
        doubtful = {stamps[position] for position in rules.doubtful_gaps([*map(found.get, stamps)])}
        if doubtful:
            found |= passes.in_order(_reaching(passes, doubtful), doubtful)
    return found


def _reaching(passes: Passes, wanted: Stamps) -> list[Skip]:
    """The least work that gives these frames. The other packets still pass FFmpeg's first checks."""
    packets = passes.part.packets
    stop = max((number + 1 for number, packet in enumerate(packets) if packet.pts in wanted), default=0)
    others = {packet.pts for packet in packets[1:stop]}.difference(wanted)
    rest: list[Skip] = ["NONKEY"] * (len(packets) - stop)
    return passes.skipping(others if passes.recipe.name in rules.CAN_SKIP_FRAMES else ())[:stop] + rest


def _peek_ahead(passes: Passes) -> Found:
    """In AV1, look past each small, spare frame first, and decode it only if it matters."""
    packets, contents = passes.part.packets, _contents(passes.part)
    stamps = [packet.pts for packet in packets]
    spares = {
        number: start
        for number, start in av1.spare_frames(contents).items()
        if rules.is_small(packets[number].size - start, packets[0].size)
    }
    if not spares or stamps != [frame.timestamp for frame in passes.part.frames]:
        return passes.in_order(passes.skipping(), set(stamps))
    found: Found = {}

    def steps() -> Iterator[tuple[Packet, Skip]]:
        for number, packet in enumerate(packets):
            if number in spares:
                if before := contents[number][: spares[number]]:
                    yield _packet(before, packet.pts), "DEFAULT"
                yield packets[number + 1], "DEFAULT"
                if not rules.are_alike(found.get(stamps[number - 1]), found.get(stamps[number + 1])):
                    yield _packet(contents[number][spares[number] :], packet.pts), "DEFAULT"
            elif number - 1 not in spares:
                yield packet, "DEFAULT"

    # Each picture must be out before the next packet is chosen.
    promptly = passes._replace(recipe=passes.recipe.with_options(max_frame_delay="1"))
    shown = promptly.feed(steps(), set(stamps), found)
    passes.check(
        passes.skipping({stamps[number] for number in spares}), sorted(shown, key=lambda pts: pts or 0)
    )
    return found


def _contents(part: PacketRange) -> list[memoryview]:
    return list(map(memoryview, part.packets))  # type: ignore[arg-type]


def _packet(content: memoryview, timestamp: int | None) -> Packet:
    packet: Packet = av.Packet(len(content))  # FFmpeg's own buffer, which has the padding that decoders need
    packet.update(bytes(content))
    packet.pts = timestamp
    return packet

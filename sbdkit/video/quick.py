"""The quick way through a file: ranges side by side, each checked against its packets.

A range must give exactly the frames that its packets announce, in order and without complaint. At the
first that does not, plain decoding takes over from the range before, so both ways number frames alike.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain, islice

from av import VideoFrame

from sbdkit.video.frames import Picture, Size
from sbdkit.video.range_decoder import DecodedRange, RangeDecoder
from sbdkit.video.ranges import MOST_BYTES, IrregularStreamError, PacketRange, split_ranges
from sbdkit.video.scaling import Scaler
from sbdkit.video.shortcuts import Shortcuts
from sbdkit.video.track import Track

# These keep all that a new decoder needs in their extradata or their keyframes.
_SEPARABLE = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video"}
_PIXELS_AT_ONCE = 3 * 1920 * 1080  # each decoder holds several frames

IsWanted = Callable[[list[Picture]], bool]


def quick_pictures(
    track: Track, scaler: Scaler, shortcuts: Shortcuts, picture: Size, threads: int, is_wanted: IsWanted
) -> Generator[Picture]:
    """`is_wanted` is asked about each range in turn. Frames of an unwanted one come without pixels."""
    done = None
    if track.codec_name in _SEPARABLE:
        track.rewind(shortcuts.decoder_options)
        decoder = RangeDecoder(track.codec, scaler, shortcuts)
        ranges = split_ranges(track.packets(), MOST_BYTES // (3 * scaler.size.width * scaler.size.height))
        workers = min(threads, max(2, _PIXELS_AT_ONCE // (picture.width * picture.height)))
        results = _side_by_side(decoder, ranges, is_wanted, workers, threads)
        with suppress(IrregularStreamError), closing(results):
            for part, pictures in results:
                yield from pictures
                done = part if pictures else done
            return
    track.rewind(shortcuts.decoder_options)
    frames = track.decode(islice(track.packets(), done.first_packet if done else 0, None))
    yield from track.stamp(_after(frames, done.frames[-1]) if done else frames, scaler)


def _after(frames: Iterator[VideoFrame], last: Picture) -> Iterator[VideoFrame]:
    previous = None
    for frame in frames:
        if (
            frame.pts is None
            or frame.pts > (last.timestamp or 0)
            or (previous is not None and frame.pts <= previous)
        ):
            return chain([frame], frames)
        previous = frame.pts
    return frames


def _side_by_side(
    decoder: RangeDecoder, ranges: Iterable[PacketRange], is_wanted: IsWanted, workers: int, threads: int
) -> Generator[DecodedRange]:
    if workers == 1:
        yield from (decoder.decode(part, is_wanted(part.frames), 1) for part in ranges)
        return
    pool = ThreadPoolExecutor(workers, "sbdkit-range")
    running: deque[Future[DecodedRange]] = deque()
    try:
        for part in ranges:
            share = threads if part.is_last else threads // workers  # the last would leave cores idle
            running.append(pool.submit(decoder.decode, part, is_wanted(part.frames), share))
            if len(running) > 2 * workers:
                yield running[0].result()
                running.popleft()
    except IrregularStreamError:
        # What came before still counts, so that the result is the same with any number of threads.
        yield from (future.result() for future in running)
        raise
    else:
        yield from (future.result() for future in running)
    finally:
        pool.shutdown(cancel_futures=True)

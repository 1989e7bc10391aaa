"""The quick way through a file: ranges side by side, each checked against its packets.

A range must give exactly the frames that its packets announce, in order and without complaint. At the
first that does not, plain decoding takes over from the range before, so both ways number frames alike.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain, islice

from av import VideoFrame

from sbdkit.video.frames import Picture, Size
from sbdkit.video.range_decoder import DecodedRange, RangeDecoder
from sbdkit.video.ranges import MOST_BYTES, IrregularStreamError, PacketRange, split_ranges
from sbdkit.video.scaling import Scaler
from sbdkit.video.selection import Selection
from sbdkit.video.shortcuts import Shortcuts
from sbdkit.video.track import Track

# These keep all that a new decoder needs in their extradata or their keyframes.
_SEPARABLE = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video"}
_PIXELS_AT_ONCE = 3 * 1920 * 1080  # each decoder holds several frames

_Job = tuple[PacketRange, set[int | None]]  # a range, and the timestamps wanted from it


def quick_pictures(
    track: Track, scaler: Scaler, shortcuts: Shortcuts, picture: Size, threads: int, selection: Selection
) -> Generator[Picture]:
    """Every frame. Those outside the selection may come without pixels."""
    done, frames_done = None, 0
    if track.codec_name in _SEPARABLE:
        decoder = RangeDecoder(track.codec, scaler, shortcuts)
        ranges = split_ranges(track.undecoded_packets())
        jobs = ((part, _bounded(selection.among(part.frames), scaler.size)) for part in ranges)
        workers = min(threads, max(2, _PIXELS_AT_ONCE // (picture.width * picture.height)))
        results = _side_by_side(decoder, jobs, workers, threads)
        with suppress(IrregularStreamError), closing(results):
            for part, pictures in results:
                yield from pictures
                done, frames_done = part if pictures else done, frames_done + len(pictures)
            return
    track.rewind(shortcuts.decoder_options)
    frames = track.decode(islice(track.packets(), done.first_packet if done else 0, None))
    rest = _after(frames, done.frames[-1]) if done else frames
    yield from track.stamp(rest, selection.sparing(scaler, frames_done))


def _bounded(wanted: set[int | None], size: Size) -> set[int | None]:
    """A range's pictures are held in memory together."""
    if len(wanted) * 3 * size.width * size.height > MOST_BYTES:
        raise IrregularStreamError
    return wanted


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


def _marking_last(jobs: Iterable[_Job], count: int) -> Iterator[tuple[_Job, bool]]:
    """Each job, and whether it is among the last `count`."""
    held: deque[_Job] = deque()
    try:
        for job in jobs:
            held.append(job)
            if len(held) > count:
                yield held.popleft(), False
    except IrregularStreamError:
        yield from ((job, False) for job in held)
        raise
    yield from ((job, True) for job in held)


def _side_by_side(
    decoder: RangeDecoder, jobs: Iterable[_Job], workers: int, threads: int
) -> Generator[DecodedRange]:
    if workers == 1:
        yield from (decoder.decode(part, wanted, 1) for part, wanted in jobs)
        return
    pool = ThreadPoolExecutor(workers, "sbdkit-range")
    running: deque[Future[DecodedRange]] = deque()
    try:
        for (part, wanted), is_final in _marking_last(jobs, workers):
            share = threads if is_final else threads // workers  # the last ones would leave cores idle
            running.append(pool.submit(decoder.decode, part, wanted, share))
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

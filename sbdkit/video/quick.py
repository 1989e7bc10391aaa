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
from sbdkit.video.track import Track

# These keep all that a new decoder needs in their extradata or their keyframes.
_SEPARABLE = {"h264", "hevc", "vp8", "vp9", "av1", "mpeg1video", "mpeg2video"}
_FULL_HD = 1920 * 1080

_Job = tuple[PacketRange, set[int | None]]  # a range, and the timestamps wanted from it


def quick_pictures(
    track: Track, scaler: Scaler, picture: Size, threads: int, selection: Selection
) -> Generator[Picture]:
    """Every frame. Those outside the selection may come without pixels."""
    done, frames_done = None, 0
    if track.codec_name in _SEPARABLE:
        decoder = RangeDecoder(track.codec, scaler)
        ranges = split_ranges(track.undecoded_packets())
        jobs = ((part, _bounded(selection.among(part.frames), scaler.size)) for part in ranges)
        workers = min(threads, _most_decoders(picture, track.sample_bytes))
        results = _side_by_side(decoder, jobs, workers, threads)
        with suppress(IrregularStreamError), closing(results):
            for part, pictures in results:
                yield from pictures
                done, frames_done = part if pictures else done, frames_done + len(pictures)
            return
    # What ranges could not decode may be damaged, and only a full decoder reports that.
    track.rewind({})
    frames = track.decode(islice(track.packets(), done.first_packet if done else 0, None))
    rest = _after(frames, done.frames[-1]) if done else frames
    yield from track.stamp(rest, selection.sparing(scaler, frames_done))


def _most_decoders(picture: Size, sample_bytes: int) -> int:
    """Each holds several frames. Up to about 1080p, the process should stay under 300 MB."""
    pixels = picture.width * picture.height
    return 2 if pixels > 1.5 * _FULL_HD else max(1, 3 * _FULL_HD // (pixels * sample_bytes))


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


def _with_threads(jobs: Iterable[_Job], workers: int, threads: int) -> Iterator[tuple[_Job, int]]:
    """Each job and its share of the threads. The last ones get more, since they would leave cores idle."""
    held: deque[_Job] = deque()
    try:
        for job in jobs:
            held.append(job)
            if len(held) > workers:
                yield held.popleft(), threads // workers
    except IrregularStreamError:
        yield from ((job, threads // workers) for job in held)
        raise
    yield from ((job, max(2, threads // len(held))) for job in held)


def _side_by_side(
    decoder: RangeDecoder, jobs: Iterable[_Job], workers: int, threads: int
) -> Generator[DecodedRange]:
    if workers == 1:
        yield from (decoder.decode(part, wanted, threads) for part, wanted in jobs)
        return
    pool = ThreadPoolExecutor(workers, "sbdkit-range")
    running: deque[Future[DecodedRange]] = deque()
    try:
        for (part, wanted), share in _with_threads(jobs, workers, threads):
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

"""How the time and the memory of `sbdkit detect` grow with a video's length."""

from sbdkit.bench.peers import SCDET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import encoded, looped

ORDER = 13


def run(bench: Bench) -> Section:
    source = bench.largest_video()
    piece = encoded(source, "H.264", 240, 1 if bench.quick else 15, bench.inputs)
    clips = [looped(piece, seconds, bench.inputs) for seconds in ((2, 20) if bench.quick else (300, 7200))]
    method = f"One piece of video, looped to two lengths. {describe_peers([SCDET])}"
    return bench.measure("Length and memory", method, [detection_case(clip, [SCDET], 1) for clip in clips])

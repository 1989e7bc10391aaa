"""`sbdkit detect` beside TransNetV2, which takes long enough to be a suite of its own."""

from sbdkit.bench.peers import TRANSNET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import describe, looped, opening

ORDER = 11


def run(bench: Bench) -> Section:
    video = min(bench.videos, key=lambda video: abs(describe(video).height - 360))
    clip = opening(video, 2, bench.inputs) if bench.quick else looped(video, 90, bench.inputs)
    method = f"The video nearest to 360p. {describe_peers([TRANSNET])}"
    return bench.measure("TransNetV2", method, [detection_case(clip, [TRANSNET], repeats=3)])

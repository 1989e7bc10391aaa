"""`sbdkit detect` beside TransNetV2, which takes long enough to be a suite of its own."""

from sbdkit.bench.peers import TRANSNET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import looped, opening

ORDER = 11


def run(bench: Bench) -> Section:
    video = bench.video_nearest(360)
    lengths = {90: 3, 300: 1}  # seconds, and how many runs
    cases = (
        [detection_case(opening(video, 2, bench.inputs), [TRANSNET])]
        if bench.quick
        else [
            detection_case(looped(video, each, bench.inputs), [TRANSNET], runs)
            for each, runs in lengths.items()
        ]
    )
    return bench.measure(
        "TransNetV2", f"The video nearest to 360p, looped. {describe_peers([TRANSNET])}", cases
    )

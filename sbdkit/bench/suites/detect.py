"""`sbdkit detect` beside its peers on the videos given."""

from sbdkit.bench.peers import PYSCENEDETECT, SCDET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import looped, opening

ORDER = 10


def run(bench: Bench) -> Section:
    peers = [PYSCENEDETECT, SCDET]
    seconds = 1 if bench.quick else 90
    clips = [looped(video, seconds, bench.inputs) for video in bench.videos]
    clips += [opening(video, 5, bench.inputs) for video in bench.videos if not bench.quick]
    method = (
        f"`sbdkit detect VIDEO --json` on each video, looped without encoding to {seconds} s or more"
        f"{'' if bench.quick else ', and on its first 5 s'}. {describe_peers(peers)}"
    )
    return bench.measure("One video", method, [detection_case(clip, peers) for clip in clips])

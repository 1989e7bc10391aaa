"""`sbdkit detect` beside its peers on other codecs and sizes."""

from sbdkit.bench.peers import PYSCENEDETECT, SCDET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import encoded, looped

ORDER = 12

# Codec, height, seconds encoded, seconds after looping
_ENCODES = [
    ("HEVC", 720, 15, 90),
    ("VP9", 720, 15, 90),
    ("AV1", 720, 15, 90),
    ("MPEG-2", 720, 15, 90),
    ("H.264", 240, 15, 90),
    ("H.264", 2160, 5, 15),
]


def run(bench: Bench) -> Section:
    peers = [PYSCENEDETECT, SCDET]
    source = bench.largest_video()
    encodes = [(codec, 240, 1, 1) for codec, *_ in _ENCODES[:-1]] if bench.quick else _ENCODES
    clips = [
        looped(encoded(source, codec, height, seconds, bench.inputs), total, bench.inputs)
        for codec, height, seconds, total in encodes
    ]
    method = f"The start of the largest video, encoded again and looped. {describe_peers(peers)}"
    return bench.measure("Codecs and sizes", method, [detection_case(clip, peers, 3) for clip in clips])

"""`sbdkit detect` beside its peers on the files that editors and archives hold."""

from sbdkit.bench.peers import PYSCENEDETECT, SCDET, describe_peers, detection_case
from sbdkit.bench.suite import Bench, Section
from sbdkit.bench.videos import encoded, images, looped

ORDER = 13

# Seconds encoded, and seconds after looping: each takes a few seconds to decode.
_ENCODES = {
    "ProRes 422": (6, 24),
    "DNxHR SQ": (6, 24),
    "DV": (6, 60),
    "MJPEG": (6, 36),
    "FFV1": (6, 6),
    "XDCAM HD422": (6, 36),
}
_IMAGES = {"JPEG": (150, 900), "PNG": (75, 300), "DPX": (25, 300)}  # different ones, and all


def run(bench: Bench) -> Section:
    peers, source, folder = [PYSCENEDETECT, SCDET], bench.largest_video(), bench.inputs
    height = 240 if bench.quick else 1080
    clips = []
    for codec, lengths in _ENCODES.items():
        seconds, total = (0.2, 0.2) if bench.quick else lengths
        clips.append(
            looped(encoded(source, codec, height, seconds, folder), total, folder)._replace(codec=codec)
        )
    for kind, counts in _IMAGES.items():
        clips.append(images(source, kind, height, *((2, 5) if bench.quick else counts), folder))
    method = f"The start of the largest video, encoded again and looped. {describe_peers(peers)}"
    return bench.measure("Editors' files", method, [detection_case(clip, peers, 3) for clip in clips])

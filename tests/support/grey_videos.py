"""Videos of flat grey frames, and a detector whose findings in them are known."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors import Findings
from sbdkit.video import Size, write_video

CRASH, HANG = 20, 235  # grey levels at which a video makes `JumpDetector` misbehave


def write_greys(path, levels):
    write_video(Path(path), (np.full((36, 64, 3), level, np.uint8) for level in levels), crf=0)
    return Path(path)


def write_cut(path, pre_frame, first_level=60):
    return write_greys(path, [first_level] * (pre_frame + 1) + [160] * 10)


class JumpDetector:
    """Proposes a cut at each jump in brightness, scoring 1 for 100 levels. It notes each scan in `log`."""

    name = "jump"
    threshold = 0.5
    frame_size = Size(16, 16)

    def __init__(self, log=None, weights_hash="1", hangs=True):
        self.log, self.weights_hash, self.hangs = log, weights_hash, hangs

    def scan(self, batches):
        levels = np.concatenate([batch.pixels.mean(axis=(1, 2, 3)) for batch in batches])
        if self.log:
            with Path(self.log).open("a") as log:
                log.write(f"{len(levels)}\n")
        if abs(levels[0] - CRASH) < 3:
            os.kill(os.getpid(), signal.SIGSEGV)
        if abs(levels[0] - HANG) < 3 and self.hangs:
            time.sleep(600)
        scores = np.minimum(np.abs(np.diff(levels, append=levels[-1])) / 100, 1).astype(np.float32)
        cuts = [int(frame) for frame in np.flatnonzero(scores > 0.08)]
        yield Findings(
            [Transition(Kind.SHARP, frame, frame + 1, float(scores[frame])) for frame in cuts], scores
        )

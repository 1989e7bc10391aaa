"""Short edits of moving photographs, in memory, for testing detectors."""

from functools import cache

import cv2
import numpy as np

from sbdkit.synth.scenes import PHOTOGRAPHS, photograph
from sbdkit.video import FrameBatch

_photograph = cache(photograph)


def shot(number, frames, size):
    """A slow pan to and fro."""
    picture = _photograph(list(PHOTOGRAPHS)[number % len(PHOTOGRAPHS)])
    picture = cv2.resize(picture, (200, 150), interpolation=cv2.INTER_AREA)
    lefts = [abs(frame % 160 - 80) // 2 for frame in range(frames)]
    return np.stack([cv2.resize(picture[:, x : x + 160], size, interpolation=cv2.INTER_AREA) for x in lefts])


def joined(kind, pre, post, frames, size):
    old, new = shot(0, frames, size).astype(float), shot(1, frames, size).astype(float)
    progress = np.clip((np.arange(frames) - pre) / (post - pre), 0, 1)[:, None, None, None]
    if kind == "fade":
        return (np.where(progress < 0.5, old, new) * abs(2 * progress - 1)).astype(np.uint8)
    if kind == "wipe":
        progress = progress > (np.arange(size.width)[:, None] + 0.5) / size.width
    return (old + progress * (new - old)).astype(np.uint8)


def scan(detector, pixels, batch_frames=128):
    """All the candidates, and the score of each frame."""
    parts = [np.arange(len(pixels))[at : at + batch_frames] for at in range(0, len(pixels), batch_frames)]
    findings = list(detector.scan(FrameBatch(pixels[part], part, part / 25) for part in parts))
    scores = [score for found in findings for score in found.frame_scores]
    return [row for found in findings for row in found.candidates], scores


def detections(detector, pixels):
    return [row for row in scan(detector, pixels)[0] if row.passes(detector.threshold)]

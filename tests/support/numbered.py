"""A video whose frames all differ, and the comparison of a browser's picture with them."""

import base64

import numpy as np

from sbdkit.video import Size, read_frames, write_video

SIZE = Size(32, 18)
_PIXELS = """(node) => {
  const pen = new OffscreenCanvas(32, 18).getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(node, 0, 0, 32, 18);
  return btoa(String.fromCharCode(...pen.getImageData(0, 0, 32, 18).data));
}"""


def write_numbered(path, frames=60):
    blocks = np.random.default_rng(0).integers(30, 220, (frames, 3, 4, 1), np.uint8)
    write_video(path, blocks.repeat(24, 1).repeat(32, 2).repeat(3, 3), crf=10)
    return path


def distances(locator, video):
    """From what a canvas, image or player shows to each frame that our decoder gives."""
    shown = np.frombuffer(base64.b64decode(locator.evaluate(_PIXELS)), np.uint8).reshape(18, 32, 4)[..., :3]
    return np.abs(read_frames(video, SIZE).astype(int) - shown).mean(axis=(1, 2, 3))


def frame_shown(locator, video):
    gaps = distances(locator, video)
    assert gaps.min() < 12
    return int(gaps.argmin())

"""Decoding and encoding, all through PyAV."""

from sbdkit.video.decoder import Source, VideoReader, frames_at, read_frames
from sbdkit.video.encoder import write_video
from sbdkit.video.frames import Crop, FrameBatch, Size
from sbdkit.video.paths import find_videos, is_image_folder, is_url
from sbdkit.video.timeline import Timeline

__all__ = [
    "Crop",
    "FrameBatch",
    "Size",
    "Source",
    "Timeline",
    "VideoReader",
    "find_videos",
    "frames_at",
    "is_image_folder",
    "is_url",
    "read_frames",
    "write_video",
]

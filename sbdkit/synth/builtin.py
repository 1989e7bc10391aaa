"""The built-in footage: short takes that are drawn once and kept in the cache folder."""

from fractions import Fraction

import numpy as np

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.version import __version__
from sbdkit.core.workspace import cache_folder
from sbdkit.synth.job import QUICK_ENCODING
from sbdkit.synth.scenes import DRAWINGS, PHOTOGRAPHS, film, photograph
from sbdkit.video import Size, write_video

_SIZE = Size(256, 144)
_FRAMES = 125
_RATE = Fraction(25)
_TAKES_OF_A_PHOTOGRAPH = 3
_DRAWINGS_OF_A_KIND = 6


def builtin_footage(progress: Progress = no_progress) -> Dataset:
    """Synthetic clips without transitions. Those of one photograph form a group."""
    folder = cache_folder() / f"builtin-{__version__}"
    scenes = [(name, take) for name in PHOTOGRAPHS for take in range(_TAKES_OF_A_PHOTOGRAPH)]
    scenes += [(name, take) for name in DRAWINGS for take in range(_DRAWINGS_OF_A_KIND)]
    videos = []
    for seed, (scene, take) in enumerate(scenes):
        name = f"{scene}-{take}"
        path = folder / f"{name}.mp4"
        if not path.exists():
            rng = np.random.default_rng(seed)
            backdrop = photograph(scene) if scene in PHOTOGRAPHS else DRAWINGS[scene](rng)
            write_video(path, film(backdrop, rng, _SIZE, _FRAMES), _RATE, options=QUICK_ENCODING)
        group = scene if scene in PHOTOGRAPHS else name
        videos.append(Video(name, (), path, _FRAMES, _RATE, *_SIZE, group=group))
        progress("Drawing footage", len(videos), len(scenes))
    return Dataset("built-in footage", tuple(videos))

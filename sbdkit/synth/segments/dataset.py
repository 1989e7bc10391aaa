"""Segments as a torch `Dataset`, rendered on demand."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from sbdkit.core.transitions import Kind, Transition
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.segments.rows import Label, Segments, frame_rows
from sbdkit.synth.targets import frame_targets
from sbdkit.video.frames import Size

_KINDS: dict[int, Kind] = {Label.GRADUAL: Kind.DISSOLVE, Label.SHARP: Kind.SHARP, Label.WIPE: Kind.WIPE}


class SegmentDataset(Dataset[tuple[Tensor, Any]]):
    """Each item is uint8 frames of shape (16, height, width, RGB), and their `Label` as an int.

    `segments` is a plan, or the folder that `sbdkit synth` wrote one to. Only its source videos are read.
    With `per_frame`, `FrameTargets` take the place of the label.
    """

    def __init__(
        self,
        segments: Segments | str | os.PathLike[str],
        split: str | None = None,
        *,
        size: tuple[int, int] | None = None,
        device: str = "cpu",
        per_frame: bool = False,
    ) -> None:
        if not isinstance(segments, Segments):
            from sbdkit.synth.segments.manifest import load_segments

            segments = load_segments(segments)
        self.segments = replace(
            segments.split(split) if split else segments, size=Size(*size or segments.size)
        )
        self.device, self.per_frame = device, per_frame

    @cached_property
    def _renderer(self) -> Renderer:
        footage = FootageCache(self.segments.paths, self.segments.size)
        return Renderer(footage, self.segments.size, self.segments.mattes(), self.device)

    def __getstate__(self) -> dict[str, Any]:
        return {"segments": self.segments, "device": self.device, "per_frame": self.per_frame}

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> tuple[Tensor, Any]:
        row = self.segments.rows[[index]]
        frames, label = self._renderer.render(frame_rows(row)), int(row["label"][0])
        if not self.per_frame:
            return frames, label
        span = int(row["pre_frame"][0]), int(row["post_frame"][0])
        transitions = [Transition(_KINDS[label], *span)] if label in _KINDS else []
        return frames, frame_targets(transitions, len(frames), self.device)

    def sampler(self, seed: int = 0) -> Sampler[int]:
        """A new random order each epoch, which finishes one pool of footage before it starts on another.

        Use it in place of `shuffle=True` when the footage is larger than the cache.
        """
        return _PoolSampler(self.segments, seed)


class _PoolSampler(Sampler[int]):
    def __init__(self, segments: Segments, seed: int) -> None:
        self._pools = segments.rows["pool"]
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self._pools)

    def __iter__(self) -> Iterator[int]:
        turns = self._rng.permutation(self._pools.max(initial=0) + 1)[self._pools]
        return map(int, np.lexsort([self._rng.random(len(turns)), turns]))

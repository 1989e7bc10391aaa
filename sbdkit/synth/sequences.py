"""Long edited sequences as a torch `Dataset`, planned and rendered on demand."""

import operator
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.transitions import Transition
from sbdkit.core.workspace import WorkspaceLike
from sbdkit.synth.edits import EFFECTS, Editor
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.sources import SourceLike, load_source, without_unreadable
from sbdkit.synth.splits import DEFAULT_MARGIN, check_seed, side_takes
from sbdkit.synth.targets import FrameTargets, frame_targets, ignoring_invisible
from sbdkit.synth.videos import MIN_TAKE_FRAMES, Editing
from sbdkit.video.frames import Size

MAX_SEQUENCE_BYTES = 2_000_000_000
_SIDES = range(16, 1921)
_MAX_OVERSAMPLED_SIDE = 128


class SequenceDataset(Dataset[tuple[Tensor, FrameTargets]]):
    """Each item is uint8 frames of shape (frames, height, width, RGB), and their `FrameTargets`.

    An item depends on the arguments and its index alone, so workers change nothing and there is no need to
    shuffle. None is stored: ask for as many as training will use, instead of repeating epochs.

    Args:
        source: Whatever `load_source` takes or gives. By default the built-in footage.
        count: The number of sequences.
        split: `train` or `test`. They share no group of footage, and are the sides that `sbdkit synth` uses.
        frames: The length of each sequence.
        size: The width and height that frames are stretched to, each from 16 to 1920.
        seed: Another gives other sequences from the same side of the footage.
        effects: The graduals to use, by name. By default all; with none, every transition is a cut.
        distractions: Times the usual rate of flashes, shake, captions and other hard negatives, up to 10.
        mattes: A folder of luma wipes, in place of the built-in ones.
        hold_out: Families of mattes that only `test` uses.
        margin: Frames kept clear of the source's own transitions.
        workspace: Where a dataset is found by name.
    """

    def __init__(
        self,
        source: SourceLike = None,
        count: int = 10_000,
        *,
        split: str = "train",
        frames: int = 128,
        size: tuple[int, int] = (48, 27),
        seed: int = 0,
        effects: Sequence[str] | None = None,
        distractions: float = 1.0,
        mattes: str | os.PathLike[str] | None = None,
        hold_out: Sequence[str] = (),
        margin: int = DEFAULT_MARGIN,
        workspace: WorkspaceLike = None,
    ) -> None:
        self.count, self.frames, self.size, self.seed, self.split = count, frames, Size(*size), seed, split
        self._check()
        self._mattes = None if mattes is None else Path(mattes)
        effects = tuple(EFFECTS if effects is None else effects)
        editing = Editing(frames, effects=effects, distractions=distractions, hold_out=hold_out)
        style = editing.styles(load_mattes(self._mattes))[split == "test"]

        footage = load_source(source, workspace=workspace)
        takes = side_takes(footage, split, margin, MIN_TAKE_FRAMES)
        # Twice a small size leaves room to crop, and halving it is an exact area average.
        scale = 2 if max(self.size) <= _MAX_OVERSAMPLED_SIDE else 1
        paths = [video.path for video in footage.videos if video.path]
        self._footage = FootageCache(paths, Size(scale * self.size.width, scale * self.size.height))
        self._editor = Editor(takes, self._footage, style)
        needed = sum(footage.videos[clip].frames or 0 for clip in {take.clip for take in takes})
        if (needed := needed * self._footage.frame_bytes) > self._footage.limit_bytes:
            warn(
                f"{footage.name} takes {needed / 1e9:.1f} GB when decoded, more than the cache holds, so it "
                "will be decoded again and again: raise SBDKIT_CACHE_GB, or use a smaller size or source"
            )

    def _check(self) -> None:
        check_seed(self.seed)
        width, height = self.size
        if self.count < 1:
            raise UsageError(f"the number of sequences must be 1 or more, not {self.count}")
        if width not in _SIDES or height not in _SIDES:
            raise UsageError(f"frame sides must be from {_SIDES[0]} to {_SIDES[-1]}, not {width}x{height}")
        if self.frames * width * height * 3 > MAX_SEQUENCE_BYTES:
            raise UsageError(
                f"{self.frames:,} frames of {width}x{height} take over {MAX_SEQUENCE_BYTES / 1e9:.0f} GB: "
                "use fewer or smaller ones"
            )

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._footage, self.size, load_mattes(self._mattes))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_renderer"}

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Tensor, FrameTargets]:
        pixels, rows = self.sequence(index)
        return torch.from_numpy(pixels), frame_targets(rows, self.frames)

    def sequence(self, index: int) -> tuple[NDArray[np.uint8], list[Transition]]:
        """An item's frames with its transitions and ignore ranges, for targets of your own."""
        if not -self.count <= (index := operator.index(index)) < self.count:
            raise IndexError(f"no sequence {index}: there are {self.count:,}")
        editor, pixels = self._editor, np.empty((self.frames, *self.size[::-1], 3), np.uint8)
        while True:
            rng = np.random.default_rng([self.split == "test", index % self.count, self.seed])
            try:
                edit = editor.plan(self.frames, rng)
                for place, frame in enumerate(self._renderer.frames(edit.rows)):
                    pixels[place] = frame
                return pixels, ignoring_invisible(edit.transitions, pixels)
            except InputError as error:
                # Forgotten after this item, or the next would depend on what its worker had met.
                editor = Editor(
                    without_unreadable(editor.takes, self._footage, error), self._footage, editor.style
                )

"""The one renderer: frame rows to pixels, a batch at a time, on a CPU or a GPU.

Each step touches only the rows that ask for it, and no row's pixels depend on the rest of its batch.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as functional
from numpy.typing import NDArray
from torch import Tensor

from sbdkit.synth.footage import Footage
from sbdkit.synth.mattes import MATTES, Matte
from sbdkit.synth.plan import NO_CLIP, Mix, Rows, is_plain
from sbdkit.synth.stencils import stencil
from sbdkit.video.frames import Size

_SMEAR_TAPS = (-0.5, -0.33, -0.17, 0.17, 0.33, 0.5)
_NOISE_PATTERNS = 61
_NOISE_TILE = 256  # larger pictures repeat their grain, or its patterns would take gigabytes
_HARD_EDGE = 1e-4
_MATTE_BYTES = 64_000_000
_PIXELS_AT_ONCE = 400_000


class Renderer:
    """Pictures are (rows, RGB, height, width) floats from 0 to 1 until the last step."""

    def __init__(
        self, footage: Footage, size: Size, mattes: Sequence[Matte] = MATTES, device: str = "cpu"
    ) -> None:
        self.footage = footage
        self.size = size
        self.mattes = mattes
        self.device = torch.device(device)
        kept_mattes = max(2, _MATTE_BYTES // (12 * size.width * size.height))
        self._matte: Callable[[int, bool, int], Tensor] = lru_cache(kept_mattes)(self._draw_matte)

    def frames(self, rows: Rows) -> Iterator[NDArray[np.uint8]]:
        """One frame after another on a CPU, drawn in batches small enough to stay in its cache."""
        # Once glibc has freed a block this large, it keeps smaller ones instead of mapping each tensor anew.
        np.empty(30_000_000, np.uint8)
        step = max(1, _PIXELS_AT_ONCE // (self.size.width * self.size.height))
        for start in range(0, len(rows), step):
            yield from self.render(rows[start : start + step]).numpy()

    def render(self, rows: Rows) -> Tensor:
        """Draw `plan.FRAME` rows as uint8 (rows, height, width, RGB)."""
        plain = is_plain(rows) & (self.footage.size == self.size)
        if not plain.any():
            return self._draw(rows)
        if plain.all():
            return self._composite(rows)
        frames = torch.empty(len(rows), *self.size[::-1], 3, dtype=torch.uint8, device=self.device)
        for draw, at in ((self._composite, np.flatnonzero(plain)), (self._draw, np.flatnonzero(~plain))):
            frames[at] = draw(rows[at])
        return frames

    def _composite(self, rows: Rows) -> Tensor:
        """Plain rows keep the footage's layout, as grey pictures three times as wide: far less copying."""
        frames = self._read(rows["old"]["picture"])
        wide = frames.flatten(2)[:, None]
        mixes = np.where(rows["progress"] > 0, rows["mix"].astype(int), -1)
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(mixes)) + 1, len(rows)]):
            if mixes[start] >= 0:
                old, run = wide[start:stop], rows[start:stop]
                new = self._read(run["new"]["picture"]).view_as(old)
                old.copy_(self._mix_by(Mix(mixes[start]), old.float(), new.float(), run).round_())
        return frames

    def _draw(self, rows: Rows) -> Tensor:
        frames = self._side(rows["old"])
        if (at := _chosen(rows["progress"] > 0)) is not None:
            frames[at] = self._mix(frames[at], rows[at])
        self._overlay(frames, rows["overlay"])
        if (at := _chosen((rows["exposure"] != 1) | (rows["veil"] > 0))) is not None:
            exposed = (frames[at] * self._values(rows["exposure"][at])).clamp_(0, 1)
            frames[at] = exposed.lerp_(self._values(rows["veil_colour"][at]), self._values(rows["veil"][at]))
        self._add_noise(frames, rows["blotches"], rows["blotch_seed"], coarse=True)
        self._add_borders(frames, rows)
        self._add_noise(frames, rows["grain"], rows["grain_seed"], coarse=False)
        return torch.stack(frames.mul_(255).round_().clamp_(0, 255).to(torch.uint8).unbind(1), -1)

    def _values(self, values: NDArray[Any]) -> Tensor:
        """One number or colour per row, shaped to broadcast over pictures."""
        return torch.from_numpy(np.array(values, np.float32)).to(self.device).reshape(len(values), -1, 1, 1)

    def _side(self, sides: Rows) -> Tensor:
        frames = self._picture(sides["picture"])
        self._overlay(frames, sides["overlay"])
        return frames

    def _picture(self, pictures: Rows) -> Tensor:
        filmed = np.flatnonzero(pictures["clip"] != NO_CLIP)
        if len(filmed) == len(pictures):
            frames = self._film(pictures)
        else:
            frames = torch.zeros(len(pictures), 3, self.size.height, self.size.width, device=self.device)
            if filmed.size:
                frames[filmed] = self._film(pictures[filmed])
        self._grade(frames, pictures)
        return frames

    def _read(self, pictures: Rows) -> Tensor:
        clips = set(pictures["clip"].tolist())
        if len(clips) == 1:
            return torch.from_numpy(self.footage.read(clips.pop(), pictures["frame"])).to(self.device)
        source = np.empty((len(pictures), self.footage.size.height, self.footage.size.width, 3), np.uint8)
        for clip in clips:
            at = pictures["clip"] == clip
            source[at] = self.footage.read(clip, pictures["frame"][at])
        return torch.from_numpy(source).to(self.device)

    def _film(self, pictures: Rows) -> Tensor:
        pixels = self._read(pictures).float().permute(0, 3, 1, 2)
        placements = pictures["placement"]
        moved = (placements["zoom"] != 1).any(1) | placements["centre"].any(1) | (placements["angle"] != 0)
        if self.footage.size != self.size:
            frames = self._sample(pixels, placements)
        else:
            # Real planes: over a permuted view, each step with a value per colour is several times slower.
            frames = pixels.clone(memory_format=torch.contiguous_format)
            if (at := _chosen(moved)) is not None:
                frames[at] = self._sample(pixels[at], placements[at])
        if (at := _chosen(np.count_nonzero(pictures["smear"], axis=1))) is not None:
            frames[at] = self._smear(frames[at], pixels[at], pictures[at])
        return frames.div_(255)

    def _smear(self, sharp: Tensor, pixels: Tensor, pictures: Rows) -> Tensor:
        for tap in _SMEAR_TAPS:
            placements = pictures["placement"].copy()
            placements["centre"] += tap * pictures["smear"][:, :2]
            placements["zoom"] *= np.exp(tap * pictures["smear"][:, 2:])
            sharp += self._sample(pixels, placements)
        return sharp / (len(_SMEAR_TAPS) + 1)

    def _sample(self, pixels: Tensor, placements: Rows, outside: str = "reflection") -> Tensor:
        return functional.grid_sample(
            pixels, self._grid(placements), padding_mode=outside, align_corners=False
        )

    def _grid(self, placements: Rows) -> Tensor:
        """Where in its source each output pixel lies, as (rows, height, width, xy)."""
        cos, sin, zoom = np.cos(placements["angle"]), np.sin(placements["angle"]), placements["zoom"]
        along_x = self._values(np.stack([cos, sin], 1) / zoom[:, :1])
        along_y = self._values(np.stack([-sin, cos], 1) / zoom[:, 1:])
        x, y = ((torch.arange(side, device=self.device) + 0.5) * 2 / side - 1 for side in self.size)
        return (along_x * x + (along_y * y[:, None] + self._values(placements["centre"]))).permute(0, 2, 3, 1)

    def _grade(self, frames: Tensor, pictures: Rows) -> None:
        if (at := _chosen(pictures["defocus"])) is not None:
            radius = max(1, self.size.width // 16)
            soft = _running_mean(_running_mean(frames[at], radius, 2), radius, 3)
            frames[at] = frames[at].lerp_(soft, self._values(pictures["defocus"][at]))
        if (at := _chosen(pictures["saturation"] != 1)) is not None:
            coloured = frames[at]
            frames[at] = _luma(coloured).lerp(coloured, self._values(pictures["saturation"][at])).clamp_(0, 1)
        if (at := _chosen(pictures["levels"])) is not None:
            levels = self._values(pictures["levels"][at])
            frames[at] = (frames[at] * levels).round_() / levels
        if (pictures["gain"] != 1).any() or pictures["lift"].any():
            frames.mul_(self._values(pictures["gain"])).add_(self._values(pictures["lift"])).clamp_(0, 1)

    def _overlay(self, frames: Tensor, overlays: Rows) -> None:
        if (at := _chosen(overlays["opacity"])) is None:
            return
        overlays = overlays[at]
        drawn = np.stack([stencil(number, self.footage.size) for number in overlays["stencil"].tolist()])
        shapes = torch.from_numpy(drawn).to(self.device)
        opacity = self._sample(shapes[:, None] / 255, overlays["placement"], outside="zeros")
        frames[at] = frames[at].lerp_(
            self._picture(overlays["fill"]), opacity * self._values(overlays["opacity"])
        )

    def _mix(self, old: Tensor, rows: Rows) -> Tensor:
        new = self._side(rows["new"])
        for mix in np.unique(rows["mix"]):
            at = _places(rows["mix"] == mix)
            old[at] = self._mix_by(Mix(mix), old[at], new[at], rows[at])
        return old

    def _mix_by(self, mix: Mix, old: Tensor, new: Tensor, rows: Rows) -> Tensor:
        progress = self._values(rows["progress"])
        match mix:
            case Mix.BLEND:
                return old.lerp_(new, progress)
            case Mix.ADD:
                return (old * (2 - 2 * progress).clamp(max=1) + new * (2 * progress).clamp(max=1)).clamp_(
                    0, 1
                )
            case Mix.COVER:
                inside = 1 - self._grid(rows["cover"]).abs().amax(-1)[:, None]
                edge = self._values(2 * np.maximum(rows["softness"], _HARD_EDGE))
                return old.lerp_(new, (inside / edge + 0.5).clamp_(0, 1))
            case Mix.LUMA_KEY:
                return self._wipe(old, new, 1 - _luma(old), rows)
            case Mix.MATTE:
                mattes = zip(rows["matte"].tolist(), rows["reverse"].tolist(), strict=True)
                arrival = torch.stack([self._matte(*matte, old.shape[-1]) for matte in mattes])
                return self._wipe(old, new, arrival[:, None], rows)

    def _wipe(self, old: Tensor, new: Tensor, arrival: Tensor, rows: Rows) -> Tensor:
        softness = self._values(np.maximum(rows["softness"], _HARD_EDGE))
        edge_width = self._values(rows["edge_width"])
        passed = self._values(rows["progress"]) * (1 + softness + edge_width) - arrival
        if (at := _chosen(rows["edge_width"])) is not None:  # the border runs ahead of the new side
            edge = (passed[at] / softness[at]).clamp_(0, 1)
            old[at] = old[at].lerp_(self._values(rows["edge_colour"][at]), edge)
        return old.lerp_(new, passed.sub_(edge_width).div_(softness).clamp_(0, 1))

    def _draw_matte(self, index: int, reverse: bool, width: int) -> Tensor:
        if reverse:
            return 1 - self._matte(index, False, width)
        times = self.mattes[index].draw(self.size).repeat(width // self.size.width, axis=1)
        return torch.from_numpy(times).to(self.device)

    def _add_borders(self, frames: Tensor, rows: Rows) -> None:
        boxed = (rows["window"] != 1).any(1)
        for window in np.unique(rows["window"][boxed], axis=0):
            at = _places((rows["window"] == window).all(1))
            width, height = np.maximum(1, np.round(window * self.size)).astype(int).tolist()
            left, top = (self.size.width - width) // 2, (self.size.height - height) // 2
            inside = functional.interpolate(frames[at], (height, width), mode="bilinear", antialias=True)
            frames[at] = self._values(rows["border_colour"][at])
            frames[at, :, top : top + height, left : left + width] = inside

    def _add_noise(self, frames: Tensor, amounts: NDArray[Any], seeds: NDArray[Any], *, coarse: bool) -> None:
        if (at := _chosen(amounts)) is not None:
            noise = self._noise[int(coarse)][seeds[at] % _NOISE_PATTERNS] * self._values(amounts[at])
            width, height = self.size
            if coarse:
                noise = functional.interpolate(noise, (height, width))
            elif max(self.size) > _NOISE_TILE:
                noise = noise.tile(-(-height // _NOISE_TILE), -(-width // _NOISE_TILE))[..., :height, :width]
            frames[at] += noise

    @cached_property
    def _noise(self) -> tuple[Tensor, Tensor]:
        """Fine and coarse patterns, drawn once so that a row's noise depends on its seeds alone."""
        generator = torch.Generator().manual_seed(0)

        def patterns(height: int, width: int) -> Tensor:
            noise = torch.randn(_NOISE_PATTERNS, 4, height, width, generator=generator)
            return (noise[:, :1] + 0.4 * noise[:, 1:]).to(self.device)

        return patterns(*(min(side, _NOISE_TILE) for side in self.size[::-1])), patterns(10, 16)


def _places(wanted: NDArray[Any]) -> slice | NDArray[np.intp]:
    """An index of the rows that are not zero. Where it can be a slice, pictures need no copying."""
    at = np.flatnonzero(wanted)
    return slice(at[0], at[-1] + 1) if at[-1] - at[0] < len(at) else at


def _chosen(wanted: NDArray[Any]) -> slice | NDArray[np.intp] | None:
    return _places(wanted) if wanted.any() else None


def _running_mean(frames: Tensor, radius: int, axis: int) -> Tensor:
    """Of the pixels within `radius` along one axis, from running sums: any radius costs the same."""
    sums = functional.pad(frames.movedim(axis, -1).cumsum(-1), (1, 0))
    places = torch.arange(frames.shape[axis], device=frames.device)
    start, stop = (places - radius).clamp(min=0), (places + radius + 1).clamp(max=len(places))
    return ((sums[..., stop] - sums[..., start]) / (stop - start)).movedim(-1, axis)


def _luma(frames: Tensor) -> Tensor:
    return 0.299 * frames[:, :1] + 0.587 * frames[:, 1:2] + 0.114 * frames[:, 2:]

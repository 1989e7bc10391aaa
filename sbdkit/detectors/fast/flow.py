"""Motion compensation inside the network: coarse-to-fine Lucas-Kanade flow, and what it leaves unexplained.

A pan or a passing hand changes many pixels, but flow explains the change. In a wipe or a dissolve it does
not. Nothing here is learnt, and every filter is a pair of matrix products, which all back ends run quickly.
"""

import torch
import torch.nn.functional as functional
from torch import Tensor, nn

CELL_FEATURES = 10
FRAME_FEATURES = CELL_FEATURES + 5

_PICTURE, _HALF, _CELLS, _WINDOWS = (32, 48), (16, 24), (8, 12), (4, 6)
_GLOBAL_SHARE = 0.2  # a window without texture follows the whole picture
_NOISE = 2e-4  # the energy of differences that are only rounding and compression

Shape = tuple[int, int]


def _gaussian(inputs: int, outputs: int, sigma: float) -> Tensor:
    """(inputs, outputs) weights that resample one axis. `sigma` is in input pixels."""
    centres = (torch.arange(outputs) + 0.5) * inputs / outputs - 0.5
    weights = (-0.5 * ((torch.arange(inputs)[:, None] - centres) / sigma) ** 2).softmax(0)
    return weights * (weights > 1e-4)  # denormal numbers would slow every product down


def _derivative(side: int) -> Tensor:
    """Central differences along one axis, in the units of `grid_sample`, where a side is 2 long."""
    return torch.gradient(torch.eye(side), spacing=2 / side, dim=1)[0]


class _Resample(nn.Module):
    down: Tensor
    across: Tensor

    def __init__(self, source: Shape, target: Shape, sigma: float) -> None:
        super().__init__()
        self.register_buffer("down", _gaussian(source[0], target[0], sigma).T.contiguous(), persistent=False)
        self.register_buffer("across", _gaussian(source[1], target[1], sigma), persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        return self.down @ (planes @ self.across)


class _Warp(nn.Module):
    """Samples pictures where a coarser field of flow points."""

    grid: Tensor

    def __init__(self, field: Shape, picture: Shape) -> None:
        super().__init__()
        self.enlarge = _Resample(field, picture, 0.55)
        y, x = torch.meshgrid(*((torch.arange(side) + 0.5) * 2 / side - 1 for side in picture), indexing="ij")
        self.register_buffer("grid", torch.stack([x, y]), persistent=False)
        self._last_y, self._last_x = (1 - 1 / side for side in picture)

    def forward(self, pictures: Tensor, flow: Tensor) -> Tensor:
        # The same as the padding mode "border", for which onnxruntime takes twice as long.
        x, y = (self.enlarge(flow) + self.grid).unbind(1)
        grid = torch.stack([x.clamp(-self._last_x, self._last_x), y.clamp(-self._last_y, self._last_y)], 3)
        return functional.grid_sample(pictures, grid, align_corners=False)


class _LucasKanade(nn.Module):
    """One step: the shift of each window that best explains the difference between two pictures."""

    down: Tensor
    across: Tensor

    def __init__(self, picture: Shape, windows: Shape) -> None:
        super().__init__()
        self.register_buffer("down", _derivative(picture[0]).T.contiguous(), persistent=False)
        self.register_buffer("across", _derivative(picture[1]), persistent=False)
        self.pool = _Resample(picture, windows, 1.7)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        mean, change = (before + after) * 0.5, before - after
        x, y = mean @ self.across, self.down @ mean
        moments = self.pool(torch.cat([x * x, x * y, y * y, x * change, y * change], 1))
        xx, xy, yy, xt, yt = (moments + _GLOBAL_SHARE * moments.mean((2, 3), keepdim=True)).split(1, 1)
        damping = 0.02 * (xx + yy) + 0.01
        xx, yy = xx + damping, yy + damping
        return torch.cat([yy * xt - xy * yt, xx * yt - xy * xt], 1) / (xx * yy - xy * xy)


class FlowFeatures(nn.Module):
    """(sequences, frames, 32, 48) grey pictures of unit contrast, to features of the gap after each frame.

    Gives (all frames, `CELL_FEATURES`, 8, 12) and (all frames, `FRAME_FEATURES`).
    """

    def __init__(self) -> None:
        super().__init__()
        self.surround = _Resample(_PICTURE, _PICTURE, 5)
        self.halve = _Resample(_PICTURE, _HALF, 1.2)
        self.quarter = _Resample(_HALF, _CELLS, 1.3)
        self.coarse_step = _LucasKanade(_CELLS, _WINDOWS)
        self.coarse_warp = _Warp(_WINDOWS, _HALF)
        self.refine = _Resample(_WINDOWS, _CELLS, 0.55)
        self.fine_step = _LucasKanade(_HALF, _CELLS)
        self.warp = _Warp(_CELLS, _PICTURE)
        self.pool = _Resample(_PICTURE, _CELLS, 1.8)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        sequences = int(grey.shape[0])

        def neighbour(planes: Tensor, later: bool) -> Tensor:
            rows = planes.reshape(sequences, -1, *planes.shape[2:])
            parts = [rows[:, 1:], rows[:, -1:]] if later else [rows[:, :1], rows[:, :-1]]
            return torch.cat(parts, 1).reshape(-1, 1, *planes.shape[2:])

        detail = grey.reshape(-1, 1, *_PICTURE)
        detail = detail - self.surround(detail)  # light that changes smoothly is not motion
        half = self.halve(detail)
        quarter = self.quarter(half)
        flow = self.coarse_step(quarter, neighbour(quarter, True))
        flow = self.refine(flow) + self.fine_step(half, self.coarse_warp(neighbour(half, True), flow))

        following = neighbour(detail, True)
        change, residual = following - detail, self.warp(following, flow) - detail
        changed, left, texture = (self.pool(each * each) + _NOISE for each in (change, residual, detail))
        texture = texture + neighbour(texture, True)
        # In a dissolve, each gap leaves the same residual as the one before.
        repeated = self.pool(residual * neighbour(residual, False)) / (left + neighbour(left, False))
        speed = (flow * flow).sum(1, keepdim=True).sqrt()
        cells = torch.cat(
            [
                flow / (speed + 0.01),
                flow / (speed + 0.15) * 2,
                (speed + 0.002).log() * 0.5 + 2,
                left.log() * 0.4 + 2,
                (left / changed).log() * 0.7,
                (left / texture).log() * 0.5 + 1.5,
                (left / (left + texture)) * 4,
                repeated * 4,
            ],
            1,
        )
        # A push is rigid and travels exactly one picture, which the head can add up from the mean flow.
        travel = flow.mean((2, 3), keepdim=True)
        spread = ((flow - travel) ** 2).mean((1, 2, 3)).sqrt()[:, None]
        total = left.mean((2, 3))
        frames = [
            cells.mean((2, 3)),
            (travel.flatten(1) * 8).clamp(-4, 4),
            (spread + 0.001).log() * 0.5 + 2,
            (total / changed.mean((2, 3))).log(),
            (total / texture.mean((2, 3))).log() * 0.5 + 1.5,
        ]
        return cells, torch.cat(frames, 1)

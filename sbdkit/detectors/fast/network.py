"""The `fast` network: an encoder that sees a few frames of pixels, and a head that sees seconds of codes."""

from typing import TypeVar

import torch
import torch.nn.functional as functional
from torch import Tensor, nn

from sbdkit.detectors.fast.flow import CELL_FEATURES, FRAME_FEATURES, FlowFeatures
from sbdkit.detectors.fast.layout import LAGS, OUTPUTS, Architecture

_MOTION_LAYOUT, _EMBEDDING, _THUMBNAIL = 32, 64, 3 * 12 * 8
_AREA_LAGS = (1, 3, 8, 24)
_FINE, _COARSE, _LOOKS, _HEAD = 32, 48, 16, 96  # channels at width 1

Layer = TypeVar("Layer", bound=nn.Module)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _conv_in_time(channels: int, dilation: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, (3, 1), padding=(dilation, 0), dilation=(dilation, 1), bias=False)


def _silent(layer: Layer) -> Layer:
    """The last layer of a branch starts at zero, so that a trained network can grow without a setback."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _branch(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), _silent(nn.Linear(hidden, outputs)))


def _in_floats(inputs: Tensor) -> torch.autocast:
    return torch.autocast("cuda" if inputs.is_cuda else "cpu", enabled=False)


def _mean_and_max(maps: Tensor) -> Tensor:
    return torch.cat([maps.mean((2, 3)), functional.max_pool2d(maps, (4, 6)).flatten(1)], 1)


class PatchStem(nn.Module):
    """A 4×4 convolution of stride 4, as one matrix product over patches, which is far quicker."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.project = nn.Linear(16 * inputs, outputs, bias=False)
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, *parts: Tensor) -> Tensor:
        """Each part of the channels has a product of its own, which costs less than joining them."""
        weights = self.project.weight.split([int(part.shape[-1]) for part in parts], 1)
        first, *others = map(functional.linear, parts, weights)
        maps = sum(others, first).reshape(-1, 8, 12, self.project.out_features)
        return self.normalise(maps.permute(0, 3, 1, 2))


class SpaceTimeBlock(nn.Module):
    """Frames lie along the batch axis, where 2-D convolutions are far quicker on a CPU than 3-D ones."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.space = _conv(channels, channels)
        self.time = nn.Sequential(_conv_in_time(channels, dilation), _silent(nn.BatchNorm2d(channels)))

    def forward(self, maps: Tensor, sequences: int) -> Tensor:
        _, channels, height, width = maps.shape
        # With channels last in memory, neither change of view copies anything.
        by_time = self.space(maps).permute(0, 2, 3, 1).reshape(sequences, -1, height * width, channels)
        mixed = self.time(by_time.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return (maps + mixed.reshape(-1, height, width, channels).permute(0, 3, 1, 2)).relu_()


class Encoder(nn.Module):
    """uint8 (sequences, frames, 32, 48, RGB) to one code a frame: motion, brightness and three likenesses."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        fine, *coarse = architecture.encoder_dilations
        narrow, wide, looks = map(architecture.channels, (_FINE, _COARSE, _LOOKS))
        self.stem = PatchStem(8, narrow)
        self.flow = FlowFeatures() if architecture.flow else None
        if self.flow:
            self.flow_stem = _branch(CELL_FEATURES, 32, narrow)
        self.fine = SpaceTimeBlock(narrow, fine)
        self.reduce = _conv(narrow, wide, stride=2)
        self.coarse = nn.ModuleList(SpaceTimeBlock(wide, dilation) for dilation in coarse)
        self.motion_layout = nn.Linear(wide * 24, _MOTION_LAYOUT)
        self.appearance = nn.ModuleList(
            [PatchStem(3, looks), _conv(looks, 2 * looks, stride=2), _conv(2 * looks, 2 * looks)]
        )
        self.content = nn.Linear(4 * looks, _EMBEDDING)
        self.layout = nn.Linear(2 * looks * 24, _EMBEDDING)

    def forward(self, frames: Tensor) -> Tensor:
        sequences = int(frames.shape[0])
        # Two moves of one axis each: onnxruntime has quick paths for those alone.
        patches = frames.reshape(-1, 4, 12, 12).transpose(1, 2).reshape(-1, 16, 3).transpose(1, 2)
        patches = patches.reshape(sequences, -1, 96, 48).float()
        with _in_floats(frames):  # a slow dissolve is finer than bfloat16
            thumbnails = patches.reshape(-1, 16) @ patches.new_full((16, 1), 1 / (16 * 255))
        thumbnails = thumbnails.reshape(-1, _THUMBNAIL)
        brightness = thumbnails.mean(1, keepdim=True)
        contrast = (thumbnails - brightness).square().mean(1, keepdim=True).sqrt()
        # Dividing by contrast makes dark scenes look like bright ones; the head still gets both numbers.
        unit = (255 * contrast + 5).reshape(sequences, -1, 1, 1)
        plain = (patches - 255 * brightness.reshape(unit.shape)) / unit
        change = torch.cat([patches[:, 1:], patches[:, -1:]], 1) - patches
        green = change[..., 16:32]
        bend = (green - torch.cat([green[:, :1], green[:, :-1]], 1)).abs()
        knee = 0.25 * unit + 1
        change = change / (change.abs() + knee)

        maps = self.stem(plain, change, change[..., 16:32].abs(), bend / (bend + knee))
        flow_parts = []
        if self.flow:
            with _in_floats(frames):
                cells, whole = self.flow(frames[..., 1].float() / unit.float())
            maps = maps + self.flow_stem(cells.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            flow_parts.append(whole)
        maps = self.reduce(self.fine(maps.relu(), sequences))
        for block in self.coarse:
            maps = block(maps, sequences)
        stem, reduce, refine = self.appearance
        looks = refine(reduce(stem(plain).relu()))
        parts = [
            _mean_and_max(maps),
            self.motion_layout(maps.flatten(1)),
            (torch.cat([brightness, contrast], 1) + 0.004).log(),
            self.content(_mean_and_max(looks)),
            self.layout(looks.flatten(1)),
            thumbnails,
            *flow_parts,
        ]
        return torch.cat(parts, 1).reshape(sequences, -1, sum(int(part.shape[1]) for part in parts))


class Head(nn.Module):
    """(sequences, frames, code) to the logits that `layout` names, from how frames differ at many lags."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, motion = architecture.channels(_HEAD), 2 * architecture.channels(_COARSE) + _MOTION_LAYOUT
        self._code_parts = (motion, 2, _EMBEDDING, _EMBEDDING, _THUMBNAIL)
        self.flow_entry = _branch(FRAME_FEATURES, 48, width) if architecture.flow else None
        features = motion + 2 + 13 * len(LAGS) + 2 * len(_AREA_LAGS)
        self.entry = nn.Sequential(nn.BatchNorm2d(features), nn.Conv2d(features, width, 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                _conv_in_time(width, dilation),
                nn.BatchNorm2d(width),
                nn.ReLU(inplace=True),
                _silent(nn.Conv2d(width, width, 1)),
            )
            for dilation in architecture.head_dilations
        )
        self.exit = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True))
        self.logits = nn.Linear(width, OUTPUTS)
        nn.init.constant_(self.logits.bias, -3)  # transitions are rare

    def forward(self, codes: Tensor) -> Tensor:
        codes = codes.float()
        # It takes small differences of large products, which mixed precision would lose.
        with _in_floats(codes):
            state = self.entry(self._compare(codes).unsqueeze(2).permute(0, 3, 1, 2))
        if self.flow_entry:
            flow = codes[..., sum(self._code_parts) :].detach()
            state = state + self.flow_entry(flow).unsqueeze(2).permute(0, 3, 1, 2)
        for block in self.blocks:
            state = state + block(state)
        return self.logits(self.exit(state).flatten(2).transpose(1, 2))

    def _compare(self, codes: Tensor) -> Tensor:
        motion, light, content, layout, thumbnails = codes[..., : sum(self._code_parts)].split(
            self._code_parts, 2
        )
        thumbnails = thumbnails.detach()
        centred = thumbnails - thumbnails.mean(2, keepdim=True)
        pairs = _Pairs(codes)
        left, right, both = pairs.products(centred)
        levels = _distances(left, right, both) / _THUMBNAIL + 1e-5
        # The same products give the distances between thumbnails of equal contrast.
        left_norm, right_norm = left.sqrt() + 0.1, right.sqrt() + 0.1
        shapes = _distances(left / left_norm**2, right / right_norm**2, both / (left_norm * right_norm))
        likenesses = (pairs.products(functional.normalize(part, dim=2)) for part in (content, layout))
        before, after, across = levels.chunk(3, 2)
        features = [
            motion,
            light,
            *((_distances(*products) + 1e-3).sqrt() for products in likenesses),
            (shapes + 1e-3).log(),
            levels.log(),
            # 1 where a frame lies on the line between its neighbours, as in a dissolve; 0 in a wipe.
            (across - before - after) / (2 * (before * after).sqrt() + 1e-4),
            _changed_areas(thumbnails),
        ]
        return torch.cat(features, 2)


def _neighbours(codes: Tensor, lags: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """(frames, lags) indices of the earlier, own and later frames, held at the ends."""
    own = torch.arange(codes.shape[1], device=codes.device)[:, None]
    steps = torch.tensor(lags, device=codes.device)
    return (own - steps).clamp(min=0), own + 0 * steps, torch.minimum(own + steps, own[-1])


class _Pairs:
    """The pairs of frames backwards, forwards and across each frame, at every lag."""

    def __init__(self, codes: Tensor) -> None:
        earlier, own, later = _neighbours(codes, LAGS)
        left, right = torch.cat([earlier, own, earlier], 1), torch.cat([own, later, later], 1)
        self._places = (
            torch.stack([left, right, left]) * codes.shape[1] + torch.stack([left, right, right])
        ).flatten()

    def products(self, vectors: Tensor) -> tuple[Tensor, ...]:
        """Of the left frame with itself, the right with itself, and both: each (sequences, frames, pairs)."""
        products = (vectors @ vectors.transpose(1, 2)).flatten(1).index_select(1, self._places)
        return products.reshape(vectors.shape[0], 3, -1, 3 * len(LAGS)).unbind(1)


def _distances(left: Tensor, right: Tensor, both: Tensor) -> Tensor:
    """Squared, from the products of `_Pairs`."""
    return (left + right - 2 * both).relu()


def _changed_areas(thumbnails: Tensor) -> Tensor:
    """Roughly the share of the picture that differs, however strongly: a caption changes little of it."""
    earlier, _, later = _neighbours(thumbnails, _AREA_LAGS)
    changes = (thumbnails[:, torch.cat([earlier, later], 1)] - thumbnails[:, :, None]).abs()
    return (changes / (changes + 0.03)).mean(3)


class FastNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Encoder(architecture)
        self.head = Head(architecture)

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.encoder(frames))

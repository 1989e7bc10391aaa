"""Labelled sequences, composited or real, drawn from a recipe's sources by weight."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.transitions import Transition
from sbdkit.core.workspace import Workspace
from sbdkit.synth.edits import Edit, Editor, Style, plan_excerpt
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.takes import clean_takes
from sbdkit.training.recipe import Recipe, Source
from sbdkit.training.sources import training_videos
from sbdkit.video.frames import Size

_MARGIN_FRAMES = 2
_SHORTEST_TAKE = 12
_AROUND_A_GRADUAL = 0.35  # of real excerpts: graduals are scarce, and the harder class

_Planner = Callable[[int, np.random.Generator], Edit]


class Sequences:
    def __init__(
        self, recipe: Recipe, workspace: Workspace, size: Size, style: Style, device: torch.device
    ) -> None:
        self._device = device
        self._sources: list[tuple[_Planner, Renderer]] = []
        for source in recipe.data:
            videos = training_videos(recipe, source, workspace)
            # Twice the size leaves room to crop, and halving it is an exact area average.
            paths = [video.path for video in videos if video.path]
            footage = FootageCache(paths, Size(2 * size.width, 2 * size.height))
            if source.kind == "synthetic":
                planner: _Planner = Editor(
                    clean_takes(videos, _MARGIN_FRAMES, _SHORTEST_TAKE), footage, style
                ).plan
            else:
                planner = _excerpts(source, videos)
            self._sources.append((planner, Renderer(footage, size, device=str(device))))
        weights = np.array([source.weight for source in recipe.data])
        self._shares = weights / weights.sum()

    def draw(self, frames: int, rng: np.random.Generator) -> tuple[torch.Tensor, list[Transition]]:
        pixels, transitions = self.draw_batch(1, frames, rng)
        return pixels[0], transitions[0]

    def draw_batch(
        self, count: int, frames: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, list[list[Transition]]]:
        sources, edits = [], []
        for _ in range(count):
            sources.append(int(rng.choice(len(self._sources), p=self._shares)))
            edits.append(self._sources[sources[-1]][0](frames, rng))
        # A CPU is quickest with one sequence in its cache, and a GPU with the fewest calls.
        groups: dict[int, list[int]] = defaultdict(list)
        for place, source in enumerate(sources):
            groups[place if self._device.type == "cpu" else source].append(place)
        pixels: dict[int, torch.Tensor] = {}
        for places in groups.values():
            renderer = self._sources[sources[places[0]]][1]
            drawn = renderer.render(np.concatenate([edits[place].rows for place in places]))
            pixels |= dict(zip(places, drawn.split(frames), strict=True))
        return torch.stack([pixels[place] for place in range(count)]), [edit.transitions for edit in edits]


def _excerpts(source: Source, videos: Sequence[Video]) -> _Planner:
    stretches = [(take.clip, take.first_frame, take.frames) for take in clean_takes(videos, 0, 1)]
    if not stretches:
        raise InputError(source.dataset, "has no labelled frame outside its ignore ranges")
    graduals = [
        (clip, row.pre_frame) for clip, video in enumerate(videos) for row in video.transitions if row.length
    ]
    # A long quiet shot teaches less for each frame than a short one does.
    totals = np.cumsum([frames**0.5 for _, _, frames in stretches])

    def plan(frames: int, rng: np.random.Generator) -> Edit:
        if graduals and rng.random() < _AROUND_A_GRADUAL:
            clip, around = graduals[rng.integers(len(graduals))]
        else:
            clip, first, length = stretches[int(np.searchsorted(totals, rng.uniform(0, totals[-1])))]
            around = first + int(rng.integers(length))
        return plan_excerpt(videos[clip], clip, around, frames, rng)

    return plan

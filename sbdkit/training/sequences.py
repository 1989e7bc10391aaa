"""Labelled sequences, composited or real, drawn from a recipe's sources by weight."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from sbdkit.core.cores import usable_cores
from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.workspace import Workspace
from sbdkit.parallel import map_items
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
_MOST_PLANNERS = 8

_Planner = Callable[[int, np.random.Generator], Edit]
Plans = list[tuple[int, Edit]]
"""For each sequence of a batch, the place of its source in the recipe, and its rows and labels."""


class Sequences:
    def __init__(
        self, recipe: Recipe, workspace: Workspace, size: Size, style: Style, device: torch.device
    ) -> None:
        self.is_on_gpu = device.type != "cpu"
        planners: list[_Planner] = []
        self._renderers = []
        for source in recipe.data:
            videos = training_videos(recipe, source, workspace)
            # Twice the size leaves room to crop, and halving it is an exact area average.
            paths = [video.path for video in videos if video.path]
            footage = FootageCache(paths, Size(2 * size.width, 2 * size.height))
            if source.kind == "synthetic":
                planners.append(
                    Editor(clean_takes(videos, _MARGIN_FRAMES, _SHORTEST_TAKE), footage, style).plan
                )
            else:
                planners.append(_excerpts(source, videos))
            self._renderers.append(Renderer(footage, size, device=str(device)))
        weights = np.array([source.weight for source in recipe.data])
        self.plan = partial(_plan, planners, weights / weights.sum())

    def plan_each(self, count: int, frames: int, seeds: Sequence[Sequence[int]]) -> Generator[Plans]:
        """A batch for each seed, in order. For a GPU, which one core cannot feed, workers plan ahead."""
        plan = partial(self.plan, count, frames)
        if not self.is_on_gpu:
            yield from map(plan, seeds)
            return
        early = {}
        with closing(map_items(plan, seeds, workers=min(usable_cores(), _MOST_PLANNERS))) as outcomes:
            for place in range(len(seeds)):
                while place not in early:
                    outcome = next(outcomes)
                    early[outcome.index] = outcome.result()
                yield early.pop(place)

    def render(self, plans: Plans) -> torch.Tensor:
        """A CPU is quickest with one sequence in its cache, and a GPU with the fewest calls."""
        groups = defaultdict(list)
        for place, (source, _) in enumerate(plans):
            groups[source, 0 if self.is_on_gpu else place].append(place)
        pixels: dict[int, torch.Tensor] = {}
        for (source, _), places in groups.items():
            drawn = self._renderers[source].render(np.concatenate([plans[place][1].rows for place in places]))
            pixels |= dict(zip(places, drawn.chunk(len(places)), strict=True))
        return torch.stack([pixels[place] for place in range(len(plans))])


def _plan(
    planners: Sequence[_Planner], shares: NDArray[np.float64], count: int, frames: int, seed: Sequence[int]
) -> Plans:
    rng = np.random.default_rng(seed)
    sources = (int(rng.choice(len(planners), p=shares)) for _ in range(count))
    return [(source, planners[source](frames, rng)) for source in sources]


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

"""Labelled sequences, composited or real, drawn from a recipe's sources by weight."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sbdkit.core.dataset import Video
from sbdkit.core.errors import InputError
from sbdkit.core.workspace import Workspace
from sbdkit.synth.edits import Edit, Editor, Style, plan_excerpt
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.renderer import Renderer
from sbdkit.synth.takes import clean_takes
from sbdkit.training.bootstrap import NO_PLACES, Places
from sbdkit.training.recipe import Recipe, Source
from sbdkit.training.sources import related_videos, training_videos
from sbdkit.video.frames import Size

_MARGIN_FRAMES = 2
_SHORTEST_TAKE = 12
_AROUND_A_GRADUAL = 0.25  # of real excerpts: graduals are scarce, and the harder class
_ENOUGH_PLACES = 200

Plans = list[tuple[int, Edit]]
"""For each sequence of a batch, the place of its source in the recipe, and its rows and labels."""


class Sequences:
    """The videos `held_out`, and all of their groups, are not drawn from but listed in `held_out_videos`."""

    def __init__(
        self,
        recipe: Recipe,
        workspace: Workspace,
        size: Size,
        style: Style,
        held_out: Collection[str] = (),
    ) -> None:
        self._size = size
        sources = [training_videos(recipe, source, workspace) for source in recipe.data]
        self.held_out_videos = related_videos(recipe, held_out, [v for videos in sources for v in videos])
        held_out_paths = {video.path for video in self.held_out_videos}
        planners: list[Editor | _Excerpts] = []
        self._footage = []
        for source, every_video in zip(recipe.data, sources, strict=True):
            videos = [video for video in every_video if video.path not in held_out_paths]
            # Twice the size leaves room to crop, and halving it is an exact area average.
            paths = [video.path for video in videos if video.path]
            footage = FootageCache(paths, Size(2 * size.width, 2 * size.height))
            if source.kind == "synthetic":
                planners.append(Editor(clean_takes(videos, _MARGIN_FRAMES, _SHORTEST_TAKE), footage, style))
            else:
                planners.append(_Excerpts(source, videos, style.retimed))
            self._footage.append(footage)
        weights = np.array([source.weight for source in recipe.data])
        self._planners, self._shares = planners, weights / weights.sum()
        self.revisit(NO_PLACES, 0)

    def revisit(self, places: Places, share: float) -> None:
        """From now on, this share of the sequences are excerpts around these places."""
        share *= min(1, len(places) / _ENOUGH_PLACES)  # a few would only be memorised
        self.plan = partial(_plan, self._planners, self._shares, places, share)

    @cached_property
    def _renderers(self) -> list[Renderer]:
        return [Renderer(footage, self._size) for footage in self._footage]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_renderers"}

    def render(self, plans: Plans) -> torch.Tensor:
        """One sequence at a time, which stays in the processor's cache."""
        return torch.stack([self._renderers[source].render(edit.rows) for source, edit in plans])


class _Excerpts:
    def __init__(self, source: Source, videos: Sequence[Video], retimed: float) -> None:
        self._videos, self._retimed = videos, retimed
        self._takes = clean_takes(videos, 0, 1)
        if not self._takes:
            raise InputError(source.dataset, "has no labelled frame outside its ignore ranges")
        self._graduals = [
            (clip, row.pre_frame)
            for clip, video in enumerate(videos)
            for row in video.transitions
            if row.length
        ]
        # A long quiet shot teaches less for each frame than a short one does.
        self._totals = np.cumsum([take.frames**0.5 for take in self._takes])

    def plan(self, frames: int, rng: np.random.Generator) -> Edit:
        if self._graduals and rng.random() < _AROUND_A_GRADUAL:
            clip, around = self._graduals[rng.integers(len(self._graduals))]
        else:
            take = self._takes[int(np.searchsorted(self._totals, rng.uniform(0, self._totals[-1])))]
            clip, around = take.clip, take.first_frame + int(rng.integers(take.frames))
        return self.plan_around(clip, around, frames, rng)

    def plan_around(self, clip: int, around: int, frames: int, rng: np.random.Generator) -> Edit:
        return plan_excerpt(self._videos[clip], clip, around, frames, rng, self._retimed)


def _plan(
    planners: Sequence[Editor | _Excerpts],
    shares: NDArray[np.float64],
    places: Places,
    revisited: float,
    count: int,
    frames: int,
    seed: Sequence[int],
) -> Plans:
    rng, plans = np.random.default_rng(seed), []
    for _ in range(count):
        if revisited and rng.random() < revisited:
            source, clip, around = rng.choice(places).tolist()
            excerpts = planners[source]
            assert isinstance(excerpts, _Excerpts)
            plans.append((source, excerpts.plan_around(clip, around, frames, rng)))
        else:
            source = int(rng.choice(len(planners), p=shares))
            plans.append((source, planners[source].plan(frames, rng)))
    return plans

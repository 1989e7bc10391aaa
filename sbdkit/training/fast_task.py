"""How the `fast` network learns: targets, loss, validation and export."""

import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import Tensor
from torch.nn import functional

from sbdkit.core.checking import STRICT
from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitWarning
from sbdkit.core.results import Run
from sbdkit.core.transitions import Kind, Transition
from sbdkit.core.workspace import Workspace
from sbdkit.detectors.fast.calibration import Calibration
from sbdkit.detectors.fast.decisions import find_candidates, gap_probabilities
from sbdkit.detectors.fast.detector import SHIPPED_MODEL, FastDetector
from sbdkit.detectors.fast.exporting import export_onnx
from sbdkit.detectors.fast.layout import (
    CENTRE,
    CUT,
    FRAME_SIZE,
    GRADUAL,
    KIND_OUTPUTS,
    KINDS,
    OUTPUTS,
    Architecture,
)
from sbdkit.detectors.fast.network import FastNetwork
from sbdkit.detectors.fast.onnx_stage import onnx_stages
from sbdkit.detectors.fast.settings import ModelSettings
from sbdkit.detectors.fast.torch_stage import load_network
from sbdkit.detectors.model_folder import ModelInfo, write_model_info
from sbdkit.detectors.scanning import detect
from sbdkit.detectors.torch_models import save_weights
from sbdkit.scoring import score
from sbdkit.scoring.result import Score
from sbdkit.synth.edits import EFFECTS, Style
from sbdkit.synth.mattes import MATTES
from sbdkit.training.bootstrap import NO_PLACES, with_errors, wrong_gaps
from sbdkit.training.recipe import Recipe
from sbdkit.training.sequences import Plans, Sequences

_VALIDATION, _QUANTISATION, _TRAINING = 1, 2, 3  # each has its own seeds
_CUT_WEIGHT = 5  # a cut has one gap to learn from, where a gradual has many
_KIND_WEIGHT = 0.15
_QUANTISATION_SEQUENCES = 32
_CALIBRATION_BANDS = (2, 0.9, 0.7, 0.5, 0.3, 0.1, 0)
_VISIBLE_LEVELS = 0.35  # a join that changes the mean pixel by less cannot be learnt, only memorised


@dataclass(frozen=True, config=STRICT)
class FastSettings:
    sequence_frames: Annotated[int, Field(ge=16, le=2048)] = 128
    cut_share: Annotated[float, Field(ge=0, le=1)] = 0.65
    retimed_share: Annotated[float, Field(ge=0, le=1)] = 0.2
    bootstrap_share: Annotated[float, Field(ge=0, lt=1)] = 0
    architecture: Architecture | None = None
    held_out_videos: tuple[str, ...] = ()
    held_out_effects: tuple[str, ...] = ()
    held_out_matte_families: tuple[str, ...] = ()
    validation_sequences: Annotated[int, Field(ge=1)] = 64
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5


class FastTask:
    def __init__(self, recipe: Recipe, workspace: Workspace, device: torch.device) -> None:
        self.recipe = recipe
        self.settings = recipe.settings_as(FastSettings)
        self.sequences = Sequences(
            recipe, workspace, FRAME_SIZE, self._style(), device, self.settings.held_out_videos
        )
        self.state = {"errors": torch.from_numpy(NO_PLACES)}
        self._fast = self._first_network()
        self.network: torch.nn.Module = self._fast.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _first_network(self) -> FastNetwork:
        name, wanted = self.recipe.start_from, self.settings.architecture
        if not name:
            return FastNetwork(wanted or Architecture())
        start = load_network(SHIPPED_MODEL if name == "fast" else Path(name))
        network = FastNetwork(wanted or start.architecture)
        if not network.architecture.extends(start.architecture):
            raise InputError(self.recipe.path, f"its architecture may only add to {start.architecture}")
        network.load_state_dict(start.state_dict(), strict=False)
        return network

    def _style(self) -> Style:
        effects, families = self.settings.held_out_effects, self.settings.held_out_matte_families
        if unknown := (set(effects) - set(EFFECTS)) | (set(families) - {matte.family for matte in MATTES}):
            raise InputError(self.recipe.path, f"no effect or matte family '{min(unknown)}' to hold out")
        return Style(
            self.settings.cut_share,
            [name for name in EFFECTS if name not in effects],
            [place for place, matte in enumerate(MATTES) if matte.family not in families],
            retimed=self.settings.retimed_share,
        )

    def _render(self, plans: Plans) -> tuple[Tensor, list[list[Transition]]]:
        frames = self.sequences.render(plans)
        return frames, _ignoring_invisible([edit.transitions for _, edit in plans], frames)

    def _draw(self, count: int, purpose: int) -> tuple[Tensor, list[list[Transition]]]:
        seed = [self.recipe.seed, 0, purpose]
        return self._render(self.sequences.plan(count, self.settings.sequence_frames, seed))

    def losses(self, steps: range) -> Generator[Tensor]:
        schedule, share = self.recipe.schedule, self.settings.bootstrap_share
        # The errors met before a checkpoint are revisited after it.
        length = schedule.checkpoint_steps if share else schedule.steps
        for first in steps[::length]:
            self.sequences.revisit(self.state["errors"].numpy(), share)
            seeds = [[self.recipe.seed, step, _TRAINING] for step in range(first, steps.stop)[:length]]
            batches = self.sequences.plan_each(schedule.batch, self.settings.sequence_frames, seeds)
            with closing(batches):
                yield from map(self._loss, batches)

    def _mine(self, plans: Plans, labels: list[list[Transition]], logits: Tensor) -> None:
        places = self.state["errors"].numpy()
        for (source, edit), rows, outputs in zip(plans, labels, logits.detach().cpu().numpy(), strict=True):
            if self.recipe.data[source].kind == "real":
                shown = edit.rows["old"]["picture"]
                wrong = shown["frame"][wrong_gaps(gap_probabilities(outputs), rows)]
                places = with_errors(places, source, int(shown["clip"][0]), wrong)
        self.state["errors"] = torch.from_numpy(places)

    def _loss(self, plans: Plans) -> Tensor:
        frames, labels = self._render(plans)
        logits = self.network(frames).float()
        if self.settings.bootstrap_share:
            self._mine(plans, labels, logits)
        wanted = np.stack([make_targets(each, self.settings.sequence_frames) for each in labels])
        targets, weights = torch.from_numpy(wanted).to(logits.device).unbind(1)
        losses = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
        kinds = -(logits[..., KIND_OUTPUTS].log_softmax(-1) * targets[..., KIND_OUTPUTS]).sum(-1)
        return (losses.sum(-1) + _KIND_WEIGHT * kinds).mean()

    @cached_property
    def _validation(self) -> tuple[Tensor, list[list[Transition]]]:
        return self._draw(self.settings.validation_sequences, _VALIDATION)

    def validate(self) -> float | None:
        truth, found = [], []
        for place, (frames, transitions) in enumerate(zip(*self._validation, strict=True)):
            logits = self.network(frames[None])[0].cpu().numpy()
            truth.append(Video(str(place), tuple(transitions)))
            found.append(Video(str(place), tuple(find_candidates(logits))))
        return _score(truth, found, self.settings.threshold).f1

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        save_weights(self._fast, folder)
        export_onnx(self._fast, folder, self._draw(_QUANTISATION_SEQUENCES, _QUANTISATION)[0].unbind())
        settings = ModelSettings(self._fast.architecture)
        if videos := self.sequences.held_out_videos:
            detector = FastDetector("uncalibrated", "", 0, settings, *onnx_stages(folder))
            settings = replace(settings, calibration=calibrate(detector, videos))
        write_model_info(folder, ModelInfo("fast", self.settings.threshold, asdict(settings), training))


def _score(truth: Sequence[Video], found: Sequence[Video], threshold: float) -> Score:
    """A scorer's caveats, such as many ignore ranges, are for scores that get published."""
    with warnings.catch_warnings(action="ignore", category=SbdkitWarning):
        return score(Dataset("truth", tuple(truth)), Run("found", found, threshold=threshold), "transnet")


def calibrate(detector: FastDetector, videos: Sequence[Video]) -> Calibration:
    """From what the detector finds in labelled videos. Sure candidates are matched first, as in a curve."""
    found = tuple(Video(video.id, detect(video.path, detector).candidates) for video in videos if video.path)
    hits: list[Transition] = []
    false_alarms: list[Transition] = []
    for high, low in pairwise(_CALIBRATION_BANDS):
        for matchings in _score(videos, found, low).matchings.values():
            hits += (row for row in matchings["all"].finders if not row.passes(high))
            false_alarms += (row for row in matchings["all"].false_alarms if not row.passes(high))
    return Calibration.fit(hits, false_alarms)


def _ignoring_invisible(labels: list[list[Transition]], frames: Tensor) -> list[list[Transition]]:
    """All joins are measured at once, because each answer from a GPU makes it wait."""
    joins = [(place, row.pre_frame, row.post_frame) for place, rows in enumerate(labels) for row in rows]
    places, before, after = np.array(joins, np.int64).reshape(-1, 3).T
    changes = iter((frames[places, before].float() - frames[places, after]).abs().mean((1, 2, 3)).tolist())
    return [
        [row._replace(kind=Kind.IGNORE) if next(changes) < _VISIBLE_LEVELS else row for row in rows]
        for rows in labels
    ]


def make_targets(transitions: Sequence[Transition], frames: int) -> NDArray[np.float32]:
    """The targets and their weights, as (2, frames, outputs). Kinds have a loss of their own."""
    targets, weights = both = np.zeros((2, frames, OUTPUTS), np.float32)
    weights[:-1, [CUT, GRADUAL, CENTRE]] = _CUT_WEIGHT, 1, 1
    for row in transitions:
        if row.kind is Kind.IGNORE:
            weights[max(row.pre_frame - 1, 0) : row.post_frame + 1] = 0
    for row in transitions:
        gaps, count = slice(row.pre_frame, row.post_frame), row.length + 1
        if row.kind is Kind.IGNORE:
            continue
        if count == 1:
            targets[gaps, CUT] = 1
            continue
        targets[gaps, GRADUAL] = 1
        targets[gaps, CENTRE] = np.exp(
            -0.5 * ((np.arange(count) - row.length / 2) / max(1.5, count / 5)) ** 2
        )
        weights[gaps, [GRADUAL, CENTRE]] *= np.clip(6 / count, 1, 2.5)
        if row.kind in KINDS:
            targets[gaps, KIND_OUTPUTS.start + KINDS.index(row.kind)] = 1
    return both


make = FastTask

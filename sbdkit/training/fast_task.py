"""How the `fast` network learns: targets, loss, validation and export."""

import warnings
from collections.abc import Generator, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from pydantic.dataclasses import dataclass
from torch import Tensor
from torch.nn import functional

from sbdkit.core.checking import STRICT
from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, SbdkitWarning
from sbdkit.core.results import Run
from sbdkit.core.transitions import Transition
from sbdkit.core.workspace import Workspace
from sbdkit.detectors.fast.calibration import Calibration
from sbdkit.detectors.fast.decisions import find_candidates, gap_probabilities
from sbdkit.detectors.fast.detector import SHIPPED_MODEL, FastDetector
from sbdkit.detectors.fast.exporting import export_onnx
from sbdkit.detectors.fast.layout import (
    FRAME_SIZE,
    KIND_OUTPUTS,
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
from sbdkit.training.fast_samples import Origins, make_batch, vary
from sbdkit.training.feed import Batch, round_losses, rounds
from sbdkit.training.recipe import Recipe
from sbdkit.training.sequences import Sequences

_VALIDATION, _QUANTISATION, _TRAINING = 1, 2, 3  # each has its own seeds
_KIND_WEIGHT = 0.15
_QUANTISATION_SEQUENCES = 32
_CALIBRATION_BANDS = (2, 0.9, 0.7, 0.5, 0.3, 0.1, 0)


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
            recipe, workspace, FRAME_SIZE, self._style(), self.settings.held_out_videos
        )
        self.state = {"errors": torch.from_numpy(NO_PLACES)}
        self._fast = self._first_network()
        self.network: torch.nn.Module = self._fast.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._forward = torch.compile(self.network) if recipe.schedule.compile else self.network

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

    def _draw(self, count: int, purpose: int) -> Batch:
        return make_batch(
            self.sequences, count, self.settings.sequence_frames, [self.recipe.seed, purpose], 0
        )

    def losses(self, steps: range) -> Generator[Tensor]:
        schedule, seed = self.recipe.schedule, [self.recipe.seed, _TRAINING]
        make = partial(make_batch, self.sequences, schedule.batch, self.settings.sequence_frames, seed)
        for part in rounds(steps, schedule):
            # The errors met before a checkpoint are revisited after it.
            self.sequences.revisit(self.state["errors"].numpy(), self.settings.bootstrap_share)
            yield from round_losses(part, schedule, self._device, make, self._sample_losses)

    def _mine(self, origins: Origins, logits: Tensor) -> None:
        places = self.state["errors"].numpy()
        for source, (clip, shown), labels, outputs in zip(
            origins.sources, origins.shown, origins.labels, logits.detach().cpu().numpy(), strict=True
        ):
            is_real = self.recipe.data[source].kind == "real"
            if is_real and (wrong := wrong_gaps(gap_probabilities(outputs), labels)).size:
                places = with_errors(places, source, clip, shown[wrong])
        self.state["errors"] = torch.from_numpy(places)

    def _sample_losses(self, batch: Batch) -> Tensor:
        batch = batch if batch.origins else vary(batch)  # a fresh one was varied as it was planned
        logits = self._forward(batch.inputs).float()
        if self.settings.bootstrap_share and batch.origins:
            self._mine(batch.origins, logits)
        targets, weights = batch.targets.unbind(1)
        losses = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
        # Less what soft targets cost at best, or a gradual would always pass for a hard sample.
        losses = losses - weights * (torch.special.entr(targets) + torch.special.entr(1 - targets))
        kinds = -(logits[..., KIND_OUTPUTS].log_softmax(-1) * targets[..., KIND_OUTPUTS]).sum(-1)
        return (losses.sum(-1) + _KIND_WEIGHT * kinds).mean(1)

    @cached_property
    def _validation(self) -> Batch:
        return self._draw(self.settings.validation_sequences, _VALIDATION).to(self._device)

    def validate(self) -> float | None:
        truth, found = [], []
        pixels, _, origins = self._validation
        for place, (frames, transitions) in enumerate(zip(pixels, origins.labels, strict=True)):
            logits = self.network(frames[None])[0].cpu().numpy()
            truth.append(Video(str(place), tuple(transitions)))
            found.append(Video(str(place), tuple(find_candidates(logits))))
        return _score(truth, found, self.settings.threshold).f1

    def export(self, folder: Path, training: dict[str, Any]) -> None:
        save_weights(self._fast, folder)
        export_onnx(self._fast, folder, self._draw(_QUANTISATION_SEQUENCES, _QUANTISATION).inputs.unbind())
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


make = FastTask

"""How DeepSBD learns: windows, loss, validation, and the SVMs that follow the network."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from torch.nn import functional

from sbdkit.core.checking import STRICT
from sbdkit.core.errors import InputError
from sbdkit.core.workspace import Workspace
from sbdkit.detectors.blocks import ACCEPTED
from sbdkit.detectors.deepsbd.detector import SHIPPED_MODEL
from sbdkit.detectors.deepsbd.model import WindowClassifier, read_model, write_model
from sbdkit.detectors.deepsbd.network import C3dSbd
from sbdkit.detectors.deepsbd.settings import ModelSettings
from sbdkit.synth import SegmentDataset, load_source, plan_segments
from sbdkit.synth.edits import Style
from sbdkit.training.feed import Batch, fresh_batches, round_losses, rounds
from sbdkit.training.recipe import Recipe, Source
from sbdkit.training.sequences import Sequences
from sbdkit.training.sources import training_videos
from sbdkit.training.windows import SegmentWindows, SequenceWindows, make_batch, vary
from sbdkit.video.frames import Size

_TRAINING, _VALIDATION, _SVM = 1, 2, 3  # each has its own seeds
_CUT_SHARE = 0.45  # of the transitions in synthetic sequences
_MAX_FC6_WINDOWS = 10_000  # the SVM on fc6 serves only for comparison, and its features are wide


@dataclass(frozen=True, config=STRICT)
class DeepSbdSettings(ModelSettings):
    initialisation: Literal["published", "differences"] = "published"
    segment_sources: tuple[str, ...] = ()  # synthetic sources made as the paper's are, without distractions
    segments_per_class: PositiveInt = 40_000
    class_shares: tuple[PositiveFloat, ...] | None = None  # none, gradual, sharp, wipe; equal if unset
    svm_windows: PositiveInt = 330_000
    validation_windows: PositiveInt = 1000


class DeepSbdTask:
    def __init__(self, recipe: Recipe, workspace: Workspace, device: torch.device) -> None:
        self.state: dict[str, torch.Tensor] = {}
        self.recipe = recipe
        self.settings = recipe.settings_as(DeepSbdSettings)
        self._device = device
        self._c3d = self._starting_network()
        self.network: nn.Module = self._c3d.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self._forward = torch.compile(self.network) if recipe.schedule.compile else self.network

        shape = self.settings.network
        self._size = Size(shape.side, shape.side)
        shares = self.settings.class_shares or (1,) * shape.classes
        if len(shares) != shape.classes:
            raise InputError(
                recipe.path, f"settings.class_shares: give one for each of {shape.classes} classes"
            )
        synthetic = {source.name for source in recipe.data if source.kind == "synthetic"}
        if unknown := set(self.settings.segment_sources) - synthetic:
            raise InputError(recipe.path, f"settings.segment_sources: no synthetic source '{min(unknown)}'")
        plain = [source for source in recipe.data if source.name in self.settings.segment_sources]
        weights = [source.weight for source in plain]
        self._sources: dict[int, list[SegmentWindows | SequenceWindows]] = {
            purpose: [self._segments(source, workspace, purpose) for source in plain]
            for purpose in (_TRAINING, _VALIDATION, _SVM)
        }
        if rest := tuple(source for source in recipe.data if source not in plain):
            weights.append(sum(source.weight for source in rest))
            sequences = Sequences(replace(recipe, data=rest), workspace, self._size, Style(_CUT_SHARE))
            for sources in self._sources.values():
                sources.append(SequenceWindows(sequences, shares))
        self._shares = np.array(weights) / sum(weights)

    def _starting_network(self) -> C3dSbd:
        network = C3dSbd(self.settings.network)
        if start := self.recipe.start_from:
            earlier = read_model(SHIPPED_MODEL if start == "deepsbd" else Path(start))[0].network
            if replace(earlier.settings, dropout=network.settings.dropout) != network.settings:
                raise InputError(self.recipe.path, f"settings.network differs from that of {start}")
            network.load_state_dict(earlier.state_dict())
        elif self.settings.initialisation == "published":
            _initialise_as_published(network)
        else:
            _initialise_for_differences(network)
        return network

    def _segments(self, source: Source, workspace: Workspace, purpose: int) -> SegmentWindows:
        training_videos(self.recipe, source, workspace)  # refuses what must not be trained on
        classes = self.settings.network.classes
        plan = plan_segments(
            load_source(source.dataset, workspace=workspace),
            "sbd-syn" if classes == 3 else "ucf101-sbd",
            self.settings.svm_windows if purpose == _SVM else classes * self.settings.segments_per_class,
            seed=self.recipe.seed * 4 + purpose,
            size=self._size,
            test_share=0,
        )
        return SegmentWindows(SegmentDataset(plan))

    def _maker(self, purpose: int) -> Callable[[int], Batch]:
        seed = [self.recipe.seed, purpose]
        return partial(make_batch, self._sources[purpose], self._shares, self.recipe.schedule.batch, seed)

    def _batches(self, purpose: int, windows: int) -> Generator[Batch]:
        steps = range(-(-windows // self.recipe.schedule.batch))
        return fresh_batches(self._maker(purpose), steps, self._device)

    def losses(self, steps: range) -> Generator[Tensor]:
        schedule, make = self.recipe.schedule, self._maker(_TRAINING)
        for part in rounds(steps, schedule):
            yield from round_losses(part, schedule, self._device, make, self._sample_losses)

    def _sample_losses(self, batch: Batch) -> Tensor:
        windows, labels, _ = vary(batch)  # fresh ones too, as segments are planned without any variation
        return functional.cross_entropy(self._forward(windows).float(), labels, reduction="none")

    @cached_property
    def _validation(self) -> list[Batch]:
        return list(self._batches(_VALIDATION, self.settings.validation_windows))

    def validate(self) -> float | None:
        """The mean F1 of the transition classes, over windows."""
        said = torch.cat([self.network(batch.inputs).argmax(dim=1) for batch in self._validation]).cpu()
        truth = torch.cat([batch.targets for batch in self._validation]).cpu()
        kinds = range(1, self.settings.network.classes)
        return float(f1_score(truth, said, labels=kinds, average="macro", zero_division=0))

    @torch.no_grad()
    def export(self, folder: Path, training: dict[str, Any]) -> None:
        fc6, fc8, labels = [], [], []
        for place, batch in enumerate(self._batches(_SVM, self.settings.svm_windows)):
            features = self._c3d.fc6_from(batch.inputs)
            if place * len(features) < _MAX_FC6_WINDOWS:
                fc6.append(features.cpu())
            fc8.append(self._c3d.fc8_from(features).cpu())
            labels.append(batch.targets.cpu())
        classifier = WindowClassifier(self._c3d)
        _fit_svm(classifier.svm_fc6, torch.cat(fc6), torch.cat(labels[: len(fc6)]))
        _fit_svm(classifier.svm_fc8, torch.cat(fc8), torch.cat(labels))
        write_model(folder, classifier.cpu(), self.settings.stages, ACCEPTED, training)


def _fit_svm(layer: nn.Linear, features: Tensor, labels: Tensor) -> None:
    """LIBLINEAR's defaults, as the authors left them: one against the rest, squared hinge, C = 1, no bias."""
    # A point at the origin moves no such SVM, and it gives a class that the data lacks a row of its own.
    classes = layer.out_features
    features = torch.cat([features, features.new_zeros(classes, features.shape[1])])
    labels = torch.cat([labels, torch.arange(classes)])
    svm = LinearSVC(fit_intercept=False, dual=False).fit(features.numpy(), labels.numpy())
    layer.weight.copy_(torch.from_numpy(svm.coef_))


def _layers(network: C3dSbd) -> dict[str, tuple[Tensor, Tensor]]:
    return {
        path.rpartition(".")[2]: (layer.weight.data, layer.bias.data)
        for path, layer in network.named_modules()
        if isinstance(layer, nn.Conv3d | nn.Linear) and layer.bias is not None
    }


def _initialise_as_published(network: C3dSbd) -> None:
    for name, (weight, bias) in _layers(network).items():
        weight.normal_(std=0.005 if name in ("fc6", "fc7") else 0.01)
        bias.fill_(0.0 if name in ("conv1", "conv3", "fc8") else 0.1)


def _initialise_for_differences(network: C3dSbd) -> None:
    """He's scaling, with first filters that sum to nothing over time and so respond only to change."""
    layers = _layers(network)
    for weight, bias in layers.values():
        nn.init.kaiming_normal_(weight)
        bias.zero_()
    first, last = layers["conv1"][0], layers["fc8"][0]
    first -= first.mean(dim=2, keepdim=True)
    last *= 0.1


make = DeepSbdTask

"""A trained DeepSBD: the network and its two SVMs, in a model folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sbdkit.detectors.deepsbd.network import C3dSbd
from sbdkit.detectors.deepsbd.settings import Classifier, ModelSettings, Stages
from sbdkit.detectors.model_folder import ModelInfo, read_settings, write_model_info
from sbdkit.detectors.torch_models import load_weights, save_weights

SVM_GAIN = 2.0  # puts the SVM's leads, which aim at ±2, on about the scale of log odds


class WindowClassifier(nn.Module):
    def __init__(self, network: C3dSbd) -> None:
        super().__init__()
        self.network = network
        self.svm_fc8 = nn.Linear(network.settings.classes, network.settings.classes, bias=False)
        self.svm_fc6 = nn.Linear(network.fc6.out_features, network.settings.classes, bias=False)

    @property
    def device(self) -> torch.device:
        return self.svm_fc8.weight.device

    def forward(self, windows: Tensor) -> dict[Classifier, Tensor]:
        """By each classifier, how far each class leads "none": (windows, classes), with 0 for "none"."""
        fc6 = self.network.fc6_from(windows.to(self.device))
        fc8 = self.network.fc8_from(fc6)
        decisions: dict[Classifier, Tensor] = {
            "softmax": fc8,
            "svm_fc8": SVM_GAIN * self.svm_fc8(fc8),
            "svm_fc6": SVM_GAIN * self.svm_fc6(fc6),
        }
        return {name: (values - values[:, :1]).float().cpu() for name, values in decisions.items()}


def write_model(
    folder: Path, classifier: WindowClassifier, stages: Stages, threshold: float, training: dict[str, Any]
) -> None:
    save_weights(classifier, folder)
    settings = asdict(ModelSettings(classifier.network.settings, stages))
    write_model_info(folder, ModelInfo("deepsbd", threshold, settings, training))


def read_model(folder: Path) -> tuple[WindowClassifier, Stages, float]:
    """The classifier, ready to run on the CPU; its stages; and its threshold."""
    settings, threshold = read_settings(folder, "deepsbd", ModelSettings)
    with torch.device("meta"):  # draws no random numbers, and spends no time on weights soon replaced
        classifier = WindowClassifier(C3dSbd(settings.network))
    load_weights(classifier, folder, assign=True)
    classifier.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    return classifier.eval().requires_grad_(False), settings.stages, threshold

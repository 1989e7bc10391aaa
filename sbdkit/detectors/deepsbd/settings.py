"""The network's shape, and the stages that follow it. Defaults are the paper's, but for `narrow_cuts`."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from sbdkit.core.checking import STRICT

WINDOW_FRAMES = 16
WINDOW_STRIDE = 8

Classifier = Literal["softmax", "svm_fc8", "svm_fc6"]


@dataclass(frozen=True, config=STRICT)
class NetworkSettings:
    classes: Literal[3, 4] = 3
    width: Annotated[float, Field(gt=0, le=2)] = 1.0  # multiplies the size of every layer
    side: Annotated[int, Field(ge=16, le=256)] = 112
    normalisation: Literal["lrn", "batch"] = "lrn"
    centring: Literal["grey", "window"] = "grey"  # less mid-grey, or less the window's own mean frame
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5


@dataclass(frozen=True, config=STRICT)
class Stages:
    classifier: Classifier = "svm_fc8"
    merge: bool = True  # neighbouring windows with one label are one transition
    histogram_step: bool = True  # drop a gradual whose ends have like colours...
    least_distance: float = 0.35  # ...which is a Bhattacharyya distance below this
    narrow_cuts: bool = True  # otherwise a cut is as wide as its windows, as in the paper


@dataclass(frozen=True, config=STRICT)
class ModelSettings:
    network: NetworkSettings = NetworkSettings()
    stages: Stages = Stages()

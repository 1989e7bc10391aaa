"""Recipes: TOML files that say which network learns from which data, and how."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
)
from pydantic.dataclasses import dataclass

from sbdkit.core.checking import STRICT, checked
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.workspace import Workspace, WorkspaceLike, bundled

T = TypeVar("T")


@dataclass(frozen=True, config=STRICT)
class Source:
    """One share of the training data."""

    name: str  # such as S, r or BT
    kind: Literal["synthetic", "real"]  # composited from the dataset's takes, or its own labelled frames
    dataset: str
    weight: PositiveFloat = 1
    # Either may stand in for the dataset's own labels. Paths start at the recipe's folder.
    labels: str | None = None  # annotations in any known format
    answers: str | None = None  # a folder of reviewed candidates


@dataclass(frozen=True, config=STRICT)
class Schedule:
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    decay: Literal["linear", "cosine", "thirds"] = "cosine"  # thirds: a tenth of the rate after each
    warm_up_steps: NonNegativeInt = 0
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: NonNegativeFloat = 0
    bias_rate: PositiveFloat = 1  # times the learning rate, for biases and normalisation
    largest_gradient: PositiveFloat | None = None
    frozen_share: Annotated[float, Field(ge=0, le=1)] = 0  # the last steps, with batch statistics fixed
    mixed_precision: bool = False  # bfloat16, on a GPU or a CPU that has it
    compile: bool = False  # with torch.compile, which pays on a GPU
    checkpoint_steps: PositiveInt = 200
    reuse: PositiveInt = 1  # steps for each batch that is rendered
    focus: Annotated[float, Field(ge=0, le=1)] = 0  # how much reuse prefers the samples with a high loss
    minutes: PositiveFloat | None = None  # the rate decays sooner if the steps would take longer


@dataclass(frozen=True, config=STRICT)
class Recipe:
    path: Path
    network: str
    schedule: Schedule
    data: Annotated[tuple[Source, ...], Field(min_length=1)]
    seed: NonNegativeInt = 0
    start_from: str | None = None  # a built-in detector or a model's folder
    settings: dict[str, Any] = Field(default_factory=dict)  # the network's own

    @property
    def name(self) -> str:
        path = self.path.resolve()
        return _name_in_baselines(path) if path.parent.parent.name == "baselines" else path.stem

    def settings_as(self, shape: type[T]) -> T:
        return checked(shape, self.settings, self.path, ("settings",))

    def record(self) -> dict[str, Any]:
        """All that decides the weights, as plain values."""
        return TypeAdapter(Recipe).dump_python(self, mode="json", exclude={"path"}, exclude_none=True)

    def with_datasets(self, datasets: Mapping[str, str]) -> "Recipe":
        """Read other datasets in place of those named. The name '' stands for a recipe's only dataset."""
        named = sorted({source.dataset for source in self.data})
        if len(named) == 1 and "" in datasets:
            datasets = {named[0]: datasets[""]}
        if set(datasets) - set(named):
            raise UsageError(f"give --data as NAME=DATASET, where NAME is one of {', '.join(named)}")
        data = [replace(source, dataset=datasets.get(source.dataset, source.dataset)) for source in self.data]
        return replace(self, data=tuple(data))


def _name_in_baselines(path: Path) -> str:
    """NAME/recipe.toml is the recipe NAME, and NAME/OTHER.toml beside it is NAME-OTHER."""
    return f"{path.parent.name}-{path.stem}".removesuffix("-recipe")


def _known_recipes(folder: Path) -> dict[str, Path]:
    return {_name_in_baselines(path): path for path in folder.glob("*/*.toml")}


def load_recipe(name: str | os.PathLike[str], workspace: WorkspaceLike = None) -> Recipe:
    """A TOML file, or the name of a recipe under `baselines/`, the workspace's before those built in."""
    known = _known_recipes(bundled("baselines")) | _known_recipes(Workspace.find(workspace).baselines)
    path = Path(name) if Path(name).is_file() else known.get(os.fspath(name))
    if path is None:
        raise UsageError(f"no recipe '{name}': give a TOML file, or one of {', '.join(sorted(known))}")
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(path, f"not TOML ({error})") from error
    return checked(Recipe, {**fields, "path": path}, path)

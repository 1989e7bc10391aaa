"""The ablations on real video: what each training set and each stage is worth."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path
from statistics import fmean

import numpy as np

from sbdkit.core.dataset import Dataset
from sbdkit.core.errors import InputError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors.blocks import Measures
from sbdkit.detectors.deepsbd.detector import DeepSbdDetector
from sbdkit.detectors.model_folder import MODEL_FILE
from sbdkit.experiments.measuring import (
    Measured,
    labelled_videos,
    long_gradual_recall,
    measure_videos,
    score_findings,
)
from sbdkit.experiments.pages import (
    QUOTED,
    SOURCE_OF_QUOTES,
    Experiment,
    describe_model,
    describe_network,
    load_deepsbd,
)
from sbdkit.reporting.table import Cell, Table
from sbdkit.training import Recipe, load_recipe, train
from sbdkit.training.sources import training_videos
from sbdkit.video import FrameBatch

# The paper's sharp and gradual F on TRECVID 2007, from its Tables XI and X.
TRAINING_SETS = {
    "r": (0.953, 0.683),
    "S": (None, None),
    "S + r": (0.967, 0.673),
    "S + BT": (0.968, 0.745),
    "S + r + BT": (0.971, 0.776),
}
CLASSIFIERS = {
    ("svm_fc6", False): ("fc6 + SVM", 0.955, 0.710),
    ("svm_fc6", True): ("fc6 + SVM + histogram step", None, None),
    ("svm_fc8", False): ("fc8 + SVM", 0.968, 0.732),
    ("svm_fc8", True): ("fc8 + SVM + histogram step", 0.971, 0.776),
    ("softmax", False): ("softmax", None, None),
    ("softmax", True): ("softmax + histogram step", 0.973, 0.776),
}
_COLUMNS = [
    ("overlap", "sharp F"),
    ("overlap", "gradual F"),
    ("transnet", "F1"),
    ("transnet", "95% interval"),
    ("transnet", "long gradual recall"),
    (f"{QUOTED}, TRECVID 2007", "sharp F"),
    (f"{QUOTED}, TRECVID 2007", "gradual F"),
]


def stages(
    reference: str,
    model: str = "deepsbd",
    *,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """fc6 or fc8, SVM or softmax, with and without the histogram step (the paper's Table X)."""
    workspace = Workspace.find(workspace)
    dataset, detector = labelled_videos(reference, workspace), load_deepsbd(model, device, workspace)
    measured = measure_videos(dataset, detector.frame_size, detector.measure, progress)
    rows = [
        [
            name,
            *_cells(dataset, detector.with_stages(classifier=classifier, histogram_step=step), measured),
            *quoted,
        ]
        for (classifier, step), (name, *quoted) in CLASSIFIERS.items()
    ]
    for name, changed in (
        ("the model's stages, without merging", detector.with_stages(merge=False)),
        ("the model's stages, window-wide", detector.with_stages(narrow_cuts=False)),
    ):
        rows.append([name, *_cells(dataset, changed, measured), None, None])
    table = Table("Stages", ["Stages", *_COLUMNS], rows, SOURCE_OF_QUOTES)
    width = "Cuts are narrowed to a frame in every row but the last, which is the paper's own form of output."
    return Experiment("stages", table.title, [describe_model(detector), _describe(dataset), width], table)


def training_sets(
    reference: str,
    recipe: Recipe | str = "deepsbd-ablation",
    *,
    seeds: int = 3,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Train on r, S, S + r, S + BT and S + r + BT, each for as long, and score them (the paper's Table XI).

    A source of the recipe belongs to the set that its name starts with: S, r or BT, then perhaps a hyphen.
    """
    workspace = Workspace.find(workspace)
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe, workspace)
    if recipe.network != "deepsbd":
        raise InputError(recipe.path, "does not train DeepSBD")
    dataset = labelled_videos(reference, workspace)
    recipes = {name: _only(recipe, name) for name in TRAINING_SETS}
    sources = [  # a missing dataset is better found now than after hours of training
        f"{source.name}: {source.dataset}, {source.kind}, "
        f"{len(training_videos(recipe, source, workspace)):,} videos, weight {source.weight:g}"
        for source in recipe.data
    ]
    trainings = [replace(each, seed=recipe.seed + seed) for each in recipes.values() for seed in range(seeds)]
    folders = [_scratch(each, workspace) for each in trainings]
    for each, folder in zip(trainings, folders, strict=True):
        if not (folder / MODEL_FILE).exists():
            train(each, folder, device=device, workspace=workspace, progress=progress)
    detectors = [load_deepsbd(str(folder), device, workspace) for folder in folders]
    measured = _measure_together(dataset, detectors, progress)
    cells = [_cells(dataset, *pair) for pair in zip(detectors, measured, strict=True)]
    rows, scores = [], {}
    for place, (name, quoted) in enumerate(TRAINING_SETS.items()):
        sharp, gradual, f1, _, recall = zip(*cells[place * seeds :][:seeds], strict=True)
        scores[name] = [float(each or 0) for each in f1]
        spread = f"{min(scores[name]):.3f} to {max(scores[name]):.3f}"
        rows.append([name, *map(_mean, (sharp, gradual, f1)), spread, _mean(recall), *quoted])
    for folder in folders:  # kept until now, so that a killed experiment goes on where it was
        shutil.rmtree(folder)
    schedule = recipe.schedule
    budget = (
        f"Each row is {describe_network(detectors[0].classifier.network.settings)} It is the mean over "
        f"{seeds} seeds of {recipe.name}, each trained for {schedule.steps:,} steps of {schedule.batch} "
        f"windows. The sources are {'; '.join(sources)}."
    )
    columns = [(group, name.replace("95% interval", "range over seeds")) for group, name in _COLUMNS]
    table = Table(
        "Training sets",
        ["Trained on", *columns],
        rows,
        f"{SOURCE_OF_QUOTES} Their r is TRECVID 2003 to 2006.",
    )
    method = [budget, _describe(dataset), *([verdict(scores)] if seeds > 1 else [])]
    return Experiment("training-sets", table.title, method, table)


def verdict(scores: Mapping[str, Sequence[float]]) -> str:
    """Which training sets differ from the best by more than their seeds do."""
    best = max(scores, key=lambda name: fmean(scores[name]))
    behind = [name for name, each in scores.items() if max(each) < min(scores[best])]
    level = [name for name in scores if name != best and name not in behind]
    return (
        f"{best} has the best mean F1. Behind it with every seed: {'; '.join(behind) or 'none'}. "
        f"Within the spread of its seeds: {'; '.join(level) or 'none'}."
    )


def _mean(cells: Sequence[Cell]) -> Cell:
    values = [each for each in cells if isinstance(each, float)]
    return fmean(values) if values else None


def _measure_together(
    dataset: Dataset, detectors: Sequence[DeepSbdDetector], progress: Progress
) -> list[Measured]:
    """Decoding costs more than a narrow network does, so they share it."""

    def measure(batches: Iterable[FrameBatch]) -> Iterator[Measures]:
        copies = zip(detectors, tee(batches, len(detectors)), strict=True)
        return map(np.stack, zip(*(detector.measure(copy) for detector, copy in copies), strict=True))

    stacked = measure_videos(dataset, detectors[0].frame_size, measure, progress)
    return [
        {video: [part[place] for part in parts] for video, parts in stacked.items()}
        for place in range(len(detectors))
    ]


def _only(recipe: Recipe, training_set: str) -> Recipe:
    wanted = training_set.split(" + ")
    data = tuple(source for source in recipe.data if source.name.partition("-")[0] in wanted)
    if missing := set(wanted) - {source.name.partition("-")[0] for source in data}:
        raise InputError(recipe.path, f"has no source named {min(missing)}")
    plain = [source.name for source in data if source.name in recipe.settings.get("segment_sources", ())]
    return replace(recipe, data=data, settings={**recipe.settings, "segment_sources": plain})


def _scratch(recipe: Recipe, workspace: Workspace) -> Path:
    return workspace.runs / ".training-sets" / hashlib.sha256(repr(recipe.record()).encode()).hexdigest()[:12]


def _cells(dataset: Dataset, detector: DeepSbdDetector, measured: Measured) -> list[Cell]:
    findings = {video: list(detector.decide(parts)) for video, parts in measured.items()}
    overlap, transnet = (
        score_findings(dataset, findings, rule, detector.threshold) for rule in ("overlap", "transnet")
    )
    interval = transnet.intervals["all"]
    return [
        overlap.total["sharp"].f1,
        overlap.total["gradual"].f1,
        transnet.f1,
        "{:.3f} to {:.3f}".format(*interval) if interval else None,
        long_gradual_recall(transnet),
    ]


def _describe(dataset: Dataset) -> str:
    rows = [row for video in dataset.videos for row in video.transitions]
    graduals = sum(row.is_gradual for row in rows)
    words = (
        f"Scores are on {dataset.name}: {len(dataset.videos)} videos, "
        f"with {len(rows) - graduals:,} sharp and {graduals:,} gradual transitions."
    )
    if dataset.name == "trecvid2007":
        return words
    return f"{words} These are not the paper's TRECVID videos, so only the order of the rows can be compared."

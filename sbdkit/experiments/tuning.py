"""Fitting the two baselines to labelled videos."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import SbdkitError, UsageError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.transitions import Kind
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.detectors import Findings
from sbdkit.detectors.blocks import (
    ACCEPTED,
    BLOCK_FRAMES,
    MARGIN_FRAMES,
    Block,
    decide_blocks,
    split_into_blocks,
)
from sbdkit.detectors.histogram.detector import HistogramDetector
from sbdkit.detectors.histogram.settings import HistogramSettings
from sbdkit.detectors.liu.detector import Proposals, propose, verify
from sbdkit.detectors.liu.evidence import Values
from sbdkit.detectors.liu.motion import FRAME_SIZE, measure_frames
from sbdkit.detectors.liu.settings import LiuSettings
from sbdkit.detectors.liu.verifier import KINDS, Verifier, write_verifiers
from sbdkit.detectors.model_folder import WEIGHTS_FILE, ModelInfo, require_no_model, write_model_info
from sbdkit.experiments.measuring import labelled_videos, long_gradual_recall, measure_videos, score_findings
from sbdkit.scoring import Score

Settings = TypeVar("Settings", bound=HistogramSettings | LiuSettings)

PROTOCOL = "transnet"
GRADUAL_WEIGHT = 0.05  # cuts so outnumber graduals that F1 alone would trade them all away
SVM_COST = 3.0
SVM_GAMMA = 0.5  # over the number of measures in the evidence
MAX_BLENDED_CUT = 2

_BIASES = (-0.6, -0.4, -0.2, 0.0, 0.2, 0.4)
LIU_CHOICES = {
    "wipe_misfit": (0.2, 0.25, 0.3, 0.4),
    "wipe_bias": _BIASES,
    "cut_bias": _BIASES,
    "fade_bias": _BIASES,
    "dissolve_bias": _BIASES,
    "join_gap": (0, 1, 2, 4),
}
HISTOGRAM_CHOICES = {
    "cut_ends": (0.03, 0.05, 0.07, 0.1, 0.14, 0.2),
    "gradual_ends": (0.2, 0.3, 0.4, 0.5, 0.65, 0.8),
    "cut_peak": (1.5, 2.0, 2.5, 3.0, 4.0, 5.0),
    "cut_share": (0.2, 0.35, 0.52, 0.65),
    "piece_mean": (0.1, 0.25, 0.4, 0.6),
    "piece_deviation": (-0.2, 0.0, 0.2, 0.7),
    "half_ratio": (1.5, 3.0, 6.0),
    "dimensions": (6, 8, 10),
    "gradual_margin": (3, 5, 8, 12),
    "gradual_off_centre": (0.15, 0.25, 0.35, 0.45),
    "gradual_roughness": (0.02, 0.05, 0.1, 0.2),
    "join_gap": (0, 2, 4, 8, 12),
}


def tune_baseline(
    name: str,
    data: Sequence[str],
    output: Path | None = None,
    *,
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Path:
    """Tune `histogram` or `liu` on labelled datasets, and give the folder of the new model.

    Liu's SVMs learn from all of them. Constants are chosen on the first, which should be real video.
    """
    if name not in ("histogram", "liu"):
        raise UsageError(f"no baseline '{name}': use histogram or liu")
    workspace = Workspace.find(workspace)
    folder = output or workspace.baselines / f"{name}-tuned"
    if not overwrite:
        require_no_model(folder)
    datasets = [labelled_videos(each, workspace) for each in data]
    if name == "liu":
        settings, result, verifiers = _tune_liu(datasets, progress)
        write_verifiers(folder / WEIGHTS_FILE, verifiers)
        chosen = asdict(settings)
    else:
        if len(datasets) > 1:
            raise UsageError("histogram has only constants, which are chosen on one dataset")
        constants, result = _tune_histogram(datasets[0], progress)
        chosen = asdict(constants)
    record = {
        "datasets": {dataset.name: len(dataset.videos) for dataset in datasets},
        "protocol": PROTOCOL,
        "f1": result.f1,
        "long_gradual_recall": long_gradual_recall(result),
    }
    write_model_info(folder, ModelInfo(name, ACCEPTED, chosen, record))
    return folder


def _search(
    start: Settings,
    choices: Mapping[str, Sequence[Any]],
    trial: Callable[[Settings], Score],
    progress: Progress,
) -> tuple[Settings, Score]:
    """Change one constant at a time, until no single change helps."""
    merits: dict[Settings, float] = {}

    def merit(settings: Settings) -> float:
        if settings not in merits:
            result = trial(settings)
            merits[settings] = (result.f1 or 0) + GRADUAL_WEIGHT * (long_gradual_recall(result) or 0)
            progress("Trying constants", len(merits), None)
        return merits[settings]

    best: Settings = start
    before: Settings | None = None
    while best != before:
        before = best
        for name, values in choices.items():
            best = max([best, *(replace(best, **{name: value}) for value in values)], key=merit)
    return best, trial(best)


def _tune_histogram(dataset: Dataset, progress: Progress) -> tuple[HistogramSettings, Score]:
    measured = measure_videos(dataset, HistogramDetector.frame_size, HistogramDetector.measure, progress)

    def trial(settings: HistogramSettings) -> Score:
        decide = HistogramDetector(settings).decide
        return score_findings(dataset, {video: decide(parts) for video, parts in measured.items()}, PROTOCOL)

    return _search(HistogramSettings(), HISTOGRAM_CHOICES, trial, progress)


class _Proposed:
    """One video's proposals, which no tuned constant changes."""

    def __init__(self, video: Video, blocks: Iterable[Block]) -> None:
        self.video = video
        self.frames = 0
        self.by_block: dict[int, tuple[range, list[Proposals]]] = {}
        for block in blocks:
            self.by_block[block.first_frame] = block.own, propose(block.measures, LiuSettings())
            self.frames += len(block.own)

    def findings(self, settings: LiuSettings, verifiers: Mapping[Kind, Verifier]) -> Iterator[Findings]:
        return decide_blocks(
            [np.empty(self.frames)],
            lambda block: verify(self.by_block[block.first_frame][1], settings, verifiers),
        )

    def examples(self, kind: Kind) -> Iterator[tuple[Values, bool]]:
        for first, (own, proposed) in self.by_block.items():
            for group in proposed:
                for pre, post, evidence in zip(*group[1:], strict=True) if group.kind is kind else ():
                    if int(pre) in own and (truth := self._truth(first + pre, first + post)) is not None:
                        yield evidence, truth

    def _truth(self, pre: int, post: int) -> bool | None:
        """None where a proposal is neither plainly right nor plainly wrong."""
        touched = [row for row in self.video.rows if row.pre_frame < post and row.post_frame > pre]
        if any(row.kind is Kind.IGNORE or row.problem for row in touched):
            return None
        if post == pre + 1:
            return None if any(row.length > MAX_BLENDED_CUT for row in touched) else bool(touched)
        graduals = [row for row in touched if row.is_gradual]
        if any(2 * (min(post, row.post_frame) - max(pre, row.pre_frame)) >= post - pre for row in graduals):
            return True
        return None if graduals else False


def _tune_liu(
    datasets: Sequence[Dataset], progress: Progress
) -> tuple[LiuSettings, Score, dict[Kind, Verifier]]:
    videos = []
    for dataset in datasets:
        measured = measure_videos(dataset, FRAME_SIZE, measure_frames, progress)
        videos += [
            _Proposed(video, split_into_blocks(measured[video.id], BLOCK_FRAMES, MARGIN_FRAMES))
            for video in dataset.videos
        ]
    verifiers = {kind: _fit_verifier(kind, videos) for kind in KINDS}

    def trial(settings: LiuSettings) -> Score:
        first = videos[: len(datasets[0].videos)]
        return score_findings(
            datasets[0], {each.video.id: each.findings(settings, verifiers) for each in first}, PROTOCOL
        )

    return *_search(LiuSettings(), LIU_CHOICES, trial, progress), verifiers


def _fit_verifier(kind: Kind, videos: Sequence[_Proposed]) -> Verifier:
    from sklearn.svm import SVC

    examples = [example for video in videos for example in video.examples(kind)]
    truths = [truth for _, truth in examples]
    if len(set(truths)) < 2:
        raise SbdkitError(f"too little data for the {kind} SVM: add a dataset from `sbdkit synth videos`")
    evidence = np.array([evidence for evidence, _ in examples], np.float64)
    scale = np.sqrt(SVM_GAMMA / evidence.shape[1]) / (evidence.std(axis=0) + 1e-6)
    svm = SVC(C=SVM_COST, gamma=1.0).fit(evidence * scale, truths)
    return Verifier(scale, svm.support_vectors_, svm.dual_coef_[0], svm.intercept_)

"""The `liu` detector."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sbdkit.core.files import content_hash
from sbdkit.core.transitions import Kind, Transition
from sbdkit.detectors.base import Findings
from sbdkit.detectors.blocks import LOWEST_SCORE, Measures, decide_blocks, logistic, settle_overlaps
from sbdkit.detectors.liu import proposals
from sbdkit.detectors.liu.evidence import (
    X_MISFIT,
    Frames,
    Values,
    cut_evidence,
    gradual_evidence,
    wipe_evidence,
)
from sbdkit.detectors.liu.motion import FRAME_SIZE, measure_frames
from sbdkit.detectors.liu.settings import LiuSettings
from sbdkit.detectors.liu.verifier import Verifier, read_verifiers
from sbdkit.detectors.model_folder import WEIGHTS_FILE, read_settings, settings_hash
from sbdkit.video.frames import FrameBatch

SHIPPED_MODEL = Path(__file__).parent / "model"
SVM_GAIN = 2.0  # puts an SVM's decisions on about the scale of log odds

_DETECTORS = {
    Kind.SHARP: (proposals.propose_cuts, cut_evidence),
    Kind.FADE: (proposals.propose_fades, gradual_evidence),
    Kind.DISSOLVE: (proposals.propose_dissolves, gradual_evidence),
    Kind.WIPE: (proposals.propose_wipes, wipe_evidence),
}


class Proposals(NamedTuple):
    kind: Kind
    pre: Frames
    post: Frames
    evidence: Values


def propose(measures: Measures, settings: LiuSettings, kinds: Iterable[Kind] = _DETECTORS) -> list[Proposals]:
    found = []
    for kind in kinds:
        find, describe = _DETECTORS[kind]
        pre, post = find(measures, settings)
        if len(pre):
            found.append(Proposals(kind, pre, post, describe(measures, pre, post)))
    return found


def verify(
    proposed: Iterable[Proposals], settings: LiuSettings, verifiers: Mapping[Kind, Verifier]
) -> list[Transition]:
    biases = {
        Kind.SHARP: settings.cut_bias,
        Kind.FADE: settings.fade_bias,
        Kind.DISSOLVE: settings.dissolve_bias,
        Kind.WIPE: settings.wipe_bias,
    }
    found = []
    for kind, pre, post, evidence in proposed:
        scores = logistic(SVM_GAIN * (verifiers[kind].decide(evidence) + biases[kind]))
        if kind is Kind.WIPE:  # the fit to an X is the score, but in real video much else fits one too
            scores = scores.clip(max=1 / (1 + (evidence[:, X_MISFIT] / settings.wipe_misfit) ** 2))
        found += [
            Transition(kind, *row) for row in zip(pre.tolist(), post.tolist(), scores.tolist(), strict=True)
        ]
    return settle_overlaps([each for each in found if each.passes(LOWEST_SCORE)], settings.join_gap)


class LiuDetector:
    frame_size = FRAME_SIZE
    gives_candidates = True

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.settings, self.threshold = read_settings(folder, "liu", LiuSettings)
        self.verifiers = read_verifiers(folder / WEIGHTS_FILE)
        self.weights_hash = settings_hash(content_hash(folder / WEIGHTS_FILE), self.settings)

    def scan(self, batches: Iterable[FrameBatch]) -> Iterator[Findings]:
        return decide_blocks(measure_frames(batches), lambda block: self.find(block.measures))

    def find(self, measures: Measures, kinds: Iterable[Kind] = _DETECTORS) -> list[Transition]:
        """What some or all of the four detectors make of consecutive frames."""
        return verify(propose(measures, self.settings, kinds), self.settings, self.verifiers)


def load(folder: Path | None, device: str) -> LiuDetector:
    """Runs on the CPU, whatever the device."""
    return LiuDetector(folder or SHIPPED_MODEL, folder.resolve().name if folder else "liu")

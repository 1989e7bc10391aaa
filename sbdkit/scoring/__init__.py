"""Scoring runs against references, under each of the field's protocols."""

from sbdkit.scoring.benchmark import score_runs, stored_scores
from sbdkit.scoring.counts import Counts
from sbdkit.scoring.protocols import PROTOCOLS
from sbdkit.scoring.result import Score
from sbdkit.scoring.scorer import score

__all__ = ["PROTOCOLS", "Counts", "Score", "score", "score_runs", "stored_scores"]

"""Bootstrapping: mine a detector's candidates, keep what people say about them, and train on that."""

from sbdkit.mining.answers import Review
from sbdkit.mining.bootstrapped import bootstrapped_dataset
from sbdkit.mining.candidates import Answer, Candidate, Candidates, Verdict
from sbdkit.mining.miner import Mined, mine

__all__ = ["Answer", "Candidate", "Candidates", "Mined", "Review", "Verdict", "bootstrapped_dataset", "mine"]

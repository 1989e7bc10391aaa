"""Bootstrapping: mine a detector's candidates, review them, and train on the answers."""

from sbdkit.mining.answers import Review
from sbdkit.mining.bootstrapped import bootstrapped_dataset, save_bootstrapped
from sbdkit.mining.candidates import Answer, Candidate, Candidates, Verdict
from sbdkit.mining.miner import Mined, mine
from sbdkit.mining.server import ReviewServer

__all__ = [
    "Answer",
    "Candidate",
    "Candidates",
    "Mined",
    "Review",
    "ReviewServer",
    "Verdict",
    "bootstrapped_dataset",
    "mine",
    "save_bootstrapped",
]

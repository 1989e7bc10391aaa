"""Seeded planners of edited sequences: many shots, hard effects, distractions, and exact ground truth."""

from sbdkit.synth.edits.edit import Edit
from sbdkit.synth.edits.editor import Editor, Style
from sbdkit.synth.edits.effects import EFFECTS
from sbdkit.synth.edits.excerpts import plan_excerpt

__all__ = ["EFFECTS", "Edit", "Editor", "Style", "plan_excerpt"]

"""Synthesis as data: seeded planners write rows, and one renderer turns rows into frames."""

from typing import TYPE_CHECKING

from sbdkit.core.lazy import lazy_names

if TYPE_CHECKING:
    from sbdkit.synth.segments.dataset import SegmentDataset as SegmentDataset
    from sbdkit.synth.segments.manifest import load_segments as load_segments
    from sbdkit.synth.segments.planner import Wipes as Wipes
    from sbdkit.synth.segments.planner import plan_segments as plan_segments
    from sbdkit.synth.segments.rows import Label as Label
    from sbdkit.synth.segments.rows import Segments as Segments
    from sbdkit.synth.segments.writer import write_segments as write_segments
    from sbdkit.synth.sources import load_source as load_source
    from sbdkit.synth.videos import Editing as Editing
    from sbdkit.synth.videos import write_videos as write_videos

_PUBLIC = {
    "sbdkit.synth.segments.dataset": ("SegmentDataset",),
    "sbdkit.synth.segments.manifest": ("load_segments",),
    "sbdkit.synth.segments.planner": ("Wipes", "plan_segments"),
    "sbdkit.synth.segments.rows": ("Label", "Segments"),
    "sbdkit.synth.segments.writer": ("write_segments",),
    "sbdkit.synth.sources": ("load_source",),
    "sbdkit.synth.videos": ("Editing", "write_videos"),
}
__all__, __getattr__ = lazy_names(__name__, _PUBLIC)

"""Speed measurements: whole processes side by side, in one report."""

from sbdkit.bench.runner import run_bench, suite_names

__all__ = ["run_bench", "suite_names"]

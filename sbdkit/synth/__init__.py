"""Synthesis as data: seeded planners write rows, and one renderer turns rows into frames."""

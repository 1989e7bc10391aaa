import pytest

from sbdkit.parallel import Outcome


@pytest.fixture
def in_process(monkeypatch):
    """Spares a test the seconds that a worker takes to import torch."""

    def map_items(function, items, **_):
        return (Outcome(index, function(item)) for index, item in enumerate(items))

    for module in ("segments.writer", "videos"):
        monkeypatch.setattr(f"sbdkit.synth.{module}.map_items", map_items)

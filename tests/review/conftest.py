import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from sbdkit.review import open_review
from sbdkit.review.server import ReviewServer
from tests.support.grey_videos import JumpDetector, write_greys


@pytest.fixture
def film():
    """Candidates end at frames 30, 60 and 90, with scores of 1, 0.55 and 0.2. The threshold is 0.5."""
    write_greys("film.mp4", [60] * 30 + [160] * 30 + [105] * 30 + [125] * 30)
    return open_review(Path("film.mp4"), JumpDetector())


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(review, by="ann", port=0):
            server = stack.enter_context(ReviewServer(review, by=by, port=port))
            server.thread = threading.Thread(target=server.serve_forever, daemon=True)
            server.thread.start()
            stack.callback(server.thread.join)
            stack.callback(server.shutdown)
            return server

        yield start

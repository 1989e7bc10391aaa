"""What `sbdkit score` and `sbdkit report` print."""

from collections.abc import Iterable, Iterator

from sbdkit.core.wording import one_line
from sbdkit.reporting.boards import Board, boards_of, per_video_table
from sbdkit.reporting.table import plain_table
from sbdkit.scoring import Score

MOST_VIDEO_ROWS = 20


def summary(scores: Iterable[Score], per_video: bool | None = None) -> str:
    """By default a board has its per-video tables when together they are short."""
    return "\n\n".join(block for board in boards_of(scores) for block in _blocks(board, per_video))


def _blocks(board: Board, per_video: bool | None) -> Iterator[str]:
    tables = [board.leaderboard(), board.by_class(), board.measures(), board.thresholds()]
    if per_video or (per_video is None and len(board.scores) * len(board.best.videos) <= MOST_VIDEO_ROWS):
        tables += map(per_video_table, board.scores)
    yield from (plain_table(table) for table in tables if table and len(table.columns) > 1)
    if board.warnings:
        yield "\n".join(f"Note: {one_line(text)}" for text in board.warnings)
    yield "\n".join(f"Signature of {one_line(score.run.name)}: {score.signature}" for score in board.scores)

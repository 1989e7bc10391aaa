"""The figures of a report at full precision, as CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple

from sbdkit.core.csv_text import csv_text
from sbdkit.scoring import Counts, Score
from sbdkit.scoring.counts import ALL

Row = Mapping[str, object]


def spreadsheets(scores: Sequence[Score], by: Sequence[str] = ()) -> dict[str, str]:
    """The text of each file. Rows of different files join on their first five columns."""
    makers: dict[str, Callable[[Score], Iterator[dict[str, object]]]] = {
        "leaderboard.csv": _totals,
        "per_video.csv": _videos,
        "per_group.csv": lambda score: _groups(score, by),
        "curves.csv": _curves,
    }
    return {
        name: _csv([_key(score) | row for score in scores for row in make(score)])
        for name, make in makers.items()
    }


def _key(score: Score) -> dict[str, object]:
    return {
        "dataset": score.dataset,
        "labels": score.reference.labels_hash,
        "protocol": score.protocol.label,
        "run": score.run.name,
    }


def _totals(score: Score) -> Iterator[dict[str, object]]:
    shares = {name: share.value for name, share in score.measures.shares.items()}
    shares["false_alarms_per_hour"] = score.false_alarms_per_hour
    shares["frames_per_second"] = score.speed.frames_per_second if score.speed else None
    for name, counts in score.total.items():
        low, high = score.intervals[name] or (None, None)
        yield {
            "class": name,
            "coverage": score.reference.coverage,
            "threshold": score.run.threshold,
            **counts.to_dict(),
            "f1_low": low,
            "f1_high": high,
            **{f"mean_{ratio}": mean for ratio, mean in score.mean_per_video(name).items()},
            "average_precision": score.curves[name].average_precision if name in score.curves else None,
            "signature": score.signature,
            **(shares if name == ALL else {}),
            "warnings": "; ".join(score.warnings),
        }


def _videos(score: Score) -> Iterator[dict[str, object]]:
    for video, classes in score.videos.items():
        for name, counts in classes.items():
            yield {"class": name, "video": video, **counts.to_dict()}


def _groups(score: Score, by: Sequence[str]) -> Iterator[dict[str, object]]:
    for column in score.reference.columns_among(by):
        for value, classes in score.by(column).items():
            for name, counts in classes.items():
                yield {"class": name, "column": column, "value": value, **counts.to_dict()}


def _curves(score: Score) -> Iterator[dict[str, object]]:
    for name, whole in score.curves.items():
        curve = whole.thinned()
        for threshold, *counts in zip(*(column.tolist() for column in astuple(curve)), strict=True):
            yield {"class": name, "threshold": threshold, **Counts(*counts).to_dict()}


def _csv(rows: Sequence[Row]) -> str:
    columns = dict.fromkeys(column for row in rows for column in row)
    return csv_text([columns, *(map(row.get, columns) for row in rows)]) if rows else ""

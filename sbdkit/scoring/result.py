"""A run's score. What costs time, such as curves and intervals, is worked out when first asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sbdkit.core.errors import UsageError
from sbdkit.core.optional import require
from sbdkit.core.results import Run
from sbdkit.core.version import __version__
from sbdkit.scoring.counts import ALL, Counts, ratio
from sbdkit.scoring.curves import Curve, trace_curves, trace_frame_curves
from sbdkit.scoring.matching import Matching, PairedVideo
from sbdkit.scoring.measures import Measures, measure
from sbdkit.scoring.protocols import Protocol
from sbdkit.scoring.reference import Reference
from sbdkit.scoring.speed import Speed
from sbdkit.scoring.statistics import Comparison, Interval, f1_interval, paired_test

if TYPE_CHECKING:
    import pandas as pd

RATIOS = ("precision", "recall", "f1")


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """`total` and each of `videos` map a class ("sharp", "gradual", "all") to its counts."""

    reference: Reference
    run: Run
    protocol: Protocol
    paired: Sequence[PairedVideo]
    matchings: Mapping[str, Mapping[str, Matching]]
    warnings: tuple[str, ...]  # what a reader of the figures should know
    speed: Speed | None = None  # if its detector has been timed on this dataset

    def __repr__(self) -> str:
        return f"<Score of {self.run.name} on {self.dataset}: F1 {self.f1}, {self.signature}>"

    @property
    def dataset(self) -> str:
        return self.reference.dataset.name

    @cached_property
    def videos(self) -> dict[str, dict[str, Counts]]:
        return {
            video: {name: matchings[name].counts for name in self.protocol.classes}
            for video, matchings in self.matchings.items()
        }

    @cached_property
    def total(self) -> dict[str, Counts]:
        return {name: Counts.pool(self._per_video(name)) for name in self.protocol.classes}

    @property
    def f1(self) -> float | None:
        return self.total[ALL].f1

    @cached_property
    def false_alarms_per_hour(self) -> float | None:
        """None unless the labels or the run tell the length of every video."""
        lengths = [pair.seconds for pair in self.paired]
        if None in lengths:
            return None
        false_alarms = sum(len(each[ALL].false_alarms) for each in self.matchings.values())
        return ratio(3600 * false_alarms, sum(filter(None, lengths)))

    def by(self, column: str) -> dict[str, dict[str, Counts]]:
        """Like `total`, for each value in a column of the videos table, such as `genre`."""
        return {
            value: {
                name: Counts.pool(self.videos[video][name] for video in videos)
                for name in self.protocol.classes
            }
            for value, videos in self.reference.groups(column).items()
        }

    @property
    def conditions(self) -> str:
        """Scores can be compared when this is equal."""
        fields = {
            "labels": self.reference.labels_hash,
            "protocol": self.protocol.name,
            **self.protocol.settings,
        }
        return "|".join(f"{key}:{value}" for key, value in fields.items())

    @property
    def signature(self) -> str:
        """Everything, beside the run's candidates, that the score depends on."""
        threshold = "" if self.run.threshold is None else f"|threshold:{self.run.threshold}"
        return f"{self.conditions}{threshold}|version:{__version__}"

    @cached_property
    def measures(self) -> Measures:
        joined = {
            name: Matching.join(matchings[name] for matchings in self.matchings.values())
            for name in self.protocol.classes
        }
        return measure(joined[ALL], self.protocol.own_measures(joined))

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """Empty for a run without scores."""
        if all(video.cut_at is not None for video in self.run.videos):
            return trace_frame_curves(self.paired, self.protocol, self.run)
        references = {name: counts.references for name, counts in self.total.items()}
        return trace_curves(self.paired, self.protocol, references)

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """For each class, the 95% interval of F1 from a bootstrap over videos."""
        return {name: f1_interval(self._per_video(name)) for name in self.protocol.classes}

    def mean_per_video(self, name: str = ALL) -> dict[str, float | None]:
        """Each ratio, averaged over the videos for which it is defined."""
        means = {}
        for measure_name in RATIOS:
            values = [getattr(counts, measure_name) for counts in self._per_video(name)]
            defined = [value for value in values if value is not None]
            means[measure_name] = fmean(defined) if defined else None
        return means

    def compare(self, other: "Score", name: str = ALL) -> Comparison | None:
        """This F1 less the other's, with a paired test over videos. None with a single video."""
        if self.conditions != other.conditions:
            raise UsageError(
                f"cannot compare a score under {self.conditions} with one under {other.conditions}"
            )
        return paired_test(self._per_video(name), [other.videos[video][name] for video in self.videos])

    def to_dict(self, by: Sequence[str] = ()) -> dict[str, Any]:
        """What `sbdkit score --json` prints. `by` names columns of the videos table."""
        return {
            "run": self.run.name,
            "dataset": self.dataset,
            "protocol": self.protocol.name,
            "threshold": self.run.threshold,
            "signature": self.signature,
            "coverage": self.reference.coverage,
            "warnings": list(self.warnings),
            "total": _as_dicts(self.total),
            "f1_interval": self.intervals,
            "false_alarms_per_hour": self.false_alarms_per_hour,
            "speed": self.speed and self.speed._asdict(),
            "mean_per_video": {name: self.mean_per_video(name) for name in self.protocol.classes},
            "average_precision": {name: curve.average_precision for name, curve in self.curves.items()},
            "measures": self.measures.to_dict(),
            "by": {
                column: {value: _as_dicts(classes) for value, classes in self.by(column).items()}
                for column in self.reference.columns_among(by)
            },
            "videos": {video: _as_dicts(classes) for video, classes in self.videos.items()},
        }

    def to_pandas(self) -> "pd.DataFrame":
        """One row per video and class."""
        require("pandas")
        import pandas as pd

        return pd.DataFrame(
            {"video": video, "class": name, **counts.to_dict()}
            for video, classes in self.videos.items()
            for name, counts in classes.items()
        )

    def _per_video(self, name: str) -> list[Counts]:
        return [classes[name] for classes in self.videos.values()]


def _as_dicts(classes: Mapping[str, Counts]) -> dict[str, dict[str, float | None]]:
    return {name: counts.to_dict() for name, counts in classes.items()}

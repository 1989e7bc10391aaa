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
from sbdkit.scoring.counts import ALL, Counts
from sbdkit.scoring.curves import Curve, trace_curves, trace_frame_curves
from sbdkit.scoring.matching import Matching, PairedVideo
from sbdkit.scoring.measures import Measures, measure
from sbdkit.scoring.protocols import Protocol
from sbdkit.scoring.reference import Reference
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
        for ratio in RATIOS:
            values = [getattr(counts, ratio) for counts in self._per_video(name)]
            defined = [value for value in values if value is not None]
            means[ratio] = fmean(defined) if defined else None
        return means

    def compare(self, other: "Score", name: str = ALL) -> Comparison | None:
        """This F1 less the other's, with a paired test over videos. None with a single video."""
        if self.conditions != other.conditions:
            raise UsageError(
                f"cannot compare a score under {self.conditions} with one under {other.conditions}"
            )
        return paired_test(self._per_video(name), [other.videos[video][name] for video in self.videos])

    def to_dict(self) -> dict[str, Any]:
        """What `sbdkit score --json` prints."""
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
            "mean_per_video": {name: self.mean_per_video(name) for name in self.protocol.classes},
            "average_precision": {name: curve.average_precision for name, curve in self.curves.items()},
            "measures": self.measures.to_dict(),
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

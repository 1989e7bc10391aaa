"""A plot of the cutting rate over time, and of the lengths of shots."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from sbdkit.core.results import Detection
from sbdkit.core.wording import counted, one_line
from sbdkit.writers.statistics import ShotStatistics

_POINTS = 240
_SMOOTHING = 1 / 40  # the Gaussian's deviation, as a share of the running time
_MAX_NAMED = 6
_MAX_NAME = 40


def cutting_rate(video: ShotStatistics) -> NDArray[np.float64]:
    """Transitions a minute in each of equal parts of the video, smoothed over at least a mean shot."""
    counts, _ = np.histogram(video.lengths.cumsum()[:-1], _POINTS, (0, video.duration))
    places = np.arange(_POINTS)
    deviation = _POINTS * max(_SMOOTHING, 1 / video.shots)
    weights = np.exp(-0.5 * ((places[:, None] - places) / deviation) ** 2)
    return weights @ counts / weights.sum(1) * 60 * _POINTS / video.duration


def write_plot(detections: Iterable[Detection], file: Path, suffix: str) -> None:
    videos = list(map(ShotStatistics.of, detections))
    whole = ShotStatistics.pooled(videos) if len(videos) > 1 else videos[0]
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((11, 4), 120, layout="constrained")
        rate, lengths = figure.subplots(1, 2, width_ratios=(5, 2))
        figure.suptitle(f"{_name(whole)}: {counted(whole.shots, 'shot')}")
        _draw_collection(rate, videos) if len(videos) > 1 else _draw_film(rate, whole)
        rate.set_ylabel("Transitions a minute")
        rate.set_ylim(0, max(1, rate.get_ylim()[1]))
        _draw_lengths(lengths, whole)
        figure.savefig(file, format=suffix[1:])


def _name(video: ShotStatistics) -> str:
    name = one_line(video.video)
    return name if len(name) <= _MAX_NAME else f"…{name[-_MAX_NAME:]}"


def _draw_film(axes: Axes, video: ShotStatistics) -> None:
    unit, seconds = ("Minutes", 60) if video.duration > 300 else ("Seconds", 1)
    start, length = video.start / seconds, video.duration / seconds
    axes.plot(
        start + (np.arange(_POINTS) + 0.5) * length / _POINTS, cutting_rate(video), label="Cutting rate"
    )
    axes.axhline(video.per_minute, color="0.4", ls="--", lw=1, label=f"Overall {video.per_minute:.1f}")
    cuts = start + video.lengths.cumsum()[:-1] / seconds
    width = min(1, 300 / video.shots)
    axes.vlines(cuts, 0, 0.04, "0.2", lw=width, transform=axes.get_xaxis_transform(), label="Transitions")
    axes.set(xlim=(start, start + length), xlabel=unit)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def _draw_collection(axes: Axes, videos: Sequence[ShotStatistics]) -> None:
    places, rates = (np.arange(_POINTS) + 0.5) * 100 / _POINTS, np.array(list(map(cutting_rate, videos)))
    if len(videos) <= _MAX_NAMED:
        handles, labels = axes.plot(places, rates.T), list(map(_name, videos))
    else:
        low, median, high = np.percentile(rates, (25, 50, 75), axis=0)
        each = LineCollection(
            [np.c_[places, rate] for rate in rates[:: len(rates) // 200 + 1]], color="0.75", lw=0.4
        )
        axes.add_collection(each)
        band = axes.fill_between(places, low, high, alpha=0.3, lw=0, zorder=2)
        handles, labels = [*axes.plot(places, median), band, each], ["Median", "Middle half", "One video"]  # type: ignore[list-item]
        axes.set_ylim(0, max(1, np.percentile(rates, 98) * 1.1))
    axes.set(xlim=(0, 100), xlabel="Share of the running time (%)")
    axes.legend(
        handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small"
    )


def _draw_lengths(axes: Axes, video: ShotStatistics) -> None:
    bins = np.geomspace(video.shortest / 1.5, video.longest * 1.5, int(np.clip(video.shots**0.5, 8, 40)))
    axes.hist(video.lengths, bins.tolist(), color="0.7")
    axes.axvline(video.median, color="C0", label=f"Median {video.median:.1f} s")
    axes.axvline(video.mean, color="C1", ls="--", label=f"Mean {video.mean:.1f} s")
    axes.set(xscale="log", xlabel="Length of a shot (s)", ylabel="Shots")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if bins[-1] / bins[0] < 300 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")

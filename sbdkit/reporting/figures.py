"""Precision-recall curves, reliability plots, and accuracy against speed."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from sbdkit.core.wording import one_line
from sbdkit.scoring import Score
from sbdkit.scoring.counts import ALL

COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#444444",
    "#882255",
    "#999933",
    "#7b5fd0",
)
MARKERS = "osD^vPX<>"
COLUMN_INCHES = 3.25
_MAX_NAME = 40
_POINT: dict[str, Any] = {
    "markeredgecolor": "white",
    "markeredgewidth": 0.4,
    "markersize": 7,
    "zorder": 3,
    "clip_on": False,
}
_FORMATS: dict[str, dict[str, Any]] = {
    "png": {"dpi": 150},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_EQUAL_F = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95)
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "0.6",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlepad": 7,
    "axes.titlesize": 9,
    "font.size": 8,
    "legend.borderaxespad": 0.1,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.3,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "sbdkit",  # with no date either, the same scores give the same file
    "text.parse_math": False,
    "text.usetex": False,
}


class Plot(NamedTuple):
    name: str
    caption: str
    files: dict[str, bytes]  # by suffix


Styles = Mapping[str, int]
"""Numbers the runs, so that each keeps its colour from plot to plot."""


def plots(stem: str, scores: Sequence[Score], styles: Styles) -> list[Plot]:
    """Each has one panel, as wide as a column of a paper or a phone's screen."""
    made = []

    def add(name: str, caption: str, shown: Sequence[Score], draw: Draw, class_name: str = ALL) -> None:
        made.append(Plot(f"{stem}-{name}", caption, _files(shown, styles, draw, class_name)))

    if len(timed := [score for score in scores if score.speed and score.f1 is not None]) > 1:
        assert timed[0].speed
        caption = f"Accuracy against speed, with the 95% interval of F. {timed[0].speed.method}"
        add("speed", caption, timed, _draw_speed)
    caption = "Precision against recall. Markers are the runs as scored; grey lines join points of equal F."
    add("precision-recall", caption, scores, _draw_precision_recall)
    for name in scores[0].protocol.classes:
        if name != ALL and scores[0].total[name].references:
            caption = f"Precision against recall, for {name} transitions."
            add(f"{name}-precision-recall", caption, scores, _draw_precision_recall, name)
    if scored := [score for score in scores if ALL in score.curves and score.curves[ALL].reliability()]:
        caption = (
            "Reliability: the share of candidates that are real, by score. On the diagonal, a score is a "
            "probability. Larger markers hold more candidates."
        )
        add("reliability", caption, scored, _draw_reliability)
    return made


Draw = Callable[[Axes, str, Sequence[Score], Styles], None]


def _files(scores: Sequence[Score], styles: Styles, draw: Draw, class_name: str) -> dict[str, bytes]:
    names = [_shortened(one_line(score.run.name)) for score in scores]
    columns = 2 if max(map(len, names)) <= _MAX_NAME // 2 else 1
    # Margins are set in inches, because a layout engine would draw everything twice.
    left, side, below = 0.57, COLUMN_INCHES - 0.87, 0.16 * -(-len(scores) // columns) + 0.52
    height = below + side + 0.28
    files = {}
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(COLUMN_INCHES, height))
        box = left / COLUMN_INCHES, below / height, side / COLUMN_INCHES, side / height
        draw(figure.add_axes(box), class_name, scores, styles)
        handles = [Line2D([], [], **_style(styles[score.run.name])) for score in scores]
        figure.legend(handles, names, loc="lower center", ncols=columns, frameon=False)
        for suffix, options in _FORMATS.items():
            figure.savefig(content := io.BytesIO(), format=suffix, **options)
            files[suffix] = content.getvalue()
    return files


def _shortened(name: str) -> str:
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME // 2]}…{name[1 - _MAX_NAME // 2 :]}"


def _style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _draw_precision_recall(axes: Axes, name: str, scores: Sequence[Score], styles: Styles) -> None:
    ratios = []
    for score in scores:
        style, counts = _style(styles[score.run.name]), score.total[name]
        if name in score.curves:
            curve = score.curves[name].without_loops().thinned()
            defined = curve.tp + curve.fp > 0
            axes.plot(curve.recall[defined], curve.precision[defined], color=style["color"], linewidth=1.1)
        point = [counts.recall or 0.0, counts.precision or 0.0]
        if counts.precision is not None and counts.recall is not None:
            axes.plot(*point, **_POINT, **style)
        ratios += point
    # Good detectors crowd into one corner, so the axes start a little below the weakest.
    low = max(0, math.floor(min(ratios) * 10) - 1) / 10
    _draw_equal_f(axes, low)
    axes.set(
        xlim=(low, 1),
        ylim=(low, max(1, *ratios)),
        xlabel="Recall",
        ylabel="Precision",
        title=name.capitalize(),
    )


def _draw_equal_f(axes: Axes, low: float) -> None:
    for f1 in _EQUAL_F:
        if (least := f1 / (2 - f1)) > low and (f1 <= 0.9 or low >= 0.5):
            recall = np.linspace(least, 1, 40)
            axes.plot(recall, f1 * recall / (2 * recall - f1), color="0.86", linewidth=0.7, zorder=0)
            axes.annotate(
                f"{f1:g}", (1, least), (3, 0), textcoords="offset points", color="0.5", size=7, va="center"
            )


def _draw_reliability(axes: Axes, name: str, scores: Sequence[Score], styles: Styles) -> None:
    axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.8, linestyle="--")
    for score in scores:
        style = _style(styles[score.run.name])
        mean_scores, hit_rates, sizes = np.array(score.curves[name].reliability()).T
        axes.plot(mean_scores, hit_rates, color=style["color"], linewidth=1.2)
        axes.scatter(mean_scores, hit_rates, 6 + 44 * np.sqrt(sizes / sizes.max()), clip_on=False, **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Score", ylabel="Share that are real", title="Reliability")


def _draw_speed(axes: Axes, name: str, scores: Sequence[Score], styles: Styles) -> None:
    rates = [score.speed.frames_per_second for score in scores if score.speed]
    for score, rate in zip(scores, rates, strict=True):
        style = _style(styles[score.run.name])
        if interval := score.intervals[name]:
            axes.vlines(rate, *interval, color=style["color"], linewidth=1)
        axes.plot(rate, score.f1 or 0, **_POINT, **style)
    axes.set(xscale="log", xlabel="Frames/s", ylabel="F", title="Accuracy and speed")
    axes.set_xlim(
        10 ** math.floor(math.log10(min(rates) / 1.1)), 10 ** math.ceil(math.log10(max(rates) * 1.1))
    )
    axes.set_ylim(top=max(1, *(score.f1 or 0 for score in scores)))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)

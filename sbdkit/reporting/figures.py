"""Precision-recall curves and reliability plots."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sbdkit.core.wording import one_line
from sbdkit.scoring import Score
from sbdkit.scoring.counts import ALL

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
MARKERS = "osD^vP"
_PANEL_INCHES = 3.7
_EQUAL_F = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95)
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "0.6",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlepad": 10,
    "axes.titlesize": 10,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "sbdkit",  # with no date either, the same scores give the same file
    "text.parse_math": False,
    "text.usetex": False,
}


class Plot(NamedTuple):
    name: str
    caption: str
    png: bytes
    svg: bytes


def precision_recall_plot(name: str, scores: Sequence[Score], styles: Mapping[str, int]) -> Plot:
    """`styles` numbers the runs, so that each keeps its colour from plot to plot."""
    classes = [ALL, *(each for each in scores[0].protocol.classes if each != ALL)]
    caption = "Precision against recall. Markers are the runs as scored; grey lines join points of equal F."
    return _plot(name, caption, scores, styles, dict.fromkeys(classes, _draw_precision_recall))


def reliability_plot(name: str, scores: Sequence[Score], styles: Mapping[str, int]) -> Plot | None:
    if not (scored := [score for score in scores if ALL in score.curves and score.curves[ALL].reliability()]):
        return None
    caption = (
        "Reliability: the share of candidates that are real, by score. On the diagonal, a score is a "
        "probability. Larger markers hold more candidates."
    )
    return _plot(name, caption, scored, styles, {ALL: _draw_reliability})


Draw = Callable[[Axes, str, Sequence[Score], Mapping[str, int]], None]


def _plot(
    name: str, caption: str, scores: Sequence[Score], styles: Mapping[str, int], panels: Mapping[str, Draw]
) -> Plot:
    with matplotlib.rc_context(_STYLE):
        # Margins are set in inches, because a layout engine would draw everything twice.
        columns = len(panels)
        legend_height = 0.2 * -(-len(scores) // columns) + 0.15
        width, height = _PANEL_INCHES * columns + 0.2, _PANEL_INCHES + legend_height
        figure = Figure(figsize=(width, height))
        for column, (class_name, draw) in enumerate(panels.items()):
            left, side = 0.65 + column * _PANEL_INCHES, _PANEL_INCHES - 0.9
            axes = figure.add_axes(
                (left / width, (0.5 + legend_height) / height, side / width, side / height)
            )
            draw(axes, class_name, scores, styles)
        handles = [Line2D([], [], **_style(styles[score.run.name])) for score in scores]
        names = [one_line(score.run.name) for score in scores]
        figure.legend(handles, names, loc="lower center", ncols=columns, frameon=False)
        png, svg = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=150)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Plot(name, caption, png.getvalue(), svg.getvalue())


def _style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _draw_precision_recall(axes: Axes, name: str, scores: Sequence[Score], styles: Mapping[str, int]) -> None:
    ratios = []
    for score in scores:
        style, counts = _style(styles[score.run.name]), score.total[name]
        if name in score.curves:
            curve = score.curves[name].thinned()
            defined = curve.tp + curve.fp > 0
            axes.plot(curve.recall[defined], curve.precision[defined], color=style["color"], linewidth=1.4)
        point = [counts.recall or 0.0, counts.precision or 0.0]
        if counts.precision is not None and counts.recall is not None:
            axes.plot(*point, markeredgecolor="white", markersize=7, zorder=3, clip_on=False, **style)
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


def _draw_reliability(axes: Axes, name: str, scores: Sequence[Score], styles: Mapping[str, int]) -> None:
    axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.8, linestyle="--")
    for score in scores:
        style = _style(styles[score.run.name])
        mean_scores, hit_rates, sizes = np.array(score.curves[name].reliability()).T
        axes.plot(mean_scores, hit_rates, color=style["color"], linewidth=1.2)
        axes.scatter(mean_scores, hit_rates, 10 + 70 * np.sqrt(sizes / sizes.max()), clip_on=False, **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Score", ylabel="Share that are real", title="Reliability")

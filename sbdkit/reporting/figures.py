"""Precision-recall curves and reliability plots."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sbdkit.reporting.table import one_line
from sbdkit.scoring import Score
from sbdkit.scoring.counts import ALL

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
MARKERS = "osD^vP"
_PANEL_INCHES = 3.4
_ISO_F = (0.2, 0.4, 0.6, 0.8, 0.9)
_STYLE = {
    "axes.edgecolor": "0.6",
    "axes.spines.right": False,
    "axes.spines.top": False,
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
        width, height = _PANEL_INCHES * columns + 0.2, _PANEL_INCHES + 0.1 + legend_height
        figure = Figure(figsize=(width, height))
        for column, (class_name, draw) in enumerate(panels.items()):
            left, side = 0.65 + column * _PANEL_INCHES, _PANEL_INCHES - 0.7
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
    for f1 in _ISO_F:
        recall = np.linspace(f1 / (2 - f1), 1, 40)
        precision = f1 * recall / (2 * recall - f1)
        axes.plot(recall, precision, color="0.88", linewidth=0.7, zorder=0)
        axes.text(1.025, precision[-1], f"{f1:g}", color="0.55", fontsize=7, va="center")
    top = 1.0
    for score in scores:
        style, counts = _style(styles[score.run.name]), score.total[name]
        if name in score.curves:
            curve = score.curves[name].thinned()
            defined = curve.tp + curve.fp > 0
            axes.plot(curve.recall[defined], curve.precision[defined], color=style["color"], linewidth=1.4)
        if counts.precision is not None and counts.recall is not None:
            axes.plot(
                counts.recall, counts.precision, markeredgecolor="white", markersize=7, zorder=3, **style
            )
            top = max(top, counts.precision)
    axes.set(
        xlim=(0, 1.02), ylim=(0, top + 0.02), xlabel="Recall", ylabel="Precision", title=name.capitalize()
    )


def _draw_reliability(axes: Axes, name: str, scores: Sequence[Score], styles: Mapping[str, int]) -> None:
    axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.8, linestyle="--")
    for score in scores:
        style = _style(styles[score.run.name])
        mean_scores, hit_rates, sizes = np.array(score.curves[name].reliability()).T
        axes.plot(mean_scores, hit_rates, color=style["color"], linewidth=1.2)
        axes.scatter(mean_scores, hit_rates, 10 + 70 * np.sqrt(sizes / sizes.max()), clip_on=False, **style)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Score", ylabel="Share that are real", title="Reliability")

"""Draws distributions as a histogram and a tail plot, on logarithmic axes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rtloop.measures.distribution import Distribution, regroup
from rtloop.saving import PICTURE_MARK
from rtloop.terminal import printable

# Okabe and Ito's, which stay apart for the colour-blind
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_BINS_PER_DECADE = 20
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rtloop",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Series:
    label: str
    distribution: Distribution
    colour: int
    dashed: bool = False


def _plain(value: float, _: object) -> str:
    return f"{value:,.0f}" if value >= 1 else f"{value:.12f}".rstrip("0")


def histogram_points(distribution: Distribution, left: float) -> list[tuple[float, float]]:
    """The outline of the bars, with 0 between those that do not touch."""
    points: list[tuple[float, float]] = []
    for lower, upper, count in regroup(distribution, _BINS_PER_DECADE):
        lower = max(lower, left)
        if points and points[-1][0] >= lower * (1 - 1e-9):
            points.pop()
        else:
            points.append((lower, 0))
        points += [(lower, count), (upper, count), (upper, 0)]
    return points


def tail_points(distribution: Distribution) -> list[tuple[float, float]]:
    """The percentage of values at or above each value."""
    points, remaining = [], distribution.count
    for lower, upper, count in distribution.bins:
        points.append((distribution.value_of(lower, upper), 100 * remaining / distribution.count))
        remaining -= count
    if remaining and distribution.bins:
        points.append((distribution.bins[-1][1], 100 * remaining / distribution.count))
    return points


def _draw(histogram: Axes, tail: Axes, series: Series, left: float) -> None:
    distribution, colour = series.distribution, COLOURS[series.colour % len(COLOURS)]
    dashes = "--" if series.dashed else "-" if series.colour < len(COLOURS) else ":"
    bars, steps = histogram_points(distribution, left), tail_points(distribution)
    # Where lines coincide, the first stays in sight.
    style: dict[str, Any] = {"color": colour, "zorder": 2 + 1 / (1 + series.colour), "linewidth": 1.2}
    histogram.plot([x for x, _ in bars], [y for _, y in bars], dashes, **style)
    tail.step([max(x, left) for x, _ in steps], [y for _, y in steps], dashes, where="pre", **style)
    if distribution.statistics()["Max"] is not None:
        tail.plot([max(distribution.max, left)], [100 / distribution.count], "o", markersize=4, **style)


def draw(all_series: Sequence[Series], image_format: str, title: str = "", limits: Sequence[float] = ()) -> bytes:
    """A dot marks each maximum, and a dotted line each limit."""
    distributions = [series.distribution for series in all_series]
    # A value of 0 is drawn at the left edge.
    left = 0.7 * min(max(d.min, d.resolution / 2) for d in distributions)
    right = 1.5 * max(4 * left, *(d.max for d in distributions), *limits)
    legend_rows = (len(all_series) + 1) // 2
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(11, 3.6 + 0.2 * legend_rows), layout="constrained")
        histogram, tail = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
        for axes, label in ((histogram, "Cycles in each bin"), (tail, "Cycles at least this long (%)")):
            axes.set(xscale="log", yscale="log", xlim=(left, right), xlabel="Time (µs)", ylabel=label)
            axes.grid(alpha=0.25)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(FuncFormatter(_plain))
                axis.set_minor_formatter(NullFormatter())
            if right < 100 * left:
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            for limit in limits:
                axes.axvline(limit, color="#b00020", linestyle=":")
        most = max(d.count for d in distributions)
        histogram.set_ylim(0.7, 2 * most)
        tail.set_ylim(50 / most, 150)
        for series in all_series:
            _draw(histogram, tail, series, left)
        # A label that starts with an underscore would be left out.
        labels = [f" {printable(series.label)}" for series in all_series]
        lines = histogram.get_lines()[len(limits) :]
        figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False)
        if title:
            figure.suptitle(printable(title), fontsize=11)
        image = io.BytesIO()
        undated = {"Date": None} if image_format == "svg" else {}
        figure.savefig(image, format=image_format, dpi=110, metadata={**PICTURE_MARK, **undated})
    return image.getvalue()

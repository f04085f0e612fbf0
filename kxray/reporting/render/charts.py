"""Draws a document's charts as SVG that can stand inside a page."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kxray.core.safe_text import printable
from kxray.reporting.document import Chart, IntervalChart, LineChart, RankDiagram, Series
from kxray.reporting.render.scaling import scaled_intervals, scaled_lines
from kxray.reporting.render.text import shorten_middle

_WIDTH = 4.9  # inches: two to a row on a desk, and still legible on a phone
_INK, _FAINT, _GRID = "#1f2933", "#7b8794", "#e4e7eb"
_COLOURS = ("#0b69a3", "#d9480f", "#2b8a3e", "#862e9c", "#b08800", "#0c8599", "#c2255c", "#616e7c")
_COLOUR_NAMES = zip(
    (_INK, _GRID, *_COLOURS), ("ink", "rule", "blue", "orange", "green", "purple"), strict=False
)
_VARIABLES = {colour: f"var(--{name}, {colour})" for colour, name in _COLOUR_NAMES}
_LONGEST_LABEL = 28
_MOST_LABELS = 16
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FAINT,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": _GRID,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_STROKES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.8},
    "marked": {"linewidth": 1.8, "marker": "o", "markersize": 4},
    "dashed": {"linewidth": 1.2, "linestyle": "--"},
    "points": {"linestyle": "none", "marker": "o", "markersize": 7, "zorder": 3},
}


def draw(chart: Chart, name: str) -> str:
    """The chart as an SVG element. `name` makes its element ids unique on the page."""
    text = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": name})
        # The browser supplies the glyphs; matplotlib's font only measures them.
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure(layout="constrained")
        axes = figure.subplots()
        if isinstance(chart, IntervalChart):
            height = _draw_intervals(axes, scaled_intervals(chart))
        elif isinstance(chart, LineChart):
            height = _draw_lines(axes, scaled_lines(chart))
        else:
            height = _draw_ranks(axes, chart)
        figure.set_size_inches(_WIDTH, height)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=metadata, transparent=True)
    return _inlined(text.getvalue())


def _inlined(svg: str) -> str:
    """Drop the prologue, and the group ids that every chart would repeat."""
    svg = re.sub(r"\A.*?<svg [^>]*(viewBox=\"[^\"]*\")[^>]*>", r"<svg \1>", svg, flags=re.DOTALL)
    svg = re.sub(r'(?<= style=")[^"<>]*(?="[^<>]*>)', _with_css_variables, svg)
    return re.sub(r'<g id="[^"]*"', "<g", svg)


def _with_css_variables(style: re.Match[str]) -> str:
    """A style attribute with the page's CSS variables as its colours, so that dark mode works."""
    return re.sub("#[0-9a-f]{6}", lambda colour: _VARIABLES.get(colour[0], colour[0]), style[0])


def _label(text: str, most: int = _LONGEST_LABEL) -> str:
    return shorten_middle(printable(text), most)


def _two_lines(text: str) -> str:
    lines = textwrap.wrap(printable(text), 20, break_long_words=False, break_on_hyphens=False)
    return "\n".join(_label(line, 24) for line in (*lines[:1], " ".join(lines[1:])) if line)


def _draw_intervals(axes: Axes, chart: IntervalChart) -> float:
    """Draw the chart, and return the height that it needs, in inches."""
    for row, (_, estimate) in enumerate(chart.points):
        axes.plot([estimate.low, estimate.high], [row, row], color=_COLOURS[0], marker="|")
        axes.plot(estimate.value, row, "o", color=_COLOURS[0])
    if chart.reference is not None:
        axes.axvline(chart.reference, color=_COLOURS[1], linestyle="--", linewidth=1.2)
    labels = [_two_lines(label) for label, _ in chart.points]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(chart.points) - 0.4, -0.6)
    axes.set_xlabel(_label(chart.axis, 56))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 4, 5, 10], min_n_ticks=3))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return 0.8 + len(labels) * (0.42 if "\n" in "".join(labels) else 0.3)


def _draw_lines(axes: Axes, chart: LineChart) -> float:
    """Draw the chart, and return the height that it needs, in inches."""
    drawn = [(_draw_series(axes, series, n), series.label) for n, series in enumerate(chart.series)]
    axes.set_xlabel(_label(chart.x_axis, 56))
    axes.set_ylabel(_label(chart.y_axis, 40))
    axes.grid()
    axes.margins(y=0.15)
    height = 2.8
    if chart.unit_square:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        height = 3.8
    if chart.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    if chart.x_labels:
        height += _label_x_positions(axes, chart.x_labels)
    if named := [(line, _label(label)) for line, label in drawn if label]:
        is_short = max(len(label) for _, label in named) < 14
        columns = 3 if is_short and len(named) != 4 else 2
        lines, labels = zip(*named, strict=True)
        legend = axes.figure.legend(
            lines, [""] * len(lines), loc="outside lower center", ncols=columns
        )
        # Set afterwards, since matplotlib 3.9 leaves out a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        height += 0.24 * math.ceil(len(named) / columns)
    return height


def _draw_series(axes: Axes, series: Series, number: int) -> Any:
    colour = _COLOURS[number % len(_COLOURS)]
    if series.band:
        axes.fill_between(series.x, *series.band, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(series.x, series.y, color=colour, **_STROKES[series.style])[0]


def _label_x_positions(axes: Axes, names: Sequence[str]) -> float:
    """Label the x axis, and return the height that slanted labels add."""
    step = math.ceil(len(names) / _MOST_LABELS)
    labels = [_label(name, 20) for name in names[::step]]
    longest = max(map(len, labels))
    positions = range(1, len(names) + 1, step)
    if longest * len(labels) <= 44:
        axes.set_xticks(positions, labels)
        return 0.0
    axes.set_xticks(positions, labels, rotation=40, ha="right", rotation_mode="anchor")
    return 0.045 * longest


def _draw_ranks(axes: Axes, diagram: RankDiagram) -> float:
    """Draw Demšar's critical-difference diagram, and return its height in inches."""
    count = len(diagram.ranks)
    half = math.ceil(count / 2)
    names_from = 0.6 + 0.45 * len(diagram.cliques)
    for position, (name, rank) in enumerate(diagram.ranks):
        is_left = position < half
        depth = names_from + 0.4 + (position if is_left else count - 1 - position)
        edge = 1 if is_left else count
        axes.plot([rank, rank, edge], [0, depth, depth], color=_INK, linewidth=0.9, clip_on=False)
        axes.annotate(
            f"{_label(name, 16)} ({rank:.2f})",
            (edge, depth),
            xytext=(-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            fontsize=9,
        )
    for number, ends in enumerate(diagram.cliques):
        span = [diagram.ranks[end][1] for end in ends]
        depths = [0.5 + 0.45 * number] * 2
        axes.plot(span, depths, color=_COLOURS[1], linewidth=4, solid_capstyle="round")
    bottom = names_from + half + 1.4
    reach = min(1 + diagram.critical_difference, count)
    axes.plot([1, reach], [bottom] * 2, color=_COLOURS[0], marker="|", clip_on=False)
    caption = f"critical difference {diagram.critical_difference:.2f}"
    axes.text(1, bottom - 0.3, caption, color=_COLOURS[0], fontsize=9)
    axes.set(xlim=(1, count), ylim=(bottom + 0.3, 0), yticks=[], xlabel="average rank (1 is best)")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return 0.7 + 0.24 * bottom

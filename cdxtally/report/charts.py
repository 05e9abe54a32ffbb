"""The kinds of chart, drawn by matplotlib as SVG that goes straight into the page."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, MultipleLocator

from cdxtally.report import units

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PINK, YELLOW = "#56b4e9", "#cc79a7", "#f0e442"
INK, GREY, PALE = "#1d2733", "#9aa3ad", "#e4e8ec"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK, GREY)
ONLY_OURS, SHARED, ONLY_OTHERS = BLUE, SKY, ORANGE

HALF, FULL = 5.0, 10.4  # inches: a chart takes one of the page's two columns, or both
_HEIGHT = 3.0
_STYLE = {
    "svg.fonttype": "none",  # text stays text: small, searchable and sharp
    "svg.hashsalt": "cdxtally",  # the same input gives the same page
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": PALE,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "figure.constrained_layout.use": True,
}


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]  # None: not known
    colour: str = BLUE


class Scale(NamedTuple):
    """What an axis measures."""

    name: str
    kind: str = "count"  # or "log" for counts far apart, "size", or "share" for 0 to 1


def sides(
    ours: str, only_ours: Sequence[int], shared: Sequence[int], only_others: Sequence[int]
) -> list[Series]:
    """The three kinds of overlap, which have the same names and colours in every chart."""
    return [
        Series(f"Only {units.shorten(ours)}", only_ours, ONLY_OURS),
        Series("Shared with others", shared, SHARED),
        Series("Only others", only_others, ONLY_OTHERS),
    ]


@contextmanager
def house_style() -> Iterator[None]:
    """Draw inside this. It also keeps the user's own matplotlib settings out."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the letters, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=unsigned, transparent=True)
    svg = text.getvalue()
    return re.sub(r"\s*\n\s*", " ", svg[svg.index("<svg") :])


def with_own_ids(svg: str, prefix: str) -> str:
    """matplotlib uses the same ids in every chart, and one page must not repeat any."""
    return re.sub(r'<[^<>]*?(?: id="|href="#|url\(#)', lambda start: f"{start[0]}{prefix}-", svg)


def year_bars(
    years: Sequence[int],
    stack: Sequence[Series],
    scale: Scale,
    below: Series | None = None,
    inches: tuple[float, float] = (HALF, _HEIGHT),
) -> str:
    """Stacked bars, and perhaps one series that hangs under the axis."""
    figure = Figure(inches)
    axes = figure.subplots()
    tops = [0.0] * len(years)
    for series in stack:
        heights = [float(value or 0) for value in series.values]
        axes.bar(years, heights, 0.78, tops, color=series.colour, edgecolor="white", linewidth=0.4)
        tops = [top + rise for top, rise in zip(tops, heights, strict=True)]
    lowest = 0.0
    if below:
        depths = [-float(value or 0) for value in below.values]
        axes.bar(years, depths, 0.78, color=below.colour, edgecolor="white", linewidth=0.4)
        axes.axhline(0, color=INK, linewidth=0.8)
        lowest = min(depths)
    _year_axes(axes, years, scale, max(tops), lowest)
    shown = [*stack, below] if below else stack
    if len(shown) > 1:
        legend(figure, [Patch(color=series.colour) for series in shown], shown)
    return as_svg(figure)


def year_lines(
    years: Sequence[int], lines: Sequence[Series], scale: Scale, is_wide: bool = False
) -> str:
    """Each line has its own marker as well, for a page printed in grey."""
    figure = Figure((FULL if is_wide else HALF, _HEIGHT + 0.2 * (len(lines) // 4)))
    axes = figure.subplots()
    drawn: list[Line2D] = []
    for series, marker in zip(lines, cycle("osD^vPX*<>p")):
        unplotted = (None, 0) if scale.kind == "log" else (None,)
        values = [math.nan if value in unplotted else float(value or 0) for value in series.values]
        order = 3 if drawn else 4  # the first line is ours, and goes on top
        style: dict[str, Any] = {"marker": marker, "markersize": 4, "zorder": order}
        drawn += axes.plot(years, values, color=series.colour, clip_on=False, **style)
    highest = max(float(value or 0) for series in lines for value in series.values)
    _year_axes(axes, years, scale, highest)
    if len(lines) > 1:
        legend(figure, drawn, lines)
    return as_svg(figure)


def ranked_height(rows: int, bars: int) -> float:
    return 0.6 + rows * (0.11 + 0.13 * bars)


def ranked_bars(
    names: Sequence[str], bars: Sequence[Series], label: str, show: Callable[[float], str]
) -> str:
    """Bars from top to bottom, side by side for each name, with each value written out."""
    rows = max(3, len(names))  # or a single bar would be as thick as the chart
    figure = Figure((HALF, ranked_height(rows, len(bars))))
    axes = figure.subplots()
    thickness = 0.78 / len(bars)
    for position, series in enumerate(bars):
        places = [row - 0.39 + thickness * (position + 0.5) for row in range(len(names))]
        values = [float(value or 0) for value in series.values]
        drawn = axes.barh(places, values, thickness, color=series.colour)
        axes.bar_label(drawn, list(map(show, values)), padding=3, fontsize=9)
    _name_axes(axes, names, rows)
    axes.set_xticks([])
    axes.set_xlabel(label, loc="left")
    axes.margins(x=0.24)
    axes.set_xlim(left=0)
    if len(bars) > 1:
        legend(figure, [Patch(color=series.colour) for series in bars], bars)
    return as_svg(figure)


def stacked_rows(names: Sequence[str], stack: Sequence[Series], label: str) -> str:
    """One bar for each name, made of the series' shares end to end."""
    figure = Figure((FULL, 0.9 + 0.27 * len(names)))
    axes = figure.subplots()
    ends = [0.0] * len(names)
    for series in stack:
        widths = [float(value or 0) for value in series.values]
        style: dict[str, Any] = {"color": series.colour, "edgecolor": "white", "linewidth": 0.4}
        axes.barh(range(len(names)), widths, 0.72, ends, **style)
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    _name_axes(axes, names, len(names))
    axes.set_xlabel(scale_axis(axes.xaxis, Scale(label, "share"), 1))
    axes.set_xlim(0, 1)
    legend(figure, [Patch(color=series.colour) for series in stack], stack)
    return as_svg(figure)


def legend(figure: Figure, handles: Sequence[Any], series: Sequence[Series]) -> None:
    """Above the chart, in as many columns as fit."""
    names = [units.shorten(one.name, 29) for one in series]
    letters = int(figure.get_figwidth() * 12.5)
    fits = sum(len(name) + 5 for name in names) <= letters
    columns = len(names) if fits else max(1, letters // (max(map(len, names)) + 2))
    # Set afterwards, since matplotlib takes a leading underscore to mean "leave me out".
    box = figure.legend(handles, ["x"] * len(names), loc="outside upper left", ncols=columns)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)


def _year_axes(
    axes: Axes, years: Sequence[int], scale: Scale, highest: float, lowest: float = 0.0
) -> None:
    room = max(0.6, (5 - len(years)) / 2)  # or a single year's bar would fill the chart
    axes.set_xlim(years[0] - room, years[-1] + room)
    crowding = (years[-1] - years[0] + 1) / (1.9 * axes.figure.bbox.width / axes.figure.dpi)
    step = 1 if crowding <= 1 else 2 if crowding <= 2 else 5
    ticks = [year for year in range(years[0], years[-1] + 1) if year % step == 0]
    axes.set_xticks(ticks, list(map(str, ticks)))
    if scale.kind == "log":
        axes.set_yscale("log")
    else:
        # End on a tick, so that the highest value can be read off too.
        top = 1 if scale.kind == "share" else _ticks().tick_values(0, highest or 1)[-1]
        axes.set_ylim(lowest * 1.15, top)
    axes.set_ylabel(scale_axis(axes.yaxis, scale, highest))


def _ticks() -> MaxNLocator:
    return MaxNLocator(7, steps=[1, 2, 5, 10], integer=True)


def _name_axes(axes: Axes, names: Sequence[str], rows: int) -> None:
    axes.set_yticks(range(len(names)), [units.shorten(name, 26) for name in names])
    axes.set_ylim(rows - 0.5, -0.5)
    axes.spines["bottom"].set_visible(False)


def scale_axis(axis: Any, scale: Scale, highest: float) -> str:
    """Set an axis's ticks, and return its label with the unit."""
    axis.grid(True)
    if scale.kind == "share":
        axis.set_major_locator(MultipleLocator(0.25))
        axis.set_major_formatter(lambda value, _: f"{value:.0%}")
        return scale.name
    if scale.kind == "log":
        axis.minorticks_off()
        axis.set_major_formatter(lambda value, _: units.short_count(value))
        return f"{scale.name} (log scale)"
    divisor, unit = (units.size_unit if scale.kind == "size" else units.count_unit)(highest)
    axis.set_major_locator(_ticks())
    axis.set_major_formatter(lambda value, _: f"{abs(value) / divisor:,g}")
    if unit and scale.kind == "count":
        unit += "s"
    return f"{scale.name} ({unit})" if unit else scale.name

"""The two charts that compare every archive with every other: the UpSet plot and the heat map."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from cdxtally.compare.estimates import Estimate
from cdxtally.report import charts, units
from cdxtally.report.charts import FULL, GREY, HALF, INK, PALE, Scale, Series

UPSET_COLUMNS = 18
NARROW_MAP = 8  # archives whose heat map fits in one of the page's columns
# One shade for each tenth. They skip the middle tones, on which no ink is easy to read.
_LIGHT_BLUES = ("#f5f9fd", "#e1eff9", "#cbe4f6", "#b2d8f2", "#97caed", "#7bbbe7", "#5eabe0")
_BLUES = (*_LIGHT_BLUES, "#1774b0", "#0a5f95", "#004a78")


def upset(regions: Sequence[Estimate], labels: Sequence[str], noun: str) -> str:
    """The first regions as bars, each above dots that mark its archives."""
    shown = regions[:UPSET_COLUMNS]
    rows = 0.1 + 0.22 * len(labels)
    figure = Figure((FULL, 2.4 + rows))
    grid = figure.add_gridspec(2, 2, height_ratios=[2.0, rows], width_ratios=[8, 1.2])
    bars = figure.add_subplot(grid[0, 0])
    dots = figure.add_subplot(grid[1, 0], sharex=bars)
    _region_bars(bars, shown, noun)
    _region_dots(dots, shown, labels)
    _archive_bars(figure.add_subplot(grid[1, 1]), regions, len(labels), noun)
    sides = charts.sides(labels[0], [], [], [])
    charts.legend(figure, [Patch(color=side.colour) for side in sides], sides)
    return charts.as_svg(figure)


def _colour(region: Estimate) -> str:
    if region.archives[0] != 0:
        return charts.ONLY_OTHERS
    return charts.ONLY_OURS if len(region.archives) == 1 else charts.SHARED


def _region_bars(axes: Axes, regions: Sequence[Estimate], noun: str) -> None:
    heights = [region.estimate for region in regions]
    axes.bar(range(len(regions)), heights, 0.62, color=list(map(_colour, regions)))
    for column, region in enumerate(regions):
        if region.low != region.high:
            axes.plot([column] * 2, [region.low, region.high], color=INK, linewidth=1.2)
        text = units.short_count(region.estimate)
        axes.annotate(text, (column, region.high), (0, 3), textcoords="offset points", ha="center")
    highest = max(region.high for region in regions)
    axes.set_ylim(0, highest * 1.14)
    axes.set_xlim(-0.6, max(len(regions), 3) - 0.4)
    axes.set_xticks([])
    axes.set_ylabel(charts.scale_axis(axes.yaxis, Scale(noun), highest))
    axes.grid(False)  # each bar has its number, and lines would cross them out


def _region_dots(axes: Axes, regions: Sequence[Estimate], labels: Sequence[str]) -> None:
    rows = range(len(labels))
    for row in rows[::2]:
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f8", linewidth=0)
    for column, region in enumerate(regions):
        axes.plot([column] * len(rows), rows, "o", color="#d9dee3", markersize=8)
        columns = [column] * len(region.archives)
        axes.plot(columns, region.archives, "o-", color=INK, markersize=8, linewidth=1.8)
    axes.set_yticks(rows, list(map(units.shorten, labels)))
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.spines["bottom"].set_visible(False)


def _archive_bars(axes: Axes, regions: Sequence[Estimate], archives: int, noun: str) -> None:
    totals = [
        sum(region.estimate for region in regions if archive in region.archives)
        for archive in range(archives)
    ]
    drawn = axes.barh(range(archives), totals, 0.6, color=GREY)
    axes.bar_label(drawn, list(map(units.count, totals)), padding=3)
    axes.set_xlim(0, max(totals) * 2 or 1)
    axes.set_ylim(archives - 0.5, -0.5)
    axes.set_axis_off()
    axes.annotate("Total", (0, 1), (0, 3), "axes fraction", "offset points")


def map_height(archives: int) -> float:
    return max(3.0, 1.4 + 0.28 * archives)


def heat_map(rows: Sequence[Series]) -> str:
    """Shares from 0 to 1, with a row and a column for each series. The diagonal stays empty."""
    count = len(rows)
    is_wide = count > NARROW_MAP
    figure = Figure((FULL if is_wide else HALF, map_height(count)))
    axes = figure.subplots()
    for row, series in enumerate(rows):
        for column, share in enumerate(series.values):
            fill = PALE if share is None else _BLUES[min(9, int(share * 10))]
            axes.add_patch(Rectangle((column - 0.48, row - 0.47), 0.96, 0.94, facecolor=fill))
            if row != column:
                ink = INK if fill in (PALE, *_LIGHT_BLUES) else "white"
                axes.text(column, row, units.percent(share), ha="center", va="center", color=ink)
    names = [units.shorten(series.name, 24 if is_wide or count < 6 else 18) for series in rows]
    if count * (max(map(len, names)) + 2) < (100 if is_wide else 42):
        axes.set_xticks(range(count), names)
    else:
        axes.set_xticks(range(count), names, rotation=35, ha="right", rotation_mode="anchor")
        figure.set_figheight(max(3.6, figure.get_figheight()))  # room for the slanted names
    axes.set_yticks(range(count), names)
    axes.set_xlim(-0.5, count - 0.5)
    axes.set_ylim(count - 0.5, -0.5)
    axes.set_ylabel("Of the domains in")
    axes.set_xlabel("the share that is also in")
    axes.spines["bottom"].set_visible(False)
    return charts.as_svg(figure)

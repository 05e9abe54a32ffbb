"""The kinds of chart. Each is a record that its macro in charts.html lays out as HTML.

Only lengths are worked out here. The browser measures and wraps every word, so no name is cut.
"""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from cdxtally.report.display import units

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PINK, YELLOW = "#56b4e9", "#cc79a7", "#f0e442"
INK, GREY = "#1d2733", "#9aa3ad"
LINE_COLOURS = (BLUE, ORANGE, GREEN, PINK, INK)  # more lines than this cannot be followed

_MOST_STEPS = 5


class Series(NamedTuple):
    name: str
    values: Sequence[float | None]  # None: there is no such value
    colour: str = BLUE


class Scale(NamedTuple):
    """What a chart measures."""

    name: str
    show: Callable[[float], str] = units.short_count
    top: float | None = None  # by default, the first round number that all values fit under
    is_log: bool = False


def share_scale(name: str) -> Scale:
    return Scale(name, units.percent, top=1)


class Axis(NamedTuple):
    ticks: Sequence[float]  # from the bottom up, evenly spaced on the page
    is_log: bool = False

    def place(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        low, high = self.ticks[0], self.ticks[-1]
        if self.is_log:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


class YearBars(NamedTuple):
    """A stacked bar for each year or other period, and perhaps one that hangs under the axis."""

    periods: Sequence[int | str]
    stack: Sequence[Series]
    scale: Scale
    below: Series | None = None
    doubtful: Sequence[int | str] = ()  # periods whose bar may be too short; they get a `?`

    @property
    def tops(self) -> list[float]:
        columns = zip(*(series.values for series in self.stack), strict=True)
        return [sum(filter(None, column)) for column in columns]

    @property
    def axis(self) -> Axis:
        depth = _highest([self.below]) if self.below else 0
        return _linear(self.scale, max(self.tops), depth)


class YearLines(NamedTuple):
    """Each line has a marker of its own as well, for a page printed in grey."""

    periods: Sequence[int | str]
    lines: Sequence[Series]
    scale: Scale

    @property
    def axis(self) -> Axis:
        if not self.scale.is_log:
            return _linear(self.scale, _highest(self.lines))
        powers = [math.log10(value) for line in self.lines for value in line.values if value]
        low = math.floor(min(powers))
        high = max(low + 1, math.ceil(max(powers)))
        step = math.ceil((high - low) / _MOST_STEPS)
        return Axis([10**power for power in range(low, high + step, step)], is_log=True)

    def strokes(self, line: Series) -> list[list[tuple[float, float, float]]]:
        """A line's unbroken pieces. A point is its two places from 0 to 1, and its value."""
        axis, count = self.axis, len(self.periods)
        points = [
            None
            if value is None or (axis.is_log and not value)
            else ((at + 0.5) / count, axis.place(value), value)
            for at, value in enumerate(line.values)
        ]
        return [list(filter(None, piece)) for drawn, piece in groupby(points, bool) if drawn]


class YearRows(NamedTuple):
    """A small bar chart for each series, on a scale of its own: for more series than colours."""

    periods: Sequence[int | str]
    rows: Sequence[Series]
    scale: Scale


class RankedBars(NamedTuple):
    """Bars from top to bottom, one of each series for each name, with their values written out."""

    names: Sequence[str]
    bars: Sequence[Series]
    scale: Scale

    @property
    def longest(self) -> float:
        return _highest(self.bars) or 1


class StackedRows(NamedTuple):
    """One bar for each name, made of the series' shares end to end."""

    names: Sequence[str]
    stack: Sequence[Series]


class Intersection(NamedTuple):
    """The members that exactly these sets have."""

    sets: Sequence[int]
    size: int
    low: int  # the bounds of an estimate, or else the size again
    high: int
    colour: str


class UpSet(NamedTuple):
    """The sets by number, with their sizes, and then a row of dots and a bar for each group."""

    names: Sequence[str]
    totals: Sequence[int]
    groups: Sequence[Intersection]
    scale: Scale
    legend: Sequence[Series] = ()


class HeatMap(NamedTuple):
    """Shares from 0 to 1, with a row and a column for each series. The diagonal stays empty."""

    rows: Sequence[Series]


Chart = YearBars | YearLines | YearRows | RankedBars | StackedRows | UpSet | HeatMap


def _highest(series: Sequence[Series]) -> float:
    return max((value or 0 for each in series for value in each.values), default=0)


def _linear(scale: Scale, height: float, depth: float = 0) -> Axis:
    if scale.top:
        return Axis([scale.top * quarter / 4 for quarter in range(5)])
    rough = max(1, (height + depth) / _MOST_STEPS)
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    steps = range(-math.ceil(depth / step), max(1, math.ceil(height / step)) + 1)
    return Axis([step * count for count in steps])

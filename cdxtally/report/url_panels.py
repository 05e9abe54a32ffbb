"""What the page shows about the URLs and the content that several archives share."""

from collections.abc import Mapping
from typing import NamedTuple

from cdxtally.compare.tables import Table, Value
from cdxtally.report import charts, units
from cdxtally.report.charts import Scale
from cdxtally.report.comparison_panels import upset_panel
from cdxtally.report.panels import Panel, Section
from cdxtally.report.url_overlap import Sides, UrlOverlap


class _Kind(NamedTuple):
    """The words that tell the chart of URLs from the chart of digests."""

    name: str
    title: str
    nouns: str
    reading: str


def url_section(overlap: UrlOverlap) -> Section:
    ours = overlap.labels[0]
    by_url = "Each bar is the distinct URLs that any archive captured in that year."
    by_digest = (
        "Each bar is the distinct files captured in that year. A file is shared only if it is the "
        "same byte for byte, whatever its URL. Captures with no comparable digest are left out."
    )
    if left_out := sorted(overlap.urls.keys() - overlap.digests.keys()):
        by_digest += f" So is all of {', '.join(map(str, left_out))}."
    urls = _Kind("url-overlap-per-year", "URL overlap by year", "URLs", by_url)
    digests = _Kind("digest-overlap-per-year", "Content overlap by year", "files", by_digest)
    panels = [
        upset_panel("url-upset", "Who holds which URLs", overlap.regions, overlap.labels, "URL"),
        _by_year(urls, ours, overlap.urls, is_wide=not overlap.digests),
    ]
    if overlap.digests:
        panels.append(_by_year(digests, ours, overlap.digests, is_wide=False))
    return Section("urls", "Pages in common", panels)


def _by_year(kind: _Kind, ours: str, sides: Mapping[int, Sides], is_wide: bool) -> Panel:
    years, reading = list(sides), kind.reading
    columns = ([side.estimate for side in column] for column in zip(*sides.values(), strict=True))
    unique = [
        units.ratio(each.only_ours.estimate, each.only_ours.estimate + each.shared.estimate)
        for each in sides.values()
    ]
    titles = [side + ending for side in Sides._fields for ending in ("", "_low", "_high")]
    rows: list[list[Value]] = [
        [year, *(number for side in each for number in (side.estimate, side.low, side.high))]
        for year, each in sides.items()
    ]
    if any(side.low != side.high for each in sides.values() for side in each):
        reading += " These are estimates; their 95% bounds are with the numbers."
    trend = units.trend(years, unique)
    stack, scale = charts.sides(ours, *columns), Scale(f"Distinct {kind.nouns}")
    inches = charts.FULL if is_wide else charts.HALF, 3.0
    return Panel(
        kind.name,
        kind.title,
        f"Of its {kind.nouns}, {ours} alone had {trend}." if trend else f"{ours} has none.",
        reading,
        Table(["year", *titles], rows),
        charts.year_bars(years, stack, scale, inches=inches),
        is_wide,
    )

"""What the page shows about the URLs and the content that several archives share."""

from collections.abc import Mapping

from cdxtally.compare.report import charts, units
from cdxtally.compare.report.charts import Scale
from cdxtally.compare.report.comparison_panels import upset_panel
from cdxtally.compare.report.panels import Panel, Section
from cdxtally.compare.report.url_overlap import Sides, UrlOverlap
from cdxtally.compare.tables import Table, Value


def url_section(overlap: UrlOverlap) -> Section:
    ours = overlap.labels[0]
    by_url = "Each bar is the distinct URLs that any archive captured in that year."
    by_digest = (
        "Each bar is the distinct files captured in that year. A file is shared only if it is the "
        "same byte for byte, whatever its URL. Captures with no comparable digest are left out."
    )
    if left_out := sorted(overlap.urls.keys() - overlap.digests.keys()):
        years = ", ".join(map(str, left_out))
        by_digest += f" So is all of {years}."
    panels = [
        upset_panel("url-upset", "Who holds which URLs", overlap.regions, overlap.labels, "URL"),
        _by_year("url-overlap", "URL overlap by year", ours, overlap.urls, "URLs", by_url),
    ]
    if overlap.digests:
        title = "Content overlap by year"
        panels.append(_by_year("digest-overlap", title, ours, overlap.digests, "files", by_digest))
    return Section("urls", "Pages in common", panels)


def _by_year(
    name: str, title: str, ours: str, sides: Mapping[int, Sides], nouns: str, reading: str
) -> Panel:
    years = list(sides)
    columns = ([side.estimate for side in column] for column in zip(*sides.values(), strict=True))
    unique = [
        units.ratio(each.only_ours.estimate, each.only_ours.estimate + each.shared.estimate)
        for each in sides.values()
    ]
    rows: list[list[Value]] = [
        [year, *(number for side in each for number in (side.estimate, side.low, side.high))]
        for year, each in sides.items()
    ]
    if any(side.low != side.high for each in sides.values() for side in each):
        reading += " These are estimates; their 95% bounds are with the numbers."
    trend = units.trend(years, unique)
    return Panel(
        f"{name}-per-year",
        title,
        f"Of its {nouns}, {ours} alone had {trend}." if trend else f"{ours} has none.",
        reading,
        Table(
            ["year", *(side + end for side in Sides._fields for end in ("", "_low", "_high"))], rows
        ),
        charts.year_bars(years, charts.sides(ours, *columns), Scale(f"Distinct {nouns}")),
    )

"""What the page shows about the URLs and the content that several archives share."""

from collections.abc import Mapping
from typing import NamedTuple

from cdxtally.report.display import units, words
from cdxtally.report.display.charts import Scale, YearBars
from cdxtally.report.display.panels import PageSection, Panel
from cdxtally.report.display.sheets import Entry, Heading, Sheet
from cdxtally.report.sections import columns, regions
from cdxtally.report.url_overlap import Sides, UrlOverlap


class _Kind(NamedTuple):
    """The words that tell the chart of URLs from the chart of digests."""

    name: str
    title: str
    nouns: str
    reading: str


_URLS = _Kind(
    "url-overlap-per-year",
    "URL overlap by year",
    "URLs",
    "Each bar is the distinct URLs that any archive captured in that year.",
)
_DIGESTS = _Kind(
    "digest-overlap-per-year",
    "Content overlap by year",
    "files",
    "Each bar is the distinct files captured in that year. A file is shared only if it is the "
    "same byte for byte, whatever its URL. Captures with no comparable digest are left out.",
)


def url_section(overlap: UrlOverlap) -> PageSection:
    ours = overlap.labels[0]
    panels = [
        regions.upset_panel("url-upset", overlap.regions, overlap.labels, "URL", overlap.has_ours)
    ]
    if overlap.urls:
        panels.append(_by_year(_URLS, ours, overlap.urls))
    if overlap.digests:
        panel = _by_year(_DIGESTS, ours, overlap.digests)
        if left_out := overlap.urls.keys() - overlap.digests.keys():
            note = f"No digests of {words.year_runs(left_out)} can be compared"
            panel = panel._replace(limits=[*panel.limits, note])
        panels.append(panel)
    return PageSection("urls", "Pages in common", panels, limits=overlap.limits)


def _by_year(kind: _Kind, ours: str, sides: Mapping[int, Sides]) -> Panel:
    years = range(min(sides), max(sides) + 1)
    heights = (
        [sides[year][at].estimate if year in sides else 0 for year in years] for at in range(3)
    )
    stack = regions.sides(ours, *heights)
    is_exact = all(side.low == side.high for each in sides.values() for side in each)
    header = [columns.YEAR]
    for series, key in zip(stack, Sides._fields, strict=True):
        header.append(Heading(series.name, key))
        header.append(Heading(None if is_exact else "Low bound", f"{key}_low"))
        header.append(Heading(None if is_exact else "High bound", f"{key}_high"))
    rows: list[list[Entry]] = [
        [year, *(n for side in each for n in (regions.estimate_entry(side), side.low, side.high))]
        for year, each in sides.items()
    ]
    return Panel(
        kind.name,
        kind.title,
        _finding(kind.nouns, ours, sides),
        kind.reading,
        Sheet(header, rows),
        YearBars(years, stack, Scale(f"Distinct {kind.nouns}")),
        [] if is_exact else ["These are estimates; their 95% bounds are with the numbers"],
    )


def _finding(nouns: str, ours: str, sides: Mapping[int, Sides]) -> str:
    """A year in which no one else captured anything is no credit to ours."""
    held = {year: each.only_ours.estimate + each.shared.estimate for year, each in sides.items()}
    if not any(held.values()):
        return f"{ours} has none."
    unique = [
        units.ratio(each.only_ours.estimate, held[year])
        if each.shared.estimate + each.only_others.estimate
        else None
        for year, each in sides.items()
    ]
    last = max(year for year, count in held.items() if count)
    end = f" It has none after {last}, while the others go on." if last < max(sides) else ""
    if trend := words.trend(list(sides), unique):
        return f"Of its {nouns}, {ours} alone had {trend}.{end}"
    return f"No other archive has {nouns} from the years of {ours}.{end}"

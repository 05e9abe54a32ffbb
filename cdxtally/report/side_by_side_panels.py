"""What the page shows of several archives' sizes and contents, next to each other."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from cdxtally.compare.tables import Table, Value
from cdxtally.report import charts, units
from cdxtally.report.archive_panels import media_groups, media_table
from cdxtally.report.charts import Scale, Series
from cdxtally.report.comparison import Comparison
from cdxtally.report.panels import Panel, Section
from cdxtally.report.profiles import Profile

_NARROW_LINES = 4  # as many as one of the page's columns has room for
_LOG_FROM = 30  # when one archive is this many times another, a linear scale hides the small one


def side_by_side_section(profiles: Sequence[Profile], comparison: Comparison) -> Section:
    years = list(comparison.years)
    captures, domains = {}, {}
    for each in profiles:
        captures[each.label] = {year: counter["n_total"] for year, counter in each.counters.items()}
        domains[each.label] = {year: turnover.held for year, turnover in each.turnover.items()}
    panels = [
        _totals(profiles, comparison),
        _lines("capture", years, captures),
        _lines("domain", years, domains),
        _media(profiles),
    ]
    return Section("side-by-side", "Side by side", panels)


def _totals(profiles: Sequence[Profile], comparison: Comparison) -> Panel:
    shown: list[list[Value]] = []
    rows: list[list[Value]] = []
    for position, profile in enumerate(profiles):
        captures, size = profile.total["n_total"], profile.total["s_total"]
        domains = profile.domains, comparison.held_only_by(position)
        share = units.percent(profile.domains / comparison.domains)
        years = min(profile.years, default=None), max(profile.years, default=None)
        rows.append([profile.label, *years, captures, size, *domains])
        stored = units.size(size) if size else "n/a"
        shown.append([profile.label, units.span(profile.years), captures, stored, *domains, share])
    widest = max(profiles, key=lambda profile: profile.domains)
    header = ["archive", "first_year", "last_year", "captures", "bytes", "domains", "only_here"]
    return Panel(
        "archives",
        "The archives",
        f"{widest.label} has the widest coverage, with {units.counted(widest.domains, 'domain')}.",
        "Only here: the domains that no other archive in this report holds. "
        "Coverage: its share of the domains that any of them holds.",
        Table(header, rows),
        Table(
            ["Archive", "Years", "Captures", "Stored", "Domains", "Only here", "Coverage"], shown
        ),
        is_wide=True,
    )


def _lines(noun: str, years: list[int], counts: Mapping[str, Mapping[int, int]]) -> Panel:
    """`counts` is by label and then by year."""
    lines = [
        Series(label, [by_year.get(year) for year in years], colour)
        for (label, by_year), colour in zip(counts.items(), cycle(charts.PALETTE))
    ]
    peaks = [max(by_year.values()) for by_year in counts.values() if by_year]
    is_log = max(peaks) > _LOG_FROM * min(peaks)
    latest = {label: by_year.get(years[-1], 0) for label, by_year in counts.items()}
    leader = max(latest, key=latest.__getitem__)
    is_wide = len(lines) > _NARROW_LINES
    title = f"{noun.capitalize()}s"
    return Panel(
        f"{noun}s-by-archive",
        f"{title} per year, by archive",
        f"The most in {years[-1]}: {leader}, with {units.counted(latest[leader], noun)}.",
        "Each line is one archive, from its first year to its last."
        + (" The scale is logarithmic: equal steps are equal ratios." if is_log else ""),
        Table(
            ["year", *counts],
            [[year, *(by_year.get(year, 0) for by_year in counts.values())] for year in years],
        ),
        charts.year_lines(years, lines, Scale(title, "log" if is_log else "count"), is_wide),
        is_wide,
    )


def _media(profiles: Sequence[Profile]) -> Panel:
    labels = [profile.label for profile in profiles]
    totals = [profile.total for profile in profiles]
    groups = media_groups(totals)
    pages = [share for share in groups[0].values if share is not None]
    extremes = dict.fromkeys(map(units.percent, (min(pages), max(pages))))
    return Panel(
        "media-by-archive",
        "Media mix, by archive",
        f"Web pages make up {' to '.join(extremes)} of an archive's captures.",
        "Each bar splits one archive's captures by type. An archive with few images and little "
        "code keeps the text of pages, but cannot show them as they looked.",
        media_table("archive", zip(labels, totals, strict=True)),
        charts.stacked_rows(labels, groups, "Share of captures"),
        is_wide=True,
    )

"""What the page shows of several archives' sizes and contents, next to each other."""

from collections.abc import Mapping, Sequence

from cdxtally.report import limits
from cdxtally.report.comparison import ArchiveComparison
from cdxtally.report.display import charts, sheets, units, words
from cdxtally.report.display.charts import Scale, Series, StackedRows, YearLines, YearRows
from cdxtally.report.display.panels import PageSection, Panel
from cdxtally.report.display.sheets import Entry, Heading, Sheet
from cdxtally.report.profiles import Profile
from cdxtally.report.sections import columns, media, regions

_MOST_LINES = 4
_LOG_FROM = 30  # when one archive is this many times another, a linear scale hides the small one


def side_by_side_section(profiles: Sequence[Profile], comparison: ArchiveComparison) -> PageSection:
    years = list(comparison.years)
    captures, domains = {}, {}
    for each in profiles:
        captures[each.label] = {year: counter["n_total"] for year, counter in each.counters.items()}
        domains[each.label] = {year: turnover.held for year, turnover in each.turnover.items()}
    notes = [*limits.ended(profiles, years[-1]), *limits.open_year(years)]
    panels = [
        _totals(profiles, comparison),
        _by_year("capture", years, captures)._replace(limits=notes),
        _by_year("domain", years, domains)._replace(limits=notes),
        _media(profiles),
    ]
    return PageSection("side-by-side", "Side by side", panels)


def _totals(profiles: Sequence[Profile], comparison: ArchiveComparison) -> Panel:
    header = [
        columns.ARCHIVE,
        Heading("Years"),
        Heading(None, "first_year"),
        Heading(None, "last_year"),
        columns.CAPTURES,
        columns.SIZE,
        columns.DOMAINS,
        Heading("Only here", "only_here"),
        Heading("Coverage", None, sheets.SHARE),
    ]
    rows: list[list[Entry]] = [
        [
            profile.label,
            sheets.Worded(None, units.span(profile.years)),
            min(profile.years, default=None),
            max(profile.years, default=None),
            profile.amount().captures,
            profile.amount().size_entry,
            profile.domains,
            comparison.held_only_by(position),
            profile.domains / comparison.domains,
        ]
        for position, profile in enumerate(profiles)
    ]
    domains = {profile.label: profile.domains for profile in profiles}
    widest = words.leaders(domains)
    return Panel(
        "archives",
        "The archives",
        f"{words.listed(widest)} {'tie for' if widest[1:] else 'has'} the widest coverage, "
        f"with {units.counted(domains[widest[0]], 'domain')}{words.each(widest)}.",
        "Only here: the domains that no other archive in this report holds. "
        "Coverage: its share of the domains that any of them holds.",
        Sheet(header, rows),
        limits=[text for profile in profiles for text in limits.sizes(profile)],
        is_wide=True,
    )


def _by_year(noun: str, years: list[int], counts: Mapping[str, Mapping[int, int]]) -> Panel:
    """`counts` is by label and then by year."""
    title = f"{noun.capitalize()}s"
    lines = [Series(label, list(map(each.get, years))) for label, each in counts.items()]
    chart: YearLines | YearRows
    if len(lines) > _MOST_LINES:
        chart = YearRows(years, lines, Scale(title))
        reading = "Each row is one archive, on a scale of its own. Its peak stands beside it."
    else:
        peaks = [max(by_year.values()) for by_year in counts.values() if by_year]
        is_log = max(peaks) > _LOG_FROM * min(peaks)
        colours = zip(lines, charts.LINE_COLOURS, strict=False)
        lines = [line._replace(colour=colour) for line, colour in colours]
        chart = YearLines(years, lines, Scale(title, is_log=is_log))
        reading = "Each line is one archive, from its first year to its last."
        reading += " The scale is logarithmic: equal steps are equal ratios." if is_log else ""
    latest = {label: by_year.get(years[-1], 0) for label, by_year in counts.items()}
    most = words.leaders(latest)
    return Panel(
        f"{noun}s-by-archive",
        f"{title} per year, by archive",
        f"The most in {years[-1]}: {words.listed(most)}, "
        f"with {units.counted(latest[most[0]], noun)}{words.each(most)}.",
        reading,
        Sheet(
            [columns.YEAR, *map(Heading, regions.short_names(list(counts)), counts)],
            [[year, *(by_year.get(year, 0) for by_year in counts.values())] for year in years],
        ),
        chart,
        is_wide=isinstance(chart, YearRows),
    )


def _media(profiles: Sequence[Profile]) -> Panel:
    labels = [profile.label for profile in profiles]
    totals = [profile.total for profile in profiles]
    has_revisits = any(profile.has_revisits for profile in profiles)
    groups = media.groups(totals, has_revisits)
    pages = [share for share in groups[0].values if share is not None]
    extremes = dict.fromkeys(map(units.percent, (min(pages), max(pages))))
    return Panel(
        "media-by-archive",
        "Media mix, by archive",
        f"Web pages make up {' to '.join(extremes)} of an archive's captures.",
        "Each bar splits one archive's captures by type. An archive with few images and little "
        "code keeps the text of pages, but cannot show them as they looked.",
        media.sheet(columns.ARCHIVE, zip(labels, totals, strict=True), has_revisits),
        StackedRows(labels, groups),
        [text for profile in profiles for text in limits.types(profile)],
        is_wide=True,
    )

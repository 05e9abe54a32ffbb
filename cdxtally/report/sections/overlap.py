"""What the page shows about the domains that several archives share."""

from collections.abc import Sequence

from cdxtally.report import limits
from cdxtally.report.comparison import ArchiveComparison
from cdxtally.report.display import sheets, units, words
from cdxtally.report.display.charts import HeatMap, Scale, Series, YearBars
from cdxtally.report.display.panels import Headline, PageSection, Panel
from cdxtally.report.display.sheets import Entry, Heading, Sheet, Worded
from cdxtally.report.profiles import TOP, Profile
from cdxtally.report.sections import columns, regions

_GAP_COLUMNS = 3  # other archives, beyond which a column for each no longer fits
_NARROW_MAP = 4  # archives whose heat map fits in one of the page's columns
_PAIRS_SHOWN = 28  # all that eight archives have


def overlap_section(profiles: Sequence[Profile], comparison: ArchiveComparison) -> PageSection:
    labels = [profile.label for profile in profiles]
    panels = [
        regions.upset_panel("upset", comparison.regions, labels, "domain"),
        _by_year(profiles, comparison),
        _pairs(labels, comparison),
    ]
    if comparison.missing:
        panels.append(_gaps(labels, comparison))
    headlines = _headlines(labels, comparison)
    return PageSection(
        "overlap", "Domains in common", panels, headlines, limits.shared_rows(profiles)
    )


def _headlines(labels: Sequence[str], comparison: ArchiveComparison) -> list[Headline]:
    ours, held = labels[0], comparison.domains - comparison.missing
    everywhere = (each.members for each in comparison.regions if len(each.archives) == len(labels))
    return [
        Headline(units.count(comparison.domains), "domains in total"),
        Headline(units.percent(held / comparison.domains), f"of them in {ours}"),
        Headline(units.count(comparison.held_only_by(0)), f"only in {ours}"),
        Headline(units.count(comparison.missing), f"missing from {ours}"),
        Headline(units.count(sum(everywhere)), f"in {regions.holders(range(len(labels)), labels)}"),
    ]


def _by_year(profiles: Sequence[Profile], comparison: ArchiveComparison) -> Panel:
    ours, years, overlaps = profiles[0], list(comparison.years), comparison.years.values()
    only_ours, shared, only_others, _ = zip(*overlaps, strict=True)
    # A year says nothing of our reach if we had not begun, or if no one else captured anything.
    shares = [
        (each.only_ours + each.shared) / sum(each.by_holders)
        if each.shared + each.only_others and year >= min(ours.years, default=0)
        else None
        for year, each in comparison.years.items()
    ]
    stack = regions.sides(ours.label, only_ours, shared, only_others)
    keys = ("only_ours", "shared", "only_others")
    header = [Heading(side.name, key) for side, key in zip(stack, keys, strict=True)]
    header += [Heading(None, f"held_by_{holders + 1}") for holders in range(len(profiles))]
    trend = words.trend(years, shares)
    return Panel(
        "overlap-per-year",
        "Overlap by year",
        f"Of each year's domains, {ours.label} had {trend}."
        if trend
        else f"No other archive has captures from the years of {ours.label}.",
        "Each bar is all the domains that any archive captured in that year. "
        f"The top part is what {ours.label} did not capture in that year.",
        Sheet(
            [columns.YEAR, *header],
            [[year, *each[:3], *each.by_holders] for year, each in comparison.years.items()],
        ),
        YearBars(years, stack, Scale("Domains")),
        [*limits.ended(profiles, years[-1]), *limits.open_year(years)],
        is_wide=len(profiles) > _NARROW_MAP,
    )


def _pairs(labels: Sequence[str], comparison: ArchiveComparison) -> Panel:
    shares: list[list[float | None]] = [[None] * len(labels) for _ in labels]
    names = regions.short_names(labels)
    rows: list[list[Entry]] = []
    for pair in comparison.pairs:
        first, second = pair.archives
        shares[first][second], shares[second][first] = pair.containment
        two = (Worded(labels[archive], names[archive]) for archive in pair.archives)
        rows.append([*two, *pair.counts, pair.shared, pair.jaccard, *pair.containment])
    header = [
        Heading("First archive", "a", sheets.TEXT),
        Heading("Second archive", "b", sheets.TEXT),
        Heading("In first", "domains_a"),
        Heading("In second", "domains_b"),
        Heading("In both", "shared"),
        Heading("Share of either", "jaccard", sheets.SHARE),
        Heading("Share of first", "a_in_b", sheets.SHARE),
        Heading("Share of second", "b_in_a", sheets.SHARE),
    ]
    return Panel(
        "pairs",
        "Archive by archive",
        _most_alike(labels, comparison),
        "Read along a row: each cell is the share of that archive's domains that the column's "
        "archive holds too. A pale row is an archive that no single other one could replace. "
        "The numbers give the domains in both as a share of those in either, and in each.",
        Sheet(header, rows, _PAIRS_SHOWN),
        HeatMap(list(map(Series, labels, shares))),
        is_wide=len(labels) > _NARROW_MAP,
    )


def _most_alike(labels: Sequence[str], comparison: ArchiveComparison) -> str:
    closest = words.leaders({pair: pair.jaccard for pair in comparison.pairs})
    if not closest[0].shared:
        return "No two archives share a domain."
    share = f"{units.percent(closest[0].jaccard)} of the domains that either holds"
    if len(closest) > 1:
        return f"{len(closest)} pairs tie for most alike. Each shares {share}."
    two = " and ".join(labels[archive] for archive in closest[0].archives)
    return f"{'Most alike: ' if len(labels) > 2 else ''}{two} share {share}."


def _gaps(labels: Sequence[str], comparison: ArchiveComparison) -> Panel:
    others, gaps = labels[1:], comparison.top_gaps
    has_room = len(others) <= _GAP_COLUMNS
    header = [
        columns.DOMAIN,
        Heading("Held by", "holders"),
        Heading("Last seen", None, sheets.YEAR),
    ]
    for label in others:
        header.append(Heading(f"Captures in {label}" if has_room else None, f"{label}_captures"))
        header.append(Heading(None, f"{label}_last_year"))
    header.append(Heading(None if has_room else "Captures"))
    header.append(Heading(None if has_room else "Most captures in", None, sheets.TEXT))
    header.append(columns.in_letters([gap.domain for gap in gaps]))
    rows: list[list[Entry]] = []
    for gap in gaps:
        richest = words.leaders({labels[at]: held[0] for at, held in gap.holdings.items()})
        rows.append(
            [
                gap.domain,
                Worded(gap.holders, f"{gap.holders} of {len(others)}"),
                max(last_year for _, last_year in gap.holdings.values()),
                *(
                    number
                    for at in range(1, len(labels))
                    for number in gap.holdings.get(at, (0, None))
                ),
                gap.captures,
                f"{len(richest)} archives, tied" if richest[2:] else words.listed(richest),
                words.in_letters(gap.domain),
            ]
        )
    shown = min(TOP, len(gaps))
    return Panel(
        "top-gaps",
        "Top gaps",
        f"{labels[0]} lacks {units.counted(comparison.missing, 'domain')} that others hold."
        + (f" The first {shown} of them are shown." if 0 < shown < comparison.missing else ""),
        "The most widely held come first, then those with the most captures. "
        "The command cdx-gaps gives the whole list, also as seeds for a crawler.",
        Sheet(header, rows, TOP),
        limits=list(limits.gaps(labels[0], comparison)),
        is_wide=True,
    )

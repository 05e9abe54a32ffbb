"""What the page shows about the domains that several archives share."""

from collections.abc import Sequence

from cdxtally.compare.estimates import Estimate
from cdxtally.compare.tables import Table, Value
from cdxtally.report import charts, set_charts, units
from cdxtally.report.charts import Scale, Series
from cdxtally.report.comparison import Comparison
from cdxtally.report.panels import Headline, Panel, Section, rounded

_REGION_ROWS = 1023  # all that ten archives can have
_GAP_COLUMNS = 3  # other archives, beyond which a column for each no longer fits


def overlap_section(labels: Sequence[str], comparison: Comparison) -> Section:
    panels = [
        upset_panel("upset", "Who holds which domains", comparison.regions, labels, "domain"),
        _by_year(labels[0], comparison, len(labels)),
        _pairs(labels, comparison),
    ]
    if comparison.top_gaps:
        panels.append(_gaps(labels, comparison))
    return Section("overlap", "Domains in common", panels, _headlines(labels, comparison))


def upset_panel(
    name: str, title: str, regions: Sequence[Estimate], labels: Sequence[str], noun: str
) -> Panel:
    """For regions that come largest first."""
    is_exact = all(region.low == region.high for region in regions)
    largest = regions[0]
    reading = (
        f"Each bar counts the {noun}s held by exactly the archives with a dark dot below it, "
        f"in any year. Every {noun} is in one bar only."
    )
    size = units.counted(largest.members, noun)
    if not is_exact:
        size = f"about {units.counted(units.roughly(largest.members), noun)}"
        reading += " These are estimates, and the thin lines are their 95% bounds."
    if hidden := regions[set_charts.UPSET_COLUMNS :]:
        members = units.counted(sum(region.members for region in hidden), noun)
        reading += f" Not drawn: {units.counted(len(hidden), 'smaller group')}, with {members}."
    return Panel(
        name,
        title,
        f"The largest group, {size}, is held by {units.holders(largest.archives, labels)}.",
        reading,
        _region_table(regions, labels, noun, is_exact),
        set_charts.upset(regions, labels, f"{noun[0].upper()}{noun[1:]}s"),
        is_wide=True,
    )


def _region_table(
    regions: Sequence[Estimate], labels: Sequence[str], noun: str, is_exact: bool
) -> Table:
    """A column for each archive keeps the rows short, however long the labels are."""
    header = [f"{noun.lower()}s", *([] if is_exact else ["low", "high"])]
    rows: list[list[Value]] = []
    for region in regions[:_REGION_ROWS]:
        counts = [region.estimate, region.low, region.high][: len(header)]
        rows.append([*counts, *(int(at in region.archives) for at in range(len(labels)))])
    if rest := regions[_REGION_ROWS:]:
        blanks = [None] * (len(header) + len(labels) - 1)
        rows.append([sum(region.members for region in rest), *blanks])
    return Table([*header, *(f"in_{label}" for label in labels)], rows)


def _headlines(labels: Sequence[str], comparison: Comparison) -> list[Headline]:
    ours, held = units.shorten(labels[0]), comparison.domains - comparison.missing
    everywhere = (each.members for each in comparison.regions if len(each.archives) == len(labels))
    return [
        Headline(units.count(comparison.domains), "domains in total"),
        Headline(units.percent(held / comparison.domains), f"of them in {ours}"),
        Headline(units.count(comparison.held_only_by(0)), f"only in {ours}"),
        Headline(units.count(comparison.missing), f"missing from {ours}"),
        Headline(units.count(sum(everywhere)), f"in {units.holders(range(len(labels)), labels)}"),
    ]


def _by_year(ours: str, comparison: Comparison, archives: int) -> Panel:
    years, overlaps = list(comparison.years), comparison.years.values()
    only_ours, shared, only_others, _ = zip(*overlaps, strict=True)
    # Years in which ours captured nothing say nothing about its reach.
    shares = [
        units.ratio(each.only_ours + each.shared, sum(each.by_holders)) or None for each in overlaps
    ]
    by_holders = [f"held_by_{holders + 1}" for holders in range(archives)]
    stack = charts.sides(ours, only_ours, shared, only_others)
    is_wide = archives > set_charts.NARROW_MAP  # it stands beside the heat map, or else above it
    inches = (charts.FULL, 3.0) if is_wide else (charts.HALF, set_charts.map_height(archives))
    return Panel(
        "overlap-per-year",
        "Overlap by year",
        f"Of each year's domains, {ours} had {units.trend(years, shares) or 'none'}.",
        "Each bar is all the domains that any archive captured in that year. "
        f"The top part is what {ours} did not capture in that year.",
        Table(
            ["year", "only_ours", "shared", "only_others", *by_holders],
            [[year, *each[:3], *each.by_holders] for year, each in comparison.years.items()],
        ),
        charts.year_bars(years, stack, Scale("Domains"), inches=inches),
        is_wide,
    )


def _pairs(labels: Sequence[str], comparison: Comparison) -> Panel:
    shares: list[list[float | None]] = [[None] * len(labels) for _ in labels]
    rows: list[list[Value]] = []
    for pair in comparison.pairs:
        first, second = pair.archives
        shares[first][second], shares[second][first] = pair.containment
        measures = map(rounded, (pair.jaccard, *pair.containment))
        rows.append([labels[first], labels[second], *pair.counts, pair.shared, *measures])
    closest = max(comparison.pairs, key=lambda pair: pair.jaccard)
    finding = (
        f"{'Most alike: ' if len(labels) > 2 else ''}"
        f"{' and '.join(labels[archive] for archive in closest.archives)} share "
        f"{units.percent(closest.jaccard)} of the domains that either holds."
    )
    header = ["a", "b", "domains_a", "domains_b", "shared", "jaccard", "a_in_b", "b_in_a"]
    return Panel(
        "pairs",
        "Archive by archive",
        finding if closest.shared else "No two archives share a domain.",
        "Read along a row: each cell is the share of that archive's domains that the column's "
        "archive holds too. A pale row is an archive that no single other one could replace.",
        Table(header, rows),
        set_charts.heat_map(list(map(Series, labels, shares))),
        is_wide=len(labels) > set_charts.NARROW_MAP,
    )


def _gaps(labels: Sequence[str], comparison: Comparison) -> Panel:
    others = labels[1:]
    has_room = len(others) <= _GAP_COLUMNS
    shown: list[list[Value]] = []
    rows: list[list[Value]] = []
    for gap in comparison.top_gaps:
        holdings = gap.holdings[1:]
        last_year = max(holding.last_year or 0 for holding in holdings if holding)
        captures = [holding.captures if holding else None for holding in holdings]
        start: list[Value] = [units.shorten(gap.domain, 40), f"{gap.holders} of {len(others)}"]
        richest = others[captures.index(max(filter(None, captures)))]
        details = captures if has_room else [gap.captures, units.shorten(richest)]
        shown.append([*start, str(last_year), *details])
        numbers = [number for holding in holdings for number in holding or (0, None)]
        rows.append([gap.domain, gap.holders, *numbers])
    titles = [f"{label}_{what}" for label in others for what in ("captures", "last_year")]
    each = [f"Captures in {units.shorten(label)}" for label in others]
    columns = each if has_room else ["Captures", "Largest holder"]
    return Panel(
        "top-gaps",
        "Top gaps",
        f"{labels[0]} lacks {units.counted(comparison.missing, 'domain')} that others hold.",
        "The most widely held come first, then those with the most captures. "
        "The command cdx-gaps gives the whole list, also as seeds for a crawler.",
        Table(["domain", "holders", *titles], rows),
        Table(["Domain", "Held by", "Last seen", *columns], shown),
        is_wide=True,
    )

"""Who holds what: the panel, names and colours that domains and URLs have in common."""

from collections.abc import Sequence

from cdxtally.compare.estimates import Estimate
from cdxtally.report.display import charts, sheets, units, words
from cdxtally.report.display.charts import Intersection, Scale, Series, UpSet
from cdxtally.report.display.panels import Panel
from cdxtally.report.display.sheets import Entry, Heading, Sheet, Worded

_DRAWN = 18
_IN_CSV = 1023  # all that ten archives can have
_NAMED = 4  # archives, beyond which a table goes by their numbers
_ONLY_OURS, _SHARED, _ONLY_OTHERS = charts.BLUE, charts.SKY, charts.ORANGE


def sides(
    ours: str, only_ours: Sequence[int], shared: Sequence[int], only_others: Sequence[int]
) -> list[Series]:
    """The three kinds of overlap, which have the same names and colours in every chart."""
    return [
        Series(f"Only {ours}", only_ours, _ONLY_OURS),
        Series("Shared with others", shared, _SHARED),
        Series("Only others", only_others, _ONLY_OTHERS),
    ]


def holders(archives: Sequence[int], labels: Sequence[str]) -> str:
    """The name of an exclusive region, in words."""
    if len(archives) == 1:
        return f"{labels[archives[0]]} alone"
    if len(archives) == len(labels):
        return "both" if len(labels) == 2 else f"all {len(labels)} archives"
    return " + ".join(labels[archive] for archive in archives)


def short_names(labels: Sequence[str]) -> Sequence[str]:
    """For a table under a chart that gives each archive's number and whole name."""
    return labels if len(labels) <= _NAMED else [f"#{at + 1}" for at in range(len(labels))]


def estimate_entry(estimate: Estimate) -> Entry:
    if estimate.low == estimate.high:
        return estimate.estimate
    return Worded(estimate.estimate, f"about {units.exact(units.roughly(estimate.estimate))}")


def upset_panel(
    name: str, regions: Sequence[Estimate], labels: Sequence[str], noun: str, has_ours: bool = True
) -> Panel:
    """For regions that come largest first. With `has_ours`, the first label is ours."""
    is_exact = all(region.low == region.high for region in regions)
    nouns = f"{noun[0].upper()}{noun[1:]}s"
    limits = [] if is_exact else ["These are estimates, and the thin lines are their 95% bounds"]
    if hidden := regions[_DRAWN:]:
        members = _amount(sum(region.members for region in hidden), noun, is_exact)
        limits.append(f"Not drawn: {units.counted(len(hidden), 'more group')}, with {members}")
    if len(regions) > _IN_CSV:
        limits.append(f"The CSV has the {_IN_CSV:,} largest groups, and one row for all the rest")
    totals = [
        sum(region.members for region in regions if archive in region.archives)
        for archive in range(len(labels))
    ]
    groups = [
        Intersection(each.archives, each.estimate, each.low, each.high, _colour(each, has_ours))
        for each in regions[:_DRAWN]
    ]
    return Panel(
        name,
        f"Who holds which {noun}s",
        _largest(regions, labels, noun, is_exact),
        f"Each coloured bar counts the {noun}s held by exactly the archives with a dark dot "
        f"beside it, in any year. Every {noun} is in one such bar only.",
        _sheet(regions, labels, nouns, is_exact),
        UpSet(
            labels, totals, groups, Scale(nouns), sides(labels[0], [], [], []) if has_ours else ()
        ),
        limits,
        is_wide=True,
    )


def _amount(members: int, noun: str, is_exact: bool) -> str:
    if is_exact:
        return units.counted(members, noun)
    return f"about {units.counted(units.roughly(members), noun)}"


def _largest(regions: Sequence[Estimate], labels: Sequence[str], noun: str, is_exact: bool) -> str:
    """Estimates whose bounds meet are a tie too."""
    first = regions[0]
    tied = [holders(each.archives, labels) for each in regions if each.high >= first.low]
    size = _amount(first.members, noun, is_exact)
    if len(tied) == 1:
        return f"The largest group, {size}, is held by {tied[0]}."
    named = f", held by {words.listed(f'({name})' for name in tied)}" if len(tied) < 4 else ""
    return f"{len(tied):,} groups tie for the largest, with {size} each{named}."


def _colour(region: Estimate, has_ours: bool) -> str:
    if not has_ours or region.archives[0] != 0:
        return _ONLY_OTHERS
    return _ONLY_OURS if len(region.archives) == 1 else _SHARED


def _sheet(regions: Sequence[Estimate], labels: Sequence[str], nouns: str, is_exact: bool) -> Sheet:
    """In the CSV, a column for each archive keeps the rows short, however long the labels are."""
    bounds = [] if is_exact else [Heading("Low bound", "low"), Heading("High bound", "high")]
    names = short_names(labels)
    rows: list[list[Entry]] = []
    for region in regions[:_IN_CSV]:
        counts = [estimate_entry(region), region.low, region.high][: 1 + len(bounds)]
        marks = (int(at in region.archives) for at in range(len(labels)))
        rows.append([holders(region.archives, names), *counts, *marks])
    if rest := regions[_IN_CSV:]:
        blanks = [None] * (len(bounds) + len(labels))
        rows.append([None, sum(region.members for region in rest), *blanks])
    header = [Heading("Held by", None, sheets.TEXT), Heading(nouns, nouns.lower()), *bounds]
    return Sheet([*header, *(Heading(None, f"in_{label}") for label in labels)], rows, _DRAWN)

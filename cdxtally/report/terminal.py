"""The report's short form: a few tables of plain text."""

from collections.abc import Iterator, Sequence

from cdxtally.compare.tables import Table, Value, terminal_lines
from cdxtally.report import units
from cdxtally.report.comparison import Comparison
from cdxtally.report.findings import Findings
from cdxtally.report.profiles import Profile
from cdxtally.report.url_overlap import UrlOverlap
from mime_counter import CATEGORIES

_ROWS = 8
_BAR = 16


def render(findings: Findings, title: str) -> str:
    blocks = [f"{title}\n{findings.coverage}\n"]
    if findings.years and findings.comparison:
        blocks += _several(findings, findings.comparison)
    elif findings.years:
        blocks += _one(findings.profiles[0])
    if findings.urls and findings.urls.regions:
        blocks.append(_urls(findings.urls))
    return "\n".join(blocks)


def _one(profile: Profile) -> Iterator[str]:
    total = profile.total
    captures, size = total["n_total"], total["s_total"]
    domains = units.counted(profile.domains, "domain")
    yield f"{units.counted(captures, 'capture')}, {units.size(size)}, {domains}\n"

    most = max(counter["n_total"] for counter in profile.counters.values())
    years: list[list[Value]] = []
    for year, counter in profile.counters.items():
        turnover, count = profile.turnover[year], counter["n_total"]
        bar = "#" * -(-_BAR * count // most)
        start: list[Value] = [str(year), turnover.held, turnover.new, turnover.lost]
        years.append([*start, units.https(counter), _size(counter["s_total"]), count, bar])
    yield _table(["year", "domains", "new", "lost", "HTTPS", "size", "captures", ""], years)

    media: list[list[Value]] = []
    for name in sorted(CATEGORIES, key=lambda name: -total[f"n_{name}"]):
        if count := total[f"n_{name}"]:
            shares = count / captures, units.ratio(total[f"s_{name}"], size)
            media.append([units.MEDIA[name], *shares, _size(total[f"s_{name}"] / count)])
    yield _table(["media", "captures", "bytes", "mean size"], media)

    top = [(each.name, each.captures, _size(each.size)) for each in profile.top_domains[:_ROWS]]
    yield _table(["top domains", "captures", "size"], top)
    tlds = [(tld.name, tld.domains, tld.captures) for tld in profile.top_tlds[:_ROWS]]
    yield _table(["top TLDs", "domains", "captures"], tlds)


def _several(findings: Findings, comparison: Comparison) -> Iterator[str]:
    labels = findings.labels
    archives = [
        (
            profile.label,
            units.span(profile.years),
            profile.total["n_total"],
            _size(profile.total["s_total"]),
            profile.domains,
            comparison.held_only_by(position),
            profile.domains / comparison.domains,
        )
        for position, profile in enumerate(findings.profiles)
    ]
    titles = ["archive", "years", "captures", "size", "domains", "only here", "coverage"]
    yield _table(titles, archives)

    regions = [
        (each.members, each.members / comparison.domains, units.holders(each.archives, labels))
        for each in comparison.regions
    ]
    yield _largest_regions(["domains", "share", "held by"], regions)

    domains = units.counted(comparison.domains, "domain")
    yield f"{labels[0]} lacks {comparison.missing:,} of the {domains} that these archives hold.\n"
    if gaps := [(gap.domain, gap.holders, gap.captures) for gap in comparison.top_gaps[:_ROWS]]:
        yield _table(["top gaps", "holders", "captures"], gaps)


def _urls(overlap: UrlOverlap) -> str:
    regions = [
        (
            region.estimate,
            "exact" if region.low == region.high else f"{region.low:,} to {region.high:,}",
            units.holders(region.archives, overlap.labels),
        )
        for region in overlap.regions
    ]
    return _largest_regions(["URLs", "95% bounds", "held by"], regions)


def _largest_regions(titles: Sequence[str], rows: Sequence[Sequence[Value]]) -> str:
    hidden = len(rows) - _ROWS
    rest = f"(and {units.counted(hidden, 'smaller group')})\n" if hidden > 0 else ""
    return _table(titles, rows[:_ROWS]) + rest


def _table(titles: Sequence[str], rows: Sequence[Sequence[Value]]) -> str:
    return "".join(terminal_lines(Table(titles, rows)))


def _size(value: float) -> str:
    """Padded, since a table puts text to the left."""
    return units.size(value).rjust(len("1.23 MB"))

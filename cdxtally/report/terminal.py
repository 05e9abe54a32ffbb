"""The report's short form: a few tables of plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from cdxtally.report import limits
from cdxtally.report.comparison import ArchiveComparison
from cdxtally.report.display import units
from cdxtally.report.display.sheets import HOST, SHARE, SIZE, TEXT, Entry, Heading, Sheet, Unit
from cdxtally.report.findings import Findings
from cdxtally.report.profiles import Profile, https_share
from cdxtally.report.sections import media
from cdxtally.report.sections.regions import holders
from cdxtally.report.url_overlap import UrlOverlap
from mime_counter import CATEGORIES

_ROWS = 8
_BAR = 16
_WIDTH = 80
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(["year", "years", "media", "archive", "held by", "95% bounds", ""], TEXT),
    **dict.fromkeys(["top domains", "top TLDs", "top gaps"], HOST),
    **dict.fromkeys(["HTTPS", "share", "coverage"], SHARE._replace(blank="")),
    **dict.fromkeys(["size", "mean size"], SIZE),
}


def render(findings: Findings, title: str, notes: Sequence[str]) -> str:
    blocks = [f"{title}\n{findings.coverage}\n"]
    if findings.years and findings.comparison:
        blocks += _several(findings, findings.comparison)
    elif findings.years:
        blocks += _one(findings.profiles[0])
        notes = [*notes, *limits.types(findings.profiles[0])]
    if findings.urls and findings.urls.regions:
        blocks.append(_urls(findings.urls))
    if notes:
        lines = (textwrap.fill(f"Note: {text}.", _WIDTH, break_on_hyphens=False) for text in notes)
        blocks.append("".join(f"{line}\n" for line in lines))
    return "\n".join(blocks)


def _one(profile: Profile) -> Iterator[str]:
    total = profile.amount()
    size = total.size_text if total.size else "size unknown"
    domains = units.counted(profile.domains, "domain")
    yield f"{units.counted(total.captures, 'capture')}, {size}, {domains}\n"

    most = max(counter["n_total"] for counter in profile.counters.values())
    years: list[list[Entry]] = []
    for year, counter in profile.counters.items():
        turnover, amount = profile.turnover[year], profile.amount(year=year)
        bar = "#" * -(-_BAR * amount.captures // most)
        start: list[Entry] = [str(year), turnover.held, turnover.new, turnover.lost]
        years.append([*start, https_share(counter), amount.size_entry, amount.captures, bar])
    yield _table(["year", "domains", "new", "lost", "HTTPS", "size", "captures", ""], years)

    names = media.names(profile.has_revisits)
    amounts = {names[kind]: profile.amount(kind) for kind in CATEGORIES}
    kinds = [
        (
            name,
            each.captures / total.captures,
            units.ratio(each.size, total.size) or None,
            each.mean,
        )
        for name, each in sorted(amounts.items(), key=lambda item: -item[1].captures)
        if each.captures
    ]
    shares = [
        Heading(title, unit=SHARE._replace(blank=units.UNKNOWN)) for title in ("captures", "bytes")
    ]
    yield Sheet([_column("media"), *shares, _column("mean size")], kinds).as_text()

    top = [(name, each.captures, each.size_entry) for name, each in profile.top_domains.items()]
    yield _first_rows(["top domains", "captures", "size"], top, profile.domains, "domain")
    tlds = [(tld.name, tld.domains, tld.amount.captures) for tld in profile.top_tlds]
    yield _first_rows(["top TLDs", "domains", "captures"], tlds, profile.tlds, "TLD")


def _several(findings: Findings, comparison: ArchiveComparison) -> Iterator[str]:
    labels = findings.labels
    archives = [
        (
            profile.label,
            units.span(profile.years),
            profile.amount().captures,
            profile.amount().size_entry,
            profile.domains,
            comparison.held_only_by(position),
            profile.domains / comparison.domains,
        )
        for position, profile in enumerate(findings.profiles)
    ]
    titles = ["archive", "years", "captures", "size", "domains", "only here", "coverage"]
    yield _table(titles, archives)

    regions = [
        (each.members, each.members / comparison.domains, holders(each.archives, labels))
        for each in comparison.regions
    ]
    yield _first_rows(["domains", "share", "held by"], regions, len(regions), "group")

    domains = units.counted(comparison.domains, "domain")
    yield f"{labels[0]} lacks {comparison.missing:,} of the {domains} that these archives hold.\n"
    if gaps := [gap[:3] for gap in comparison.top_gaps]:
        yield _first_rows(["top gaps", "holders", "captures"], gaps, comparison.missing, "domain")


def _urls(overlap: UrlOverlap) -> str:
    regions = [
        (
            region.estimate,
            "exact" if region.low == region.high else f"{region.low:,} to {region.high:,}",
            holders(region.archives, overlap.labels),
        )
        for region in overlap.regions
    ]
    return _first_rows(["URLs", "95% bounds", "held by"], regions, len(regions), "group")


def _first_rows(
    titles: Sequence[str], rows: Sequence[Sequence[Entry]], total: int, noun: str
) -> str:
    hidden = total - len(rows[:_ROWS])
    rest = f"(and {units.counted(hidden, f'more {noun}')})\n" if hidden else ""
    return _table(titles, rows[:_ROWS]) + rest


def _table(titles: Sequence[str], rows: Sequence[Sequence[Entry]]) -> str:
    return Sheet(list(map(_column, titles)), rows).as_text()


def _column(title: str) -> Heading:
    return Heading(title, unit=_UNITS[title]) if title in _UNITS else Heading(title)

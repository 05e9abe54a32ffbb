"""Regions of hosts, regions of URLs or digests, and pairs, in each of overlap's formats."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cdxtally.compare.pairs import ArchivePair, CountedRegion
from cdxtally.compare.tables import Table, Value, csv_lines, terminal_lines
from cdxtally.summary import overlap_file
from cdxtally.summary.overlap_file import region_name
from cdxtally.summary.regions import Region

if TYPE_CHECKING:
    from cdxtally.compare.estimates import Estimate

FORMATS = ("json", "csv", "table", "tidy")
_DIGITS = 6
SomeRegion = TypeVar("SomeRegion", bound=CountedRegion)


class OverlapForm(NamedTuple):
    format: str  # one of FORMATS
    labels: Sequence[str]
    years: bool = True
    totals: bool = True
    separator: str = ","


def host_lines(regions: Sequence[Region], form: OverlapForm) -> Iterable[str]:
    if form.format == "json":
        return [overlap_file.as_json(regions, form.labels, form.totals)]
    if form.format == "csv":
        return overlap_file.as_csv(regions, form.labels, form.years, form.totals, form.separator)
    if form.format == "table":
        return _lines(_hosts_for_terminal(regions, form), form)
    rows: list[list[Value]] = [
        [*_start(region, form), form.labels[archive], region.hosts, captures, size]
        for region in regions
        for archive, captures, size in _each_archive(region)
    ]
    table = Table(["year", "region", "holders", "archive", "hosts", "captures", "bytes"], rows)
    return _lines(table if form.totals else table.without("captures", "bytes"), form)


def estimate_lines(regions: Sequence["Estimate"], form: OverlapForm) -> Iterable[str]:
    if form.format == "json":
        values = {
            region[:2]: {"estimate": region.estimate, "low": region.low, "high": region.high}
            for region in regions
        }
        return [overlap_file.nested_json(values, form.labels)]
    if form.format == "csv":
        return _stacked_estimates(regions, form)
    if form.format == "table":
        regions = _by_period(regions)
    rows: list[list[Value]] = [
        [*_start(region, form), region.estimate, region.low, region.high, share]
        for region, share in zip(regions, _shares(regions), strict=True)
    ]
    table = Table(["year", "region", "holders", "estimate", "low", "high", "share"], rows)
    return _lines(table.without("holders" if form.format == "table" else "share"), form)


def pair_lines(pairs: Sequence[ArchivePair], form: OverlapForm) -> Iterable[str]:
    if form.format == "json":
        return [
            overlap_file.nested_json({pair[:2]: _measures(pair) for pair in pairs}, form.labels)
        ]
    if form.format == "table":
        pairs = sorted(pairs, key=lambda pair: (pair.period or "", -pair.jaccard))
    rows: list[list[Value]] = []
    for pair in pairs:
        names = [form.labels[at] for at in pair.archives]
        shares = [pair.jaccard, *pair.containment]
        if form.format != "table":
            shares = list(map(_rounded, shares))
        rows.append([pair.period, *names, *pair.counts, pair.shared, *shares])
    titles = ["year", "a", "b", "a_count", "b_count", "shared", "jaccard", "a_in_b", "b_in_a"]
    return _lines(Table(titles, rows), form)


def _lines(table: Table, form: OverlapForm) -> Iterator[str]:
    table = table if form.years else table.without("year")
    return terminal_lines(table) if form.format == "table" else csv_lines(table, form.separator)


def _start(region: CountedRegion, form: OverlapForm) -> list[Value]:
    return [region.period, region_name(region.archives, form.labels), len(region.archives)]


def _each_archive(region: Region) -> Iterator[tuple[int, int, int]]:
    return zip(region.archives, region.captures, region.sizes, strict=True)


def _by_period(regions: Sequence[SomeRegion]) -> list[SomeRegion]:
    """And in each period, the largest first."""
    return sorted(regions, key=lambda region: (region.period or "", -region.members))


def _shares(regions: Sequence[CountedRegion]) -> list[float]:
    """Each region's share of all that any archive holds in its period."""
    unions: Counter[str | None] = Counter()
    for region in regions:
        unions[region.period] += region.members
    return [region.members / (unions[region.period] or 1) for region in regions]


def _hosts_for_terminal(regions: Sequence[Region], form: OverlapForm) -> Table:
    """A region's first line has its hosts, and each of its archives gets a line for its totals."""
    regions = _by_period(regions)
    rows: list[list[Value]] = []
    for region, share in zip(regions, _shares(regions), strict=True):
        start = [*_start(region, form)[:2], region.hosts, share]
        for archive, captures, size in islice(_each_archive(region), None if form.totals else 1):
            rows.append([*start, form.labels[archive], captures, size])
            start = [None] * len(start)
    table = Table(["year", "region", "hosts", "share", "archive", "captures", "bytes"], rows)
    return table if form.totals else table.without("archive", "captures", "bytes")


def _stacked_estimates(regions: Sequence["Estimate"], form: OverlapForm) -> Iterator[str]:
    for title, field in (("Estimate", "estimate"), ("Lower bound", "low"), ("Upper bound", "high")):
        cells = {region[:2]: [getattr(region, field)] for region in regions}
        yield from overlap_file.csv_table(title, cells, form.labels, form.years, form.separator)


def _measures(pair: ArchivePair) -> dict[str, object]:
    return {
        "counts": pair.counts,
        "shared": pair.shared,
        "jaccard": _rounded(pair.jaccard),
        "containment": list(map(_rounded, pair.containment)),
    }


def _rounded(share: float | None) -> float | None:
    """To significant digits, so that a small share does not read as none."""
    return None if share is None else float(f"{share:.{_DIGITS}g}")

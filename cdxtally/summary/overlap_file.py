"""The two classic forms of an overlap: one line of JSON, and stacked CSV tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cdxtally.io.outputs import csv_row
from cdxtally.summary.regions import Region

Place = tuple[tuple[int, ...], str | None]  # a region's archives and period


def region_name(archives: Sequence[int], labels: Sequence[str]) -> str:
    return " AND ".join(labels[at] for at in archives)


def as_json(regions: Sequence[Region], labels: Sequence[str], totals: bool = True) -> str:
    values = {}
    for region in regions:
        pairs = zip(region.captures, region.sizes, strict=True) if totals else ()
        values[region[:2]] = [region.hosts, *(number for pair in pairs for number in pair)]
    return nested_json(values, labels)


def nested_json(values: Mapping[Place, object], labels: Sequence[str]) -> str:
    """Each value under its region's name, and then under its period if it has one."""
    import json

    result: dict[str, Any] = {}
    for (archives, period), value in values.items():
        name = region_name(archives, labels)
        if period is None:
            result[name] = value
        else:
            result.setdefault(name, {})[period] = value
    return json.dumps(result) + "\n"


def as_csv(
    regions: Sequence[Region],
    labels: Sequence[str],
    years: bool = True,
    totals: bool = True,
    separator: str = ",",
) -> Iterator[str]:
    how = (labels, years, separator)
    hosts = {region[:2]: [region.hosts] for region in regions}
    yield from csv_table("Hosts" if years else "Count of hosts", hosts, *how)
    if totals:
        captures = {region[:2]: region.captures for region in regions}
        yield from csv_table("Count of URLs", captures, *how)
        sizes = {region[:2]: region.sizes for region in regions}
        yield from csv_table("Size of compressed records", sizes, *how)


def csv_table(
    title: str,
    values: Mapping[Place, Sequence[int]],
    labels: Sequence[str],
    years: bool,
    separator: str,
) -> Iterator[str]:
    """A line for each period. A region has one column, or one for each of its archives."""
    widths = dict(sorted((archives, len(numbers)) for (archives, _), numbers in values.items()))

    def line(first: str | None, cells: Iterable[object]) -> str:
        return csv_row([first, *cells] if years else cells, separator, quote_all=True)

    names = []
    for archives, width in widths.items():
        name = region_name(archives, labels)
        names += [name] if width == 1 else [f"{labels[at]} from ({name})" for at in archives]
    yield f"{title}:\n"
    yield line("Year", names)
    for period in sorted({period for _, period in values}, key=str) if years else [None]:
        groups = (values.get((archives, period), [0] * n) for archives, n in widths.items())
        yield line(period, (number for group in groups for number in group))

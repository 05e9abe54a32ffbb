"""The two classic forms of an overlap: one line of JSON, and stacked CSV tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from cdxtally.runtime.outputs import csv_row
from cdxtally.summary.regions import Region


def region_name(archives: Sequence[int], labels: Sequence[str]) -> str:
    return " AND ".join(labels[at] for at in archives)


def as_json(regions: Sequence[Region], labels: Sequence[str], totals: bool = True) -> str:
    import json

    result: dict[str, Any] = {}
    for region in regions:
        pairs = zip(region.captures, region.sizes, strict=True) if totals else ()
        value = [region.hosts, *(number for pair in pairs for number in pair)]
        name = region_name(region.archives, labels)
        if region.period is None:
            result[name] = value
        else:
            result.setdefault(name, {})[region.period] = value
    return json.dumps(result) + "\n"


def as_csv(
    regions: Sequence[Region],
    labels: Sequence[str],
    years: bool = True,
    totals: bool = True,
    separator: str = ",",
) -> Iterator[str]:
    found = {(region.archives, region.period): region for region in regions}
    groups = sorted({region.archives for region in regions})
    periods = sorted({region.period or "" for region in regions}) if years else [""]

    def line(first: str, cells: Sequence[object]) -> str:
        return csv_row([first, *cells] if years else cells, separator, quote_all=True)

    def in_period(period: str) -> Iterator[Region]:
        for group in groups:
            zeros = (0,) * len(group)
            yield found.get((group, period or None)) or Region(group, period, 0, zeros, zeros)

    yield "Hosts:\n" if years else "Count of hosts:\n"
    yield line("Year", [region_name(group, labels) for group in groups])
    for period in periods:
        yield line(period, [region.hosts for region in in_period(period)])
    if not totals:
        return
    titles = [
        labels[at] if len(group) == 1 else f"{labels[at]} from ({region_name(group, labels)})"
        for group in groups
        for at in group
    ]
    for title, field in (("Count of URLs", "captures"), ("Size of compressed records", "sizes")):
        yield f"{title}:\n"
        yield line("Year", titles)
        for period in periods:
            yield line(period, [n for region in in_period(period) for n in getattr(region, field)])

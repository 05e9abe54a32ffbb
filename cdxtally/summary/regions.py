"""Overlap: for each period, which archives hold a host, and how much each has of it."""

import os
from collections.abc import Sequence
from itertools import chain
from operator import add
from typing import NamedTuple

from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Columns
from cdxtally.names import Name
from cdxtally.native.columns import numbers_of
from cdxtally.summary.columns import sum_by
from cdxtally.summary.description import without_descriptions
from cdxtally.summary.joining import archive_tag, join
from cdxtally.summary.merging import open_merged
from cdxtally.summary.parsing import AS_WRITTEN, NO_YEAR, YEARLY, Periods
from cdxtally.summary.reading import Source
from cdxtally.summary.totals_file import TOTAL_KEYS


class Region(NamedTuple):
    """The hosts that exactly these archives hold in one period."""

    archives: tuple[int, ...]  # positions among the files
    period: str | None  # None when the years are summed
    hosts: int
    captures: tuple[int, ...]  # one for each of `archives`
    sizes: tuple[int, ...]

    @property
    def members(self) -> int:
        return self.hosts


def archive_sources(
    names: Sequence[str],
    years: bool = True,
    totals: bool = True,
    yearly: bool = False,
    separator: str = " ",
) -> list[Source]:
    """Totals or summaries, whose cells read `host period:position captures bytes`."""
    periods = Periods(NO_YEAR if not years else YEARLY if yearly else AS_WRITTEN)
    return [
        Source(name, periods, TOTAL_KEYS, separator, totals, tag=archive_tag(position))
        for position, name in enumerate(names)
    ]


def count_regions(stream: Columns, archives: int, years: bool = True) -> list[Region]:
    """The regions that occur in the merged `archive_sources`, by archives and then by period."""
    totals: dict[tuple[tuple[int, ...], bytes], list[int]] = {}  # hosts, then two an archive
    for joined in join(stream, archives, len(TOTAL_KEYS), by_period=True):
        keys = [numbers_of(joined.holder_ids), numbers_of(joined.period_ids)]
        groups = sum_by(keys, list(chain(*joined.counters)))
        for (holder_id, period_id), (hosts, *sums) in groups.items():
            holders = joined.holder_sets[holder_id]
            held = [hosts, *(number for at in holders for number in sums[2 * at : 2 * at + 2])]
            key = holders, joined.periods[period_id]
            totals[key] = list(map(add, totals[key], held)) if key in totals else held
    return sorted(
        Region(holders, period.decode() if years else None, hosts, (*sums[::2],), (*sums[1::2],))
        for (holders, period), (hosts, *sums) in totals.items()
    )


def find_overlap(
    names: Sequence[Name],
    years: bool = True,
    totals: bool = True,
    yearly: bool = False,
    separator: str = " ",
    memory: int = DEFAULT_MEMORY,
    tmp_dir: str | None = None,
) -> list[Region]:
    """The overlap of totals files or summaries, in any order and of any size."""
    files = without_descriptions(os.fspath(name) for name in names)
    sources = archive_sources(files, years, totals, yearly, separator)
    with open_merged(sources, memory, tmp_dir) as stream:
        return count_regions(stream, len(sources), years)

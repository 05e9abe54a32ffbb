"""Overlap: for each period, which archives hold a host, and how much each has of it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from cdxtally import native
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Batch, Sorter, Stream
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import Name
from cdxtally.summary.merging import Source, merge_sources
from cdxtally.summary.parsing import AS_WRITTEN, NO_YEAR, YEARLY, Periods
from cdxtally.summary.totals_file import TOTAL_KEYS

# The archives' bits, the period, one of the archives, and its hosts, captures and bytes there.
_Share = tuple[int, bytes, int, int, int, int]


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
        Source(name, periods, TOTAL_KEYS, separator, totals, tag=b":%d" % position)
        for position, name in enumerate(names)
    ]


def count_regions(stream: Stream, years: bool = True) -> list[Region]:
    """The regions that occur in the merged `archive_sources`, by archives and then by period."""
    sums: dict[tuple[int, bytes], dict[int, list[int]]] = {}
    for batch in stream:
        for bits, period, archive, hosts, captures, size in _shares(batch):
            held = sums.setdefault((bits, period), {}).setdefault(archive, [0, 0, 0])
            held[0] += hosts
            held[1] += captures
            held[2] += size
    regions = []
    for (_, period), by_archive in sums.items():
        archives = tuple(sorted(by_archive))
        counts, captures_each, sizes = zip(*(by_archive[at] for at in archives), strict=True)
        name = period.decode() if years else None
        regions.append(Region(archives, name, counts[0], captures_each, sizes))
    return sorted(regions)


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
    sources = archive_sources([os.fspath(name) for name in names], years, totals, yearly, separator)
    with scratch_folder(tmp_dir) as folder:
        return count_regions(merge_sources(sources, Sorter(folder, memory // 2)), years)


def _shares(batch: Batch) -> Iterable[_Share]:
    extension = native.load()
    shares: list[_Share] | None = extension.tally_regions(batch) if extension else None
    return _shares_in_python(batch) if shares is None else shares


def _shares_in_python(batch: Batch) -> Iterator[_Share]:
    for key, group in groupby((cell.rpartition(b":") for cell in batch), lambda cell: cell[0]):
        held = [tuple(map(int, rest.split())) for _, _, rest in group]
        bits = sum(1 << archive for archive, _, _ in held)
        for archive, captures, size in held:
            yield bits, key.partition(b" ")[2], archive, 1, captures, size

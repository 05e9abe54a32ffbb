"""Exact regions of URLs or digests, by sorting every archive's keys together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.containers import Input
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.captures.sink import SortingSink
from cdxtally.compare.estimates import Estimate, kinds_to_compare
from cdxtally.compare.sketches import URL
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.ranges import in_ranges
from cdxtally.execution.sorting import Columns, Sorter, unique, whole_groups
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, numbers_of, take
from cdxtally.native.texts import LinePart, changes, cut, fields, gathered, join
from cdxtally.summary.columns import encode, sum_by

_ALL_YEARS = b"----"

# The distinct values by period, kind and the archives that hold them.
_Counts = Counter[tuple[str | None, str, tuple[int, ...]]]


def count_exactly(
    archives: Sequence[Iterable[Input]],
    labels: Sequence[str],
    by: str,
    years: bool,
    options: ScanOptions,
    space: Workspace,
    account: Account,
) -> list[Estimate]:
    """What `estimate_regions` gives, from each archive's indexes and with no error."""
    sorter, width = Sorter(space.folder, space.memory // 2), len(str(len(archives) - 1))
    for position, indexes in enumerate(archives):
        lines = partial(_lines, by, years, b"%0*d" % (width, position))
        sink = SortingSink(space, lines, Wants(unused=DETAILS))
        scan(indexes, options, sink, account)
        sorter.absorb(sink.sorter)
    counting = partial(_count_holders, by, width)
    with in_ranges(sorter, counting, options.jobs or usable_cores(), b" ") as counts:
        return _regions(sum(counts, Counter()), labels, by)


def _lines(by: str, years: bool, tag: bytes, batch: Batch) -> list[LinePart]:
    """`value YYYYN`, where N is the archive. The value comes first, as in a sorted index."""
    value = batch.url_key if by == URL else batch.digest_key
    return [value, b" ", cut(batch.timestamp, 0, 4) if years else _ALL_YEARS, tag]


def _count_holders(by: str, width: int, stream: Columns) -> Iterator[_Counts]:
    regions: Counter[bytes] = Counter()

    def without_tag(lines: Column) -> Column:
        return cut(lines, 0, -width)

    for lines in whole_groups(unique(stream), without_tag):
        starts = changes(without_tag(lines))
        first = take(lines, starts)
        kind = URL.encode() if by == URL else fields(first, b":", 0, 1)
        holders = gathered(starts, cut(lines, -width))
        names, ids = encode(join([cut(first, -width - 4, -width), holders, b" ", kind]))
        for (number,), (count,) in sum_by([numbers_of(ids)], []).items():
            regions[names[number]] += count
    counts: _Counts = Counter()
    for name, count in regions.items():
        tags, algorithm = name[4:].decode().split()
        archives = tuple(int(tags[at : at + width]) for at in range(0, len(tags), width))
        counts[None if name[:4] == _ALL_YEARS else name[:4].decode(), algorithm, archives] = count
    yield counts


def _regions(counts: _Counts, labels: Sequence[str], by: str) -> list[Estimate]:
    used: dict[str | None, list[set[str]]] = {}
    for period, kind, archives in counts:
        for archive in archives:
            used.setdefault(period, [set() for _ in labels])[archive].add(kind)
    wanted = kinds_to_compare(used, labels, by)
    sums: Counter[tuple[tuple[int, ...], str | None]] = Counter()
    for (period, kind, archives), count in counts.items():
        if kind in wanted.get(period, ()):
            sums[archives, period] += count
    return sorted(Estimate(*region, count, count, count) for region, count in sums.items())

"""Exact regions of URLs or digests, by sorting every archive's keys together."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from cdxtally.captures.account import Account
from cdxtally.captures.containers import Section
from cdxtally.captures.digests import canonical_digest
from cdxtally.compare.estimates import Estimate, archives_in, kinds_to_compare
from cdxtally.compare.scanning import Indexes, Reading, Record, scan_indexes
from cdxtally.compare.sketches import URL
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.execution.sorting import Batch, Sorter, Stream
from cdxtally.io.lines import split_lines
from cdxtally.io.scratch import scratch_folder
from cdxtally.urls.keys import url_key

_BATCH = 8192
_ALL_YEARS = "-"
_Lines = Callable[[Iterable[Record]], Iterator[Batch]]


def count_exactly(
    archives: Sequence[Indexes],
    labels: Sequence[str],
    by: str = "url",
    years: bool = True,
    reading: Reading | None = None,
    memory: int = DEFAULT_MEMORY,
    account: Account | None = None,
) -> list[Estimate]:
    """What `estimate_regions` gives, from each archive's indexes and with no error."""
    reading = reading or Reading()
    with scratch_folder(reading.tmp_dir) as folder:
        sorter = Sorter(folder, memory // 2)
        for position, indexes in enumerate(archives):
            lines = partial(_lines, by, years, position)
            if reading.scheduler and not isinstance(indexes, Section):  # a pipe is read here
                for parcels in scan_indexes(indexes, partial(_packed, lines), reading, account):
                    for parcel in parcels:
                        sorter.add(split_lines(zlib.decompress(parcel)))
            else:
                share = memory // 2 // reading.workers
                spill = partial(_spilled, lines, folder, share)
                for run in chain.from_iterable(scan_indexes(indexes, spill, reading, account)):
                    sorter.add_run(run)
        counts = _count_holders(sorter.sorted())
    return _regions(counts, labels, by)


def _lines(by: str, years: bool, position: int, records: Iterable[Record]) -> Iterator[Batch]:
    """Batches of `period:kind value position`, with no repeat inside one."""
    lines: dict[bytes, None] = {}  # a set would lose the order that makes sorting quick
    for year, capture in records:
        if by == URL:
            kind, value = URL, url_key(capture.key, capture.url)
        else:
            kind, value = canonical_digest(capture.digest)
        lines[f"{year if years else _ALL_YEARS}:{kind} {value} {position}".encode()] = None
        if len(lines) == _BATCH:
            yield list(lines)
            lines.clear()
    yield list(lines)


def _spilled(lines: _Lines, folder: str, memory: int, records: Iterable[Record]) -> list[str]:
    sorter = Sorter(folder, memory)
    for batch in lines(records):
        sorter.add(batch)
    return sorter.spill()


def _packed(lines: _Lines, records: Iterable[Record]) -> list[bytes]:
    """For a worker that shares no folder with us."""
    return [zlib.compress(b"\n".join(batch), 1) for batch in lines(records)]


def _count_holders(stream: Stream) -> Counter[tuple[bytes, int]]:
    """The distinct values by `period:kind` and by the bits of the archives that hold them."""
    counts: Counter[tuple[bytes, int]] = Counter()
    current, bits = b"", 0
    for line in chain(chain.from_iterable(stream), [b"end 0"]):
        value, _, position = line.rpartition(b" ")
        if value != current:
            if bits:
                counts[current.partition(b" ")[0], bits] += 1
            current, bits = value, 0
        bits |= 1 << int(position)
    return counts


def _regions(counts: Counter[tuple[bytes, int]], labels: Sequence[str], by: str) -> list[Estimate]:
    used: dict[str | None, list[set[str]]] = {}
    found = []
    for (group, bits), count in counts.items():
        year, kind = group.decode().split(":")
        period, archives = None if year == _ALL_YEARS else year, archives_in(bits)
        found.append((archives, period, kind, count))
        for archive in archives:
            used.setdefault(period, [set() for _ in labels])[archive].add(kind)
    wanted = kinds_to_compare(used, labels, by)
    sums: Counter[tuple[tuple[int, ...], str | None]] = Counter()
    for archives, period, kind, count in found:
        if kind in wanted.get(period, ()):
            sums[archives, period] += count
    return sorted(Estimate(*region, count, count, count) for region, count in sums.items())

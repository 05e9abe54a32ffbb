"""Cells: the form that counts take between reading and writing.

A cell is one line of bytes, `host period counter counter ...`. No host holds a space or anything
below it, so plain byte order is the order of every output: by host, then by period. That lets one
sort of lines serve every stage, and keeps sums exact, however large.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from cdxtally import native
from cdxtally.execution.sorting import Batch, Stream

NO_PERIOD = b"0"


def host_of(cell: bytes) -> bytes:
    return cell[: cell.index(b" ")]


def fold(cells: Batch) -> Batch:
    """Sorted cells, with those of one host and period added up."""
    extension = native.load()
    folded: Batch | None = extension.fold(cells) if extension else None
    if folded is not None:
        return folded
    folded = []
    for key, group in groupby(cells, lambda cell: cell.split(b" ", 2)[:2]):
        first, *others = group
        if others:
            columns = zip(*(cell.split(b" ")[2:] for cell in (first, *others)), strict=True)
            first = b" ".join([*key, *(b"%d" % sum(map(int, column)) for column in columns)])
        folded.append(first)
    return folded


def hold_last_host(cells: Batch) -> Batch:
    """Take the last host's cells off a sorted batch, since more of them may follow."""
    cut = bisect_left(cells, host_of(cells[-1]) + b" ")
    held = cells[cut:]
    del cells[cut:]
    return held


def folded(stream: Stream) -> Iterator[Batch]:
    """A sorted stream with each host and period once, and no host split between batches."""
    held: Batch = []
    for batch in filter(None, stream):
        cells = fold(held + batch)
        held = hold_last_host(cells)
        if cells:
            yield cells
    if held:
        yield held


def collapse(cells: Batch) -> Batch:
    """One cell for each stretch of one host, with its latest period and its sums."""
    extension = native.load()
    rows: Batch | None = extension.collapse(cells) if extension else None
    if rows is not None:
        return rows
    rows = []
    for host, group in groupby(cells, host_of):
        _, periods, *columns = zip(*(cell.split(b" ") for cell in group), strict=True)
        latest = max(periods, key=lambda period: (len(period), period))
        sums = (b"%d" % sum(map(int, column)) for column in columns)
        rows.append(b" ".join([host, latest, *sums]))
    return rows


def drop_zeros(cells: Batch, counters: int) -> Batch:
    """The cells in which one of the first `counters` is not 0."""
    if extension := native.load():
        kept: Batch = extension.drop_zeros(cells, counters)
        return kept
    zeros = [b"0"] * counters
    return [cell for cell in cells if cell.split(b" ", counters + 2)[2 : counters + 2] != zeros]


def with_captures(cells: Batch) -> Batch:
    """The cells whose first counter is not 0."""
    return drop_zeros(cells, 1)

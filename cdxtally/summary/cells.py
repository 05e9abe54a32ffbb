"""Cells: the form that counts take between reading and writing.

A cell is one line of bytes, `host period counter counter ...`. No host holds a space or anything
below it, so plain byte order is the order of every output: by host, then by period. That lets one
sort of lines serve every stage, and keeps sums exact, however large.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from cdxtally import native
from cdxtally.execution.sorting import Columns
from cdxtally.native.columns import Column, chained, negated, take, to_list
from cdxtally.native.texts import changes, fields, starts_with

NO_PERIOD = b"0"


def host_of(cell: bytes) -> bytes:
    return cell[: cell.index(b" ")]


def hosts_of(cells: Column) -> Column:
    return fields(cells, b" ", 0, 1)


def count_hosts(cells: Column) -> int:
    """Of sorted cells."""
    return changes(hosts_of(cells)).count(1)


def periods_of(cells: Column) -> Column:
    return fields(cells, b" ", 1, 1)


def numbers_text(cells: Column) -> Column:
    """All the counters, with the spaces between them."""
    return fields(cells, b" ", 2, sys.maxsize)


def fold(cells: Column) -> Column:
    """Sorted cells, with those of one host and period added up."""
    extension = native.load()
    made: Column | None = extension.fold(cells) if extension else None
    if made is not None:
        return made
    folded = []
    for key, group in groupby(cells, lambda cell: cell.split(b" ", 2)[:2]):
        first, *others = group
        if others:
            columns = zip(*(cell.split(b" ")[2:] for cell in (first, *others)), strict=True)
            first = b" ".join([*key, *(b"%d" % sum(map(int, column)) for column in columns)])
        folded.append(first)
    return folded


def split_last_host(cells: Column) -> tuple[Column, Column]:
    """Sorted cells without their last host, and a copy of its cells, since more may follow."""
    cut = bisect_left(cells, host_of(cells[-1]) + b" ")
    return cells[:cut], to_list(cells[cut:])


def folded(stream: Columns) -> Iterator[Column]:
    """A sorted stream with each host and period once, and no host split between batches."""
    held: Column = []
    for batch in filter(None, stream):
        cells, held = split_last_host(fold(chained([held, batch])))
        if cells:
            yield cells
    if held:
        yield held


def collapse(cells: Column) -> Column:
    """One cell for each stretch of one host, with its latest period and its sums."""
    extension = native.load()
    made: Column | None = extension.collapse(cells) if extension else None
    if made is not None:
        return made
    rows = []
    for host, group in groupby(cells, host_of):
        _, periods, *columns = zip(*(cell.split(b" ") for cell in group), strict=True)
        latest = max(periods, key=lambda period: (len(period), period))
        sums = (b"%d" % sum(map(int, column)) for column in columns)
        rows.append(b" ".join([host, latest, *sums]))
    return rows


def drop_zeros(cells: Column, counters: int) -> Column:
    """The cells in which one of the first `counters` is not 0."""
    zeros = b" ".join([b"0"] * counters)  # no other number starts with 0
    return take(cells, negated(starts_with(numbers_text(cells), [zeros])))


def with_captures(cells: Column) -> Column:
    """The cells whose first counter is not 0."""
    return drop_zeros(cells, 1)

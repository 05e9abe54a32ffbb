"""Cells as columns, and the kernels over columns of numbers. Those over texts are in `native`.

A column of numbers is a view of machine words where C made it, and a list where Python did, as
for a number that needs more than 64 bits.
"""

from collections.abc import Sequence
from itertools import compress
from operator import add
from typing import NamedTuple

from cdxtally import native
from cdxtally.native.columns import Column, Ids, Mask, take_items, to_list
from cdxtally.native.groups import Dictionary
from cdxtally.native.texts import interleaved, join
from cdxtally.summary.cells import hosts_of, periods_of

Numbers = Sequence[int]

_JOINED_AT_ONCE = 32  # `join` takes 64 parts


class CellColumns(NamedTuple):
    """A row for each cell. The ids are positions in `hosts` and in `periods`."""

    hosts: Column  # each once
    host_ids: Ids
    periods: list[bytes]  # each once, with its tag
    period_ids: Ids
    counters: list[Numbers]


def as_columns(cells: Column, width: int | None = None) -> CellColumns:
    """With the first `width` counters, or all."""
    if width is None:
        width = cells[0].count(b" ") - 1 if cells else 0
    host_ids, hosts = Dictionary().encode(hosts_of(cells))
    return CellColumns(hosts, host_ids, *encode(periods_of(cells)), counters_of(cells, width))


def counters_of(cells: Column, width: int) -> list[Numbers]:
    """A column for each of the first `width` counters."""
    extension = native.load()
    if extension and (words := extension.counter_columns(cells, width)) is not None:
        return split_words(words, width)
    rows = [cell.split(b" ") for cell in cells]
    return [[int(row[2 + at]) for row in rows] for at in range(width)]


def split_words(words: bytes, columns: int) -> list[Numbers]:
    """The columns that C has laid end to end."""
    view = memoryview(words).cast("Q")
    size = len(view) // max(1, columns)
    return [view[at * size : (at + 1) * size] for at in range(columns)]


def encode(column: Column) -> tuple[list[bytes], Ids]:
    """The distinct texts of a column that has few, and each row's position among them."""
    ids, texts = Dictionary().encode(column)
    return to_list(texts), ids


def take_numbers(numbers: Numbers, mask: Mask) -> Numbers:
    if isinstance(numbers, memoryview) and numbers.format == "Q":
        return memoryview(take_items(numbers.tobytes(), mask)).cast("Q")
    return list(compress(numbers, mask))


def sum_by(keys: Sequence[Numbers], values: Sequence[Numbers]) -> dict[tuple[int, ...], list[int]]:
    """For each combination of the keys that occurs: its number of rows, then each value's sum."""
    extension = native.load()
    words = extension.sum_columns((*keys, *values), len(keys)) if extension else None
    cut, step = len(keys), len(keys) + 1 + len(values)
    if words is not None:
        flat = memoryview(words).cast("Q").tolist()
        starts = range(0, len(flat), step)
        return {(*flat[at : at + cut],): flat[at + cut : at + step] for at in starts}
    sums: dict[tuple[int, ...], list[int]] = {}
    for row in zip(*keys, *values, strict=True):
        key, numbers = row[:cut], [1, *row[cut:]]
        sums[key] = list(map(add, sums[key], numbers)) if key in sums else numbers
    return sums


def where_zero(values: Numbers, tests: Numbers) -> Numbers:
    """Each value whose test is 0, and 0 for the others."""
    extension = native.load()
    if extension and (words := extension.where_zero(values, tests)) is not None:
        return memoryview(words).cast("Q")
    return [0 if test else value for value, test in zip(values, tests, strict=True)]


def decimals(numbers: Numbers) -> Column:
    extension = native.load()
    texts: Column | None = extension.decimals(numbers) if extension else None
    return [b"%d" % number for number in numbers] if texts is None else texts


def separated(separator: bytes, columns: Sequence[Column]) -> Column:
    """Each row's texts, with a separator between them."""
    while len(columns) > 1:
        first = join(interleaved(separator, columns[:_JOINED_AT_ONCE]))
        columns = [first, *columns[_JOINED_AT_ONCE:]]
    return columns[0]

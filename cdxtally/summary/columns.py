"""Cells as columns, and what is done with columns: picking rows, sums by group, lines of text.

A column of numbers is a view of 64-bit words where C made it, and a list where Python did, as
for a number that needs more bits.
"""

from collections.abc import Iterable, Sequence
from operator import add
from typing import NamedTuple, TypeVar

from cdxtally import native
from cdxtally.execution.sorting import Batch

Numbers = Sequence[int]
Column = Numbers | Sequence[bytes]
Value = TypeVar("Value")

_NATIVE_WIDTH = 255


class CellColumns(NamedTuple):
    """A row for each cell. The ids are positions in `hosts` and in `periods`."""

    hosts: list[bytes]  # one for each stretch of cells, so each once if the cells are sorted
    host_ids: Numbers
    periods: list[bytes]  # each once, with its tag
    period_ids: Numbers
    counters: list[Numbers]


def as_columns(cells: Batch, width: int | None = None) -> CellColumns:
    """With the first `width` counters, or all."""
    if width is None:
        width = cells[0].count(b" ") - 1 if cells else 0
    extension = native.load()
    if extension and width <= _NATIVE_WIDTH and (made := extension.cell_columns(cells, width)):
        hosts, periods, words = made
        host_ids, period_ids, *counters = split_words(words, 2 + width)
        return CellColumns(hosts, host_ids, periods, period_ids, counters)
    rows = [cell.split(b" ") for cell in cells]
    names: list[bytes] = []
    name_ids = []
    for host, *_ in rows:
        if names[-1:] != [host]:
            names.append(host)
        name_ids.append(len(names) - 1)
    numbers: list[Numbers] = [[int(row[2 + at]) for row in rows] for at in range(width)]
    return CellColumns(names, name_ids, *encode(row[1] for row in rows), numbers)


def split_words(words: bytes, columns: int) -> list[Numbers]:
    """The columns that C has laid end to end."""
    view = memoryview(words).cast("Q")
    size = len(view) // columns
    return [view[at * size : (at + 1) * size] for at in range(columns)]


def encode(values: Iterable[Value]) -> tuple[list[Value], Numbers]:
    """The distinct values, and each value's position among them."""
    positions: dict[Value, int] = {}
    ids = [positions.setdefault(value, len(positions)) for value in values]
    return list(positions), ids


def take(values: Sequence[Value], positions: Iterable[int]) -> list[Value]:
    return list(map(values.__getitem__, positions))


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


def render(pieces: Sequence[bytes], columns: Sequence[Column]) -> Batch:
    """A line for each row: its values, with the pieces before, between and after them."""
    extension = native.load()
    lines: Batch | None = extension.render_columns((*pieces,), (*columns,)) if extension else None
    if lines is not None:
        return lines
    template = pieces[0].replace(b"%", b"%%")
    for column, piece in zip(columns, pieces[1:], strict=True):
        template += b"%b" if column and isinstance(column[0], bytes) else b"%d"
        template += piece.replace(b"%", b"%%")
    return [template % row for row in zip(*columns, strict=True)]


def separated(separator: bytes, columns: int) -> list[bytes]:
    """The pieces with which `render` puts a separator between the columns."""
    return [b"", *[separator] * (columns - 1), b""]

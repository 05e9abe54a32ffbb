"""The summariser's sink: adds captures into cells, by row and period."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.captures.capture import whole_number
from cdxtally.captures.judging import DETAILS, Wants
from cdxtally.captures.rules import Kind
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, decoded, sort, take, take_items
from cdxtally.native.groups import Sums
from cdxtally.native.texts import choose, equals, fields
from cdxtally.urls.host_columns import shared_row
from mime_counter import CATEGORIES, GROUPS, KEYS, SCHEMES, category

# Shares of the memory. The cells are held twice while they pass from table to sorter.
_TABLE_SHARE, _SORTER_SHARE = 0.45, 0.2
_CACHE = 256 << 10
_SORTED_AFTER = 8  # batches in ascending order
_CLASSES = list(product(CATEGORIES, (*SCHEMES, None)))
_GROUPS = [bytes(GROUPS.index(name) for name in (*each, "total") if name) for each in _CLASSES]


class Counts(NamedTuple):
    cells: Sorter
    size_unknown: int
    shared_row: str | None  # one that is a public suffix


class CellSink(Sink[Counts]):
    wants = Wants(unused=DETAILS)

    def __init__(self, space: Workspace, host_rule: str, monthly: bool) -> None:
        super().__init__(space)
        self.cells = Sorter(space.folder, int(space.memory * _SORTER_SHARE))
        self.size_unknown = 0
        self.shared_row: str | None = None
        self._host_rule, self._monthly = host_rule, monthly
        self._sums = Sums(len(GROUPS), _GROUPS)
        self._ascending, self._previous = 0, b""

    def recipe(self) -> Callable[[Workspace], "CellSink"]:
        return partial(CellSink, host_rule=self._host_rule, monthly=self._monthly)

    def add(self, batch: Batch) -> None:
        rows, codes = batch.domains(self._host_rule), batch.kind.codes(_class_of)
        periods = batch.month.texts(_month if self._monthly else _year)
        if 1 in (left := self._sums.add(rows, periods, codes, batch.length)):
            odd = take(rows, left), take(periods, left), take_items(codes, left)
            self._add_odd(*odd, take(batch.length, left))
        # Sorted input does not come back to a host, so a table that fits the cache will do.
        first = batch.line[0]
        self._ascending = self._ascending + 1 if first >= self._previous else 0
        self._previous, limit = first, self.space.memory * _TABLE_SHARE
        if self._sums.memory() > (min(limit, _CACHE) if self._ascending > _SORTED_AFTER else limit):
            self._keep(self._sums.drain())

    def finish(self) -> Counts:
        self._keep(self._sums.drain())
        return Counts(self.cells.for_transport(), self.size_unknown, self.shared_row)

    def merge(self, result: Counts) -> None:
        self.cells.absorb(result.cells)
        self.size_unknown += result.size_unknown
        self.shared_row = self.shared_row or result.shared_row

    def _add_odd(self, rows: Column, periods: Column, codes: bytes, sizes: Column) -> None:
        """Sizes that are missing, no numbers or beyond 64 bits, and very long hosts."""
        missing = equals(sizes, [b"-", b""])
        self.size_unknown += missing.count(1)
        sizes = choose(missing, b"0", sizes)
        left = self._sums.add(rows, periods, codes, sizes)
        numbers = list(map(whole_number, decoded(take(sizes, left))))
        self.size_unknown += numbers.count(None)
        lone = zip(take(rows, left), take(periods, left), take_items(codes, left), strict=True)
        self._keep([_cell(*each, size or 0) for each, size in zip(lone, numbers, strict=True)])

    def _keep(self, cells: Column) -> None:
        if cells and self._host_rule == "lvl2" and not self.shared_row:
            self.shared_row = shared_row(fields(cells, b" ", 0, 1))
        self.cells.add(sort(cells))  # while they are in the cache


@lru_cache(maxsize=4096)
def _class_of(kind: Kind) -> int:
    return _CLASSES.index((category(kind.mime), kind.scheme if kind.scheme in SCHEMES else None))


def _month(month: str) -> bytes:
    return month.encode(errors="replace")


def _year(month: str) -> bytes:
    return _month(month[:4])


def _cell(row: bytes, period: bytes, code: int, size: int) -> bytes:
    counters = [0] * len(KEYS)
    for group in _GROUPS[code]:
        counters[group], counters[group + len(GROUPS)] = 1, size
    return b" ".join([row, period, *(b"%d" % counter for counter in counters)])

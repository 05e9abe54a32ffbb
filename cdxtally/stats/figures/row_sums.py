"""Adds up each row's figures, for any number of rows."""

from collections.abc import Iterator, Sequence

from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, Mask, sort, take, take_items
from cdxtally.native.groups import Sums
from cdxtally.stats.figures.question import Question, repeated
from cdxtally.summary import cells

_TABLE_LIMIT = 4 << 20  # a table beyond the cache is slower than the sort
_RECORD_KINDS = ("counted", "revisits", "redirects", "errors")
_SIZE_COLUMNS = {"bytes": "records", "duplicate_bytes": "duplicates", "saved_bytes": "savings"}

# A record's code has a bit for each of these groups. Above them is a code for each other group.
RECORD_BITS = {name: 1 << bit for bit, name in enumerate((*_RECORD_KINDS, "size_unknown"))}
_RECORD_CODES = 1 << len(RECORD_BITS)
_OTHER_GROUPS = ("urls", "new_urls", "hosts", "domains", "payloads", "duplicates", "savings")


class RowSums:
    """Each group counts things, and adds up their sizes. It gives them as cells, one a row."""

    def __init__(self, question: Question, space: Workspace) -> None:
        needed = {"records", "size_unknown", *(_SIZE_COLUMNS.get(c, c) for c in question.columns)}
        self._groups = [g for g in ("records", *RECORD_BITS, *_OTHER_GROUPS) if g in needed]
        self._groups_by_code = [
            self._positions(["records", *(name for name, bit in RECORD_BITS.items() if code & bit)])
            for code in range(_RECORD_CODES)
        ] + [self._positions([name]) for name in _OTHER_GROUPS]
        self._sums = Sums(len(self._groups), self._groups_by_code)
        self._limit = min(_TABLE_LIMIT, space.memory // 2)
        self._sorter = Sorter(space.folder, space.memory // 2)

    def position(self, column: str) -> int:
        """Among a cell's counters."""
        if column in _SIZE_COLUMNS:
            return len(self._groups) + self._groups.index(_SIZE_COLUMNS[column])
        return self._groups.index(column)

    def add_records(self, rows: Column, codes: bytes, sizes: Column) -> None:
        left: Mask = self._sums.add(rows, repeated(cells.NO_PERIOD, len(rows)), codes, sizes)
        if 1 in left:  # very long names, and sums beyond 64 bits
            odd = take(rows, left), take_items(codes, left), take(sizes, left)
            self._sorter.add(list(map(self._cell, *odd)))
        if self._sums.memory() > self._limit:
            self._drain()

    def add(self, group: str, rows: Column, sizes: Column | None = None) -> None:
        """One more of the group in each of these rows."""
        if group in self._groups:
            codes = bytes([_RECORD_CODES + _OTHER_GROUPS.index(group)]) * len(rows)
            self.add_records(rows, codes, sizes or repeated(b"0", len(rows)))

    def for_transport(self) -> Sorter:
        self._drain()
        return self._sorter.for_transport()

    def absorb(self, other: Sorter) -> None:
        self._sorter.absorb(other)

    def cells(self) -> Iterator[Column]:
        self._drain()
        return cells.folded(self._sorter.columns())

    def _positions(self, groups: Sequence[str]) -> bytes:
        return bytes(self._groups.index(name) for name in groups if name in self._groups)

    def _drain(self) -> None:
        self._sorter.add(sort(self._sums.drain()))

    def _cell(self, row: bytes, code: int, size: bytes) -> bytes:
        chosen = [at in self._groups_by_code[code] for at in range(len(self._groups))]
        numbers = [b"%d" % (value * bit) for value in (1, int(size)) for bit in chosen]
        return b" ".join([row, cells.NO_PERIOD, *numbers])

"""From captures to rows of figures."""

import sys
from collections.abc import Iterable, Iterator
from heapq import heappush, heappushpop
from itertools import count
from typing import NamedTuple

from cdxtally.captures.account import Account
from cdxtally.captures.containers import Input
from cdxtally.captures.scan import ScanOptions, scan
from cdxtally.execution.sorting import Columns, batches
from cdxtally.execution.workspace import Workspace
from cdxtally.native.columns import Column, both, chained, negated, pick, take
from cdxtally.native.stretches import excess, least, stretch_ids
from cdxtally.native.texts import changes, equals, fields, join, last_fields
from cdxtally.stats.figures.question import SEPARATOR, Question, repeated
from cdxtally.stats.figures.row_sums import RowSums
from cdxtally.stats.figures.sink import STORED, FigureSink
from cdxtally.summary import cells
from cdxtally.urls import suffixes
from cdxtally.urls.host_columns import shared_row


class FigureRow(NamedTuple):
    names: tuple[str, ...]  # one for each of the question's `by`
    numbers: dict[str, int]  # its columns, and always `records` and `size_unknown`


class Figures:
    """The answer to a question. Its rows can be read as long as the workspace lasts."""

    def __init__(self, sink: FigureSink, distinct: dict[str, int]) -> None:
        self.question = sink.question
        self.span = [day.decode(errors="replace") for day in sink.span]
        self._sums, self._distinct = sink.sums, distinct
        known = dict.fromkeys([*self.question.columns, "records", "size_unknown"])
        self._positions = {name: sink.sums.position(name) for name in known}

    def cells(self, top: int | None = None) -> Iterable[Column]:
        """In the order of their names. `top` keeps those with most records."""
        if top is None:
            return self._sums.cells()
        best: list[tuple[int, int, bytes]] = []  # a heap; in a tie, the earlier name stays
        order = count(0, -1)
        for some in self._sums.cells():
            if len(best) == top:
                bar = repeated(b"%d" % best[0][0], len(some))
                some = take(
                    some, negated(equals(excess(self.numbers(some, "records"), bar), [b"0"]))
                )
            for entry in zip(map(int, self.numbers(some, "records")), order, some, strict=False):
                (heappush if len(best) < top else heappushpop)(best, entry)
        return batches(sorted(cell for *_, cell in best))

    def names(self, some: Column) -> list[Column]:
        """A column for each of the question's `by`."""
        names = fields(some, b" ", 0, 1)
        return [fields(names, SEPARATOR, at, 1) for at in range(len(self.question.by))]

    def numbers(self, some: Column, column: str) -> Column:
        return fields(some, b" ", 2 + self._positions[column], 1)

    def rows(self, top: int | None = None) -> Iterator[FigureRow]:
        for some in self.cells(top):
            yield from map(self._row, some)

    def total(self) -> tuple[FigureRow, int]:
        """The figures of all records together, and the number of rows."""
        total: Column = []
        rows = 0
        for some in self._sums.cells():
            nameless = join([b"- %b " % cells.NO_PERIOD, fields(some, b" ", 2, sys.maxsize)])
            total, rows = [*cells.fold(chained([total, nameless]))], rows + len(some)
        numbers = self._row(total[0]).numbers if total else dict.fromkeys(self._positions, 0)
        distinct = {name: n for name, n in self._distinct.items() if name in numbers}
        return FigureRow((), numbers | distinct), rows

    def _row(self, cell: bytes) -> FigureRow:
        name, _, *numbers = cell.split(b" ")
        names = name.decode().split(SEPARATOR.decode())[: len(self.question.by)]
        return FigureRow(
            tuple(names), {key: int(numbers[at]) for key, at in self._positions.items()}
        )


def count_figures(
    sources: Iterable[Input],
    question: Question,
    options: ScanOptions,
    space: Workspace,
    account: Account,
) -> Figures:
    sink = FigureSink(space, question)
    scan(sources, options._replace(warn_of_doubles=True), sink, account)
    account.size_unknown = sink.size_unknown
    distinct = {}
    for name, sorter in sink.sorters.items():
        stream = sorter.columns()
        if name == "copies":
            _count_copies(stream, sink.sums)
            continue
        if name == "domains" and question.host_rule == "lvl2":
            stream = _watching_for_suffixes(stream, account)
        distinct[name] = _count_items(name, stream, sink.sums, sink.needs_time)
    figures = Figures(sink, distinct)
    if "domain" in question.by and question.host_rule == "lvl2" and "domains" not in distinct:
        for some in figures.cells():
            _watch(figures.names(some)[question.by.index("domain")], account)
    return figures


def _count_items(name: str, stream: Columns, sums: RowSums, has_time: bool) -> int:
    """Count each item once in each of its rows. Returns the number of items."""
    items = 0
    last: Column = []  # the line before, which each column is read behind
    earliest: Column = []  # of the last URL, whose lines may go on
    for some in filter(None, stream):
        lines, seen = chained([last, some]), len(last)
        starts = changes(fields(lines, b" ", 0, 1))[seen:]
        rows = fields(some, b" ", 1, 1)
        sums.add(name, take(rows, changes(fields(lines, b" ", 0, 2))[seen:]))
        if name == "urls" and has_time:
            lines = chained([earliest, some])
            firsts = take(lines, least(b"\1" * seen + starts, last_fields(lines, b" ", 1)))
            sums.add("new_urls", fields(firsts[:-1], b" ", 1, 1))
            earliest = [firsts[-1]]
        elif name == "urls":
            sums.add("new_urls", take(rows, starts))
        items, last = items + starts.count(1), [some[-1]]
    sums.add("new_urls", fields(earliest, b" ", 1, 1))
    return items


def _count_copies(stream: Columns, sums: RowSums) -> None:
    """A payload's first line is its original, if any copy of it was stored."""
    first: Column = []  # of the last payload, whose lines may go on
    for some in filter(None, stream):
        lines = chained([first, some])
        starts = changes(fields(lines, b" ", 0, 1))
        firsts = take(lines, starts)
        later = negated(starts)
        originals, copies = take(pick(stretch_ids(starts), firsts), later), take(lines, later)
        stored = equals(fields(copies, b" ", 1, 1), [STORED])
        sizes, rows = fields(copies, b" ", 3, 1), last_fields(copies, b" ", 1)
        sums.add("duplicates", take(rows, stored), take(sizes, stored))
        saving = both(negated(stored), equals(fields(originals, b" ", 1, 1), [STORED]))
        saved = excess(fields(take(originals, saving), b" ", 3, 1), take(sizes, saving))
        sums.add("savings", take(rows, saving), saved)
        first = [firsts[-1]]


def _watching_for_suffixes(stream: Columns, account: Account) -> Iterator[Column]:
    for lines in stream:
        _watch(fields(lines, b" ", 0, 1), account)
        yield lines


def _watch(domains: Column, account: Account) -> None:
    if "suffix" not in account.warnings and (row := shared_row(domains)):
        account.warnings["suffix"] = suffixes.shared_row_warning(row)

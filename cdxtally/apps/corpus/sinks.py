"""The sinks of cdx-corpus urls and domains."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cdxtally.apps.corpus.selection import Selector, ValueSelection
from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.rules import COUNTED
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter, unique
from cdxtally.execution.workspace import Spool, Workspace
from cdxtally.native.columns import Column, take
from cdxtally.native.groups import Dictionary
from cdxtally.native.texts import changes, escape, has_any, render

if TYPE_CHECKING:
    from cdxtally.captures.formats.parquet import ParquetTable

_LINE_ENDS = {ord("\n"): b"%0A", ord("\r"): b"%0D"}
_UNREAD = ""  # as a reason: beyond --limit-rows, and so in no account
_SORTER_SHARE, _KNOWN_SHARE = 0.3, 0.1  # of the memory


class Destination(Protocol):
    """Gets the lines of one input after another."""

    def write(self, data: bytes, /) -> None: ...

    def end_input(self) -> None: ...


class Listed(NamedTuple):
    in_order: Spool
    to_sort: Sorter
    passed_over: Counter[str]


class ValueSink(Sink[Listed]):
    """Lists each input's URLs in their order, or its hosts or URLs sorted and once."""

    per_input = True

    def __init__(
        self,
        space: Workspace,
        selection: ValueSelection,
        sorts: bool,
        out: Destination | None = None,
    ) -> None:
        super().__init__(space)
        self.wants, self.stops_early = selection.wants, selection.limit_rows is not None
        self._selection, self._sorts, self._out = selection, sorts, out
        self._selector = Selector(selection)
        self._spool = Spool(space.folder)
        self._write = (out or self._spool).write
        self._start_input()

    def recipe(self) -> Callable[[Workspace], "ValueSink"]:
        return partial(ValueSink, selection=self._selection, sorts=self._sorts)

    def add(self, batch: Batch) -> None:
        values = self._selector.values(batch)
        if self._room is not None:
            self._selector.passed_over[_UNREAD] += max(0, len(values) - self._room)
            values = values[: self._room]
            self._room -= len(values)
        if not self._selection.wants_urls:
            values = self._new(take(values, changes(values)))
        elif 1 in has_any(values, bytes(_LINE_ENDS)):
            values = escape(values, _LINE_ENDS)
        if self._sorts:
            self._sorter.add(values)
        else:
            self._write(render([values, b"\n"]))

    def is_full(self) -> bool:
        return self._room == 0

    def take_table(self, table: "ParquetTable", account: Account) -> bool:
        from cdxtally.apps.corpus.columnar import ColumnReader

        if not (reader := ColumnReader(table, self._selection, account)).has_shortcut():
            return False
        for block, count in reader.blocks():
            if self._sorts:
                self._sorter.add_block(block, count)
            else:
                self._write(block)
        return True

    def finish(self) -> Listed:
        return Listed(self._spool, self._sorter.for_transport(), self._selector.passed_over)

    def merge(self, result: Listed) -> None:
        for chunk in result.in_order.drain():
            self._write(chunk)
        self._sorter.absorb(result.to_sort)
        self._selector.passed_over += result.passed_over

    def end_input(self, account: Account) -> None:
        account.book(COUNTED, -self._selector.passed_over.pop(_UNREAD, 0))
        for reason, count in self._selector.passed_over.items():
            account.leave_out(reason, count)
        for lines in unique(self._sorter.columns()):
            self._write(render([lines, b"\n"]))
        for run in self._sorter.runs:
            os.unlink(run)
        self._start_input()
        if self._out:
            self._out.end_input()

    def _start_input(self) -> None:
        self._sorter = Sorter(self.space.folder, int(self.space.memory * _SORTER_SHARE))
        self._known, self._room = Dictionary(), self._selection.limit_rows
        self._selector.passed_over = Counter()

    def _new(self, hosts: Column) -> Column:
        """Most repeats are dropped here, which costs less than sorting them."""
        if self._known.memory() > self.space.memory * _KNOWN_SHARE:
            self._known = Dictionary()
        return self._known.encode(hosts)[1]

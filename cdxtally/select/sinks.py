"""The sinks that turn records into lines: in the input's order, or into a sorter."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cdxtally.captures.batch import Batch
from cdxtally.captures.judging import Wants
from cdxtally.captures.rules import COUNTED, RECORDS
from cdxtally.captures.sink import Sink
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Spool, Workspace
from cdxtally.native.texts import render
from cdxtally.select import fields
from cdxtally.select.forms import FORMS
from cdxtally.select.repeats import identities

Write = Callable[[bytes], object]

_SORTER_SHARE = 0.7  # of the memory


class Selection(NamedTuple):
    form: str = "cdxj"  # one of FORMS
    counted: bool = False  # only the records that a summary counts
    sort: bool = False
    unique: bool = False

    @property
    def wants(self) -> Wants:
        outcomes = frozenset([COUNTED]) if self.counted else RECORDS
        return Wants(outcomes, all_count=not self.counted, others=FORMS[self.form].keeps_others)


class Gaps:
    """How many of the chosen records lack a size, or a status column."""

    def __init__(self) -> None:
        self.sizes = self.statuses = 0

    def count(self, batch: Batch) -> None:
        self.sizes += fields.unknown_sizes(batch)
        if 1 in batch.kind.book.codes(fields.lacks_status):
            self.statuses += batch.kind.codes(fields.lacks_status).count(1)

    def add(self, other: "Gaps") -> None:
        self.sizes += other.sizes
        self.statuses += other.statuses


class Spooled(NamedTuple):
    lines: Spool
    identities: Spool  # a line for each of those, under `unique`
    gaps: Gaps


class LineSink(Sink[Spooled]):
    """Lines go to `write` as they come, or else wait in `spooled`."""

    streams = True

    def __init__(self, space: Workspace, selection: Selection, write: Write | None = None) -> None:
        super().__init__(space)
        self.wants, self._selection = selection.wants, selection
        self.spooled = Spooled(Spool(space.folder), Spool(space.folder), Gaps())
        self._write = write or self.spooled.lines.write

    def recipe(self) -> Callable[[Workspace], "LineSink"]:
        return partial(LineSink, selection=self._selection)

    def add(self, batch: Batch) -> None:
        self.spooled.gaps.count(batch)
        self._write(as_lines(batch, self._selection.form))
        if self._selection.unique:
            self.spooled.identities.write(identities(batch))

    def finish(self) -> Spooled:
        return self.spooled

    def merge(self, result: Spooled) -> None:
        self.spooled.gaps.add(result.gaps)
        for chunk in result.lines.drain():
            self._write(chunk)
        for chunk in result.identities.drain():
            self.spooled.identities.write(chunk)


class SortedLineSink(Sink[tuple[Sorter, Gaps]]):
    def __init__(self, space: Workspace, selection: Selection) -> None:
        super().__init__(space)
        self.wants, self._selection = selection.wants, selection
        self.sorter, self.gaps = Sorter(space.folder, int(space.memory * _SORTER_SHARE)), Gaps()

    def recipe(self) -> Callable[[Workspace], "SortedLineSink"]:
        return partial(SortedLineSink, selection=self._selection)

    def add(self, batch: Batch) -> None:
        self.gaps.count(batch)
        self.sorter.add_block(as_lines(batch, self._selection.form), len(batch))

    def finish(self) -> tuple[Sorter, Gaps]:
        return self.sorter.for_transport(), self.gaps

    def merge(self, result: tuple[Sorter, Gaps]) -> None:
        self.sorter.absorb(result[0])
        self.gaps.add(result[1])


def as_lines(batch: Batch, form: str) -> bytes:
    return render([*FORMS[form].parts(batch), b"\n"])

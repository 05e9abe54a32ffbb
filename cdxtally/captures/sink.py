"""A sink: one question about captures. It gets batches, and knows nothing of files or workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from cdxtally.captures.account import Account
from cdxtally.captures.batch import Batch
from cdxtally.captures.judging import Wants
from cdxtally.execution.sorting import Sorter
from cdxtally.execution.workspace import Workspace
from cdxtally.native.texts import LinePart, render

if TYPE_CHECKING:
    from cdxtally.captures.formats.parquet import ParquetTable

Result = TypeVar("Result")


class Sink(ABC, Generic[Result]):
    """`scan` makes an empty sink from `recipe` for each share of the work, adds its batches, and
    hands what `finish` returns to the first sink's `merge`, in the order of the input."""

    wants = Wants()
    # Its results are as large as its input, and it writes them out as they come. Tasks are then
    # small, and where there are no workers the first sink gets the batches itself.
    streams = False
    per_input = False  # no result covers two inputs, and `end_input` comes after each input's last
    stops_early = False  # no input is cut into parts, and each is read only until `is_full`

    def __init__(self, space: Workspace) -> None:
        self.space = space

    @abstractmethod
    def recipe(self) -> Callable[[Workspace], "Sink[Result]"]:
        """Makes an empty sink for the same question, and must pickle. Each task asks anew."""

    @abstractmethod
    def add(self, batch: Batch) -> None:
        """Take some records, staying within `space.memory`."""

    @abstractmethod
    def finish(self) -> Result:
        """It must pickle. Large data goes into a Spool, or a Sorter's `for_transport`."""

    @abstractmethod
    def merge(self, result: Result) -> None: ...

    def end_input(self, account: Account) -> None:
        """On the first sink, under `per_input`. The account is the run's, up to this input."""

    def is_full(self) -> bool:
        return False

    def take_table(self, table: "ParquetTable", account: Account) -> bool:
        """True if the sink has answered from a Parquet file's own columns, and booked its rows."""
        return False


class SortingSink(Sink[Sorter]):
    """Sorts lines that are made from the records. `lines` gives their parts, and must pickle."""

    def __init__(
        self, space: Workspace, lines: Callable[[Batch], Sequence[LinePart]], wants: Wants
    ) -> None:
        super().__init__(space)
        self.sorter = Sorter(space.folder, space.memory // 2)
        self.lines, self.wants = lines, wants

    def recipe(self) -> Callable[[Workspace], "SortingSink"]:
        return partial(SortingSink, lines=self.lines, wants=self.wants)

    def add(self, batch: Batch) -> None:
        self.sorter.add_block(render([*self.lines(batch), b"\n"]), len(batch))

    def finish(self) -> Sorter:
        return self.sorter.for_transport()

    def merge(self, result: Sorter) -> None:
        self.sorter.absorb(result)

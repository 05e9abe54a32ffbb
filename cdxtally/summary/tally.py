"""Summarising: a scan into cells, with the options and files of a summariser."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Self

from cdxtally.captures import reading
from cdxtally.captures.account import Account
from cdxtally.captures.containers import INPUT_FORMATS, Input, Opened, Opening
from cdxtally.captures.filters import NO_FILTERS, Filters
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.captures.scan import ScanOptions, leave_out, scan
from cdxtally.errors import InputError
from cdxtally.execution.budget import DEFAULT_MEMORY, usable_cores
from cdxtally.execution.ranges import in_ranges, useful_jobs
from cdxtally.execution.sorting import Columns
from cdxtally.execution.workspace import open_workspace
from cdxtally.io import inputs
from cdxtally.io.outputs import open_output
from cdxtally.names import Name, Names, as_names, shown
from cdxtally.native.columns import Column, lines_of
from cdxtally.native.texts import render
from cdxtally.summary import cells
from cdxtally.summary.counting import CellSink
from cdxtally.summary.summary_file import write_cells
from cdxtally.urls import suffixes
from cdxtally.urls.hosts import HOST_RULES

if TYPE_CHECKING:
    from cdxtally.summary.rows import Row


class Options(NamedTuple):
    """The options of cdx-summarize, under the names of its flags."""

    host_rule: str = "lvl2"  # `none` is --fullhost
    monthly: bool = False
    include: frozenset[str] = frozenset()
    format: str | None = None
    encoding: str | None = None
    gzip: bool | None = None
    strict: bool = False
    keep_going: bool = False
    rejects: str | None = None
    jobs: int | None = None
    scheduler: str | None = None
    memory: int = DEFAULT_MEMORY
    tmp_dir: str | None = None
    filters: Filters = NO_FILTERS


class Tally:
    """A summary in the making. Use it in a `with` block, which owns its temporary files."""

    def __init__(self, options: Options | None = None, warn_of_doubles: bool = True) -> None:
        self.options = options or Options()
        _check(self.options)
        self.account = Account()
        self.failed = self.account.failed  # the inputs that `keep_going` left out
        self._warn_of_doubles = warn_of_doubles
        self._exits, self._rejects_exit = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        options, rejects = self.options, None
        with ExitStack() as stack:
            space = stack.enter_context(open_workspace(options.memory, options.tmp_dir))
            if options.rejects:
                stack.enter_context(self._rejects_exit)
                rejects = self._rejects_exit.enter_context(open_output(options.rejects))
            self._exits = stack.pop_all()
        self._sink = CellSink(space, options.host_rule, options.monthly)
        self.space, self.sorter = space, self._sink.cells
        self.scanning = ScanOptions(
            Opening(options.format, options.encoding, options.gzip, options.tmp_dir),
            frozenset(options.include),
            options.filters or None,
            strict=options.strict,
            keep_going=options.keep_going,
            rejects=rejects,
            jobs=options.jobs,
            scheduler=options.scheduler,
            warn_of_doubles=self._warn_of_doubles,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.__exit__(*exception)  # type: ignore[arg-type]

    def add_indexes(self, indexes: Names) -> None:
        """Count files, folders, URLs or `-`."""
        self.add_inputs(as_names(indexes))

    def add_stream(self, place: str, chunks: Iterable[bytes]) -> None:
        """Count index text that arrives in chunks of any size. `place` names it in messages."""
        self.add_inputs([Opened(place, chunks)])

    def add_copy(self, name: str, path: str) -> None:
        """Count the file `path`, which is a copy of the input `name`."""
        self.add_stream(shown(name), inputs.stored_chunks(path))

    def add_inputs(self, sources: Iterable[Input]) -> None:
        """Count any mix of those."""
        scan(sources, self.scanning, self._sink, self.account)
        self.account.size_unknown = self._sink.size_unknown
        if row := self._sink.shared_row:
            self.account.warnings.setdefault("suffix", suffixes.shared_row_warning(row))

    def leave_out(self, name: str, error: InputError) -> None:
        leave_out(name, error, self.scanning, self.account)

    def close_inputs(self) -> None:
        """Keep the rejects file, and then apply `strict`."""
        self._rejects_exit.close()
        if self.options.strict and self.account.first_rejects:
            raise reading.refused_by_strict(self.account.first_rejects[0])

    def cells(self) -> Iterator[Column]:
        self.close_inputs()
        return cells.folded(self.sorter.columns())

    def rows(self) -> Iterator["Row"]:
        """The summary so far, by host."""
        from cdxtally.summary.rows import as_rows

        return as_rows(self.cells())

    def write(self, out: BinaryIO, compact: bool = False) -> None:
        self.close_inputs()
        jobs = self.options.jobs or usable_cores()
        if useful_jobs(self.sorter.runs, jobs) < 2:  # the cells need not travel as text
            write_cells(out, self.cells(), compact)
            return
        with in_ranges(self.sorter, _folded_blocks, jobs, b" ") as blocks:
            write_cells(out, (lines_of([block]) for block in blocks), compact)


def _folded_blocks(stream: Columns) -> Iterator[bytes]:
    return (render([some, b"\n"]) for some in cells.folded(stream))


def _check(options: Options) -> None:
    for name, given, known in (
        ("host_rule", [options.host_rule], HOST_RULES),
        ("include", options.include, INCLUDABLE),
        ("format", filter(None, [options.format]), INPUT_FORMATS),
    ):
        if not set(given) <= set(known):
            raise ValueError(f"{name} takes only {', '.join(known)}")


def summarize(
    indexes: Names,
    output: Name | None,
    options: Options | None = None,
    compact: bool = False,
) -> Account:
    """Write the summary of files, folders or URLs to a file or (None) to standard output."""
    with open_output(output) as out, Tally(options) as tally:
        tally.add_indexes(indexes)
        tally.write(out, compact)
    return tally.account

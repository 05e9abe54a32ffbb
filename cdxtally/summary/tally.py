"""Summarising: hands indexes to workers, checks what comes back, and merges it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import accumulate, chain, islice
from typing import BinaryIO, NamedTuple, Self

from cdxtally import messages
from cdxtally.captures import reader, scans
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, Section, open_sections, text_section
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.layouts import FORMATS
from cdxtally.captures.parts import Part
from cdxtally.captures.rules import INCLUDABLE
from cdxtally.captures.scanner import Counting
from cdxtally.captures.scans import Scan, Step, Task
from cdxtally.errors import InputError
from cdxtally.execution.budget import DEFAULT_MEMORY, usable_cores
from cdxtally.execution.sorting import Batch, Sorter
from cdxtally.io import inputs
from cdxtally.io.outputs import open_output
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import Name, shown
from cdxtally.summary import cells, tasks
from cdxtally.summary.rows import Row, as_rows
from cdxtally.summary.summary_file import write_cells
from cdxtally.summary.tasks import Counts, Setup
from cdxtally.urls.hosts import HOST_RULES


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


class Tally:
    """A summary in the making. Use it in a `with` block, which owns its temporary files."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        _check(self.options)
        self.account = Account()
        self.failed: list[str] = []  # the inputs that `keep_going` left out
        self._jobs = self.options.jobs or usable_cores()
        self._exits, self._rejects_exit = ExitStack(), ExitStack()
        self._rejects: BinaryIO | None = None

    def __enter__(self) -> Self:
        options = self.options
        with ExitStack() as stack:
            folder = stack.enter_context(scratch_folder(options.tmp_dir))
            if options.rejects:
                stack.enter_context(self._rejects_exit)
                self._rejects = self._rejects_exit.enter_context(open_output(options.rejects))
            self._exits = stack.pop_all()
        self.sorter = Sorter(folder, options.memory // 4)
        self._setup = Setup(
            Counting(options.host_rule, options.monthly, frozenset(options.include)),
            Opening(options.format, options.encoding, options.gzip, options.tmp_dir),
            options.memory,
            folder,
            stop_at_reject=options.strict and not options.rejects,
            keep_rejects=bool(options.rejects),
            keep_going=options.keep_going,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.__exit__(*exception)  # type: ignore[arg-type]

    def add_indexes(self, indexes: Iterable[Name]) -> None:
        """Count files, URLs or `-`."""
        names = [os.fspath(name) for name in indexes]
        if not self.options.keep_going:
            inputs.total_size(names)  # a missing file fails now, and not after hours of work
        work = partial(tasks.count_task, self._setup)
        where = (self._jobs, self.options.scheduler)
        with closing(scans.scan_inputs(names, work, self._setup.opening, *where)) as steps:
            self._book(steps)

    def add_stream(self, place: str, chunks: Iterable[bytes]) -> None:
        """Count index text that arrives in chunks of any size. `place` names it in messages."""
        # A generator, so that a failure at the very start is handled like any other.
        self._add_sections(place, (text_section(place, c, self._setup.opening) for c in [chunks]))

    def add_copy(self, name: str, path: str) -> None:
        """Count the file `path`, which is a copy of the input `name`."""
        sections = (
            section._replace(place=section.place.replace(path, shown(name)))
            for section in open_sections(path, self._setup.opening)
        )
        self._add_sections(name, sections)

    def leave_out(self, name: str, error: InputError) -> None:
        """An input has failed. That ends the run, except under `keep_going`."""
        if not self.options.keep_going or isinstance(error, reader.StrictError):
            raise error
        messages.say(f"error: {error} (left out)")
        self.failed.append(shown(name))

    def close_inputs(self) -> None:
        """Keep the rejects file, and then apply `strict`."""
        self._rejects_exit.close()
        if self.options.strict and self.account.first_rejects:
            raise reader.refused_by_strict(self.account.first_rejects[0])

    def cells(self) -> Iterator[Batch]:
        self.close_inputs()
        return cells.folded(self.sorter.sorted())

    def rows(self) -> Iterator[Row]:
        """The summary so far, by host."""
        return as_rows(self.cells())

    def write(self, out: BinaryIO, compact: bool = False) -> None:
        write_cells(out, self.cells(), compact)

    def _add_sections(self, name: str, sections: Iterable[Section]) -> None:
        task = Task((Part(name),))  # a thread would only fight the producer for the GIL
        done = tasks.count_sections(self._setup, task, [sections])
        self._book([Step(done.result, [done.scans])])

    def _book(self, steps: Iterable[Step[Counts]]) -> None:
        """Take the counts of each input once all its parts are known to be sound."""
        waiting: list[Counts] = []
        for counts, finished in steps:
            waiting.append(tasks.unpacked(counts, self.sorter.folder))
            if not finished:
                continue
            files = chain.from_iterable(part.rejects for part in waiting)
            sound = [self._accept(parts, list(islice(files, len(parts)))) for parts in finished]
            # A task with several whole inputs has itself dropped the cells of those that failed.
            if any(sound):
                for part in waiting:
                    self.sorter.absorb(part.cells)
            waiting = []

    def _accept(self, parts: list[Scan], rejects: list[str]) -> bool:
        try:
            self.account.add(scans.joined(parts))
        except InputError as error:
            self.leave_out(parts[0].part.name, error)
            return False
        if self._rejects:
            starts = accumulate((scan.lines for scan in parts), initial=0)
            for path, lines_before in zip(rejects, starts, strict=False):
                _copy_rejects(path, lines_before, self._rejects)
        return True


def _check(options: Options) -> None:
    for name, given, known in (
        ("host_rule", [options.host_rule], HOST_RULES),
        ("include", options.include, INCLUDABLE),
        ("format", filter(None, [options.format]), tuple(FORMATS)),
    ):
        if not set(given) <= set(known):
            raise ValueError(f"{name} takes only {', '.join(known)}")


def summarize(
    indexes: Iterable[Name],
    output: Name | None,
    options: Options | None = None,
    compact: bool = False,
) -> Account:
    """Write the summary of files, folders or URLs to a file or (None) to standard output."""
    names = [os.fspath(name) for name in indexes]
    names = find_indexes(names) if names else []
    with open_output(output) as out, Tally(options) as tally:
        tally.add_indexes(names)
        tally.write(out, compact)
    return tally.account


def _copy_rejects(path: str, lines_before: int, out: BinaryIO) -> None:
    with open(path, "rb") as file:
        for line in file:
            place, _, rest = line.partition(b"\t")
            name, _, number = place.rpartition(b":")
            out.write(b"%b:%d\t%b" % (name, int(number) + lines_before, rest))
    os.unlink(path)

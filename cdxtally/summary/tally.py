"""Summarising: hands indexes to workers, checks what comes back, and merges it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import BinaryIO, NamedTuple, Self

from cdxtally.index import reader
from cdxtally.index.account import Account
from cdxtally.index.containers import Opening, Section, open_sections, text_section
from cdxtally.index.finding import find_indexes
from cdxtally.index.parts import Part
from cdxtally.index.scanner import Counting
from cdxtally.runtime import inputs, messages
from cdxtally.runtime.errors import InputError
from cdxtally.runtime.options import DEFAULT_MEMORY, usable_cores
from cdxtally.runtime.outputs import open_output
from cdxtally.runtime.scratch import scratch_folder
from cdxtally.runtime.sorting import Batch, Sorter
from cdxtally.runtime.workers import Pool, open_pool
from cdxtally.summary import cells, tasks
from cdxtally.summary.rows import Row, as_rows
from cdxtally.summary.summary_file import write_cells
from cdxtally.summary.tasks import Result, Scan, Setup, Task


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
            read_ahead=self._jobs > 1,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.__exit__(*exception)  # type: ignore[arg-type]

    def add_indexes(self, indexes: Iterable[inputs.Name]) -> None:
        """Count files, URLs or `-`."""
        names = list(map(os.fspath, indexes))
        try:
            total = inputs.total_size(names)
        except InputError:
            if not self.options.keep_going:  # fail now, and not after hours of work
                raise
            total = None
        with messages.progress(total) as bar:
            advance = bar if messages.shows_progress() else None
            for shareable, some in groupby(names, tasks.is_shareable):
                self._add_group(list(some), shareable, advance)

    def add_stream(self, place: str, chunks: Iterable[bytes]) -> None:
        """Count index text that arrives in chunks of any size. `place` names it in messages."""
        # A generator, so that a failure at the very start is handled like any other.
        self._add_sections(place, (text_section(place, c, self._setup.opening) for c in [chunks]))

    def add_copy(self, name: str, path: str) -> None:
        """Count the file `path`, which is a copy of the input `name`."""
        sections = (
            section._replace(place=section.place.replace(path, inputs.shown(name)))
            for section in open_sections(path, self._setup.opening)
        )
        self._add_sections(name, sections)

    def leave_out(self, name: str, error: InputError) -> None:
        """An input has failed. That ends the run, except under `keep_going`."""
        if not self.options.keep_going or isinstance(error, reader.StrictError):
            raise error
        messages.say(f"error: {error} (left out)")
        self.failed.append(inputs.shown(name))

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
        own = Sorter(self.sorter.folder, self.sorter.memory)
        if self._accept([tasks.scan_part(Part(name), sections, self._setup, own)]):
            self.sorter.absorb(own)

    def _add_group(
        self, names: list[str], shareable: bool, advance: messages.Advance | None
    ) -> None:
        scheduler = self.options.scheduler if shareable else None
        if scheduler:
            names = [name if inputs.is_url(name) else os.path.abspath(name) for name in names]
            with open_pool(1, scheduler, advance) as pool:
                self._run(pool, tasks.plan(names, pool.width, self._setup), advance)
            return
        planned = tasks.plan(names, self._jobs if shareable else 1, self._setup)
        if sum(map(tasks.weight, names)) < 2 * tasks.SMALLEST_PART:  # not worth a process
            jobs, read_ahead = 1, False
        else:
            jobs = min(self._jobs, len(planned)) if shareable else 1
            read_ahead = self._jobs > jobs
        setup = self._setup._replace(memory=self.options.memory // jobs, read_ahead=read_ahead)
        with open_pool(jobs, None, advance) as pool:
            self._run(pool, [task._replace(setup=setup) for task in planned], None)

    def _run(self, pool: Pool, planned: list[Task], advance: messages.Advance | None) -> None:
        local = tasks.run_in_worker if pool.executor else tasks.run_here
        work = tasks.run_remotely if pool.remote else local
        split: list[Result] = []  # the parts so far of one big file
        for position, result in enumerate(pool.map(work, planned)):
            task, part = planned[position], planned[position].parts[0]
            if advance:
                advance(sum(map(_stored_size, task.parts)))
            if split and (legend := split[-1].scans[0].last_legend) != part.legend:
                # A legend inside the file has proved the guess wrong.
                [result] = pool.map(work, [task._replace(parts=(part._replace(legend=legend),))])
            result = tasks.unpacked(result, self.sorter.folder)
            if part.end is None:
                for scan in result.scans:
                    self._accept([scan])
                self.sorter.absorb(result.cells)
                continue
            split.append(result)
            is_last = position + 1 == len(planned) or not planned[position + 1].parts[0].start
            if is_last or (result.scans[0].error and not self.options.keep_going):
                if self._accept([piece.scans[0] for piece in split]):
                    for piece in split:
                        self.sorter.absorb(piece.cells)
                split = []

    def _accept(self, scans: list[Scan]) -> bool:
        """Book one input from the scans of its parts, or fail, or leave it out."""
        try:
            account = _joined(scans)
        except InputError as error:
            self.leave_out(scans[0].part.name, error)
            return False
        self.account.add(account)
        lines_before = 0
        for scan in scans:
            if self._rejects and scan.rejects:
                _copy_rejects(scan.rejects, lines_before, self._rejects)
            lines_before += scan.lines
        return True


def summarize(
    indexes: Iterable[inputs.Name],
    output: inputs.Name | None,
    options: Options | None = None,
    compact: bool = False,
) -> Account:
    """Write the summary of files, folders or URLs to a file or (None) to standard output."""
    names = list(map(os.fspath, indexes))
    with open_output(output) as out, Tally(options) as tally:
        tally.add_indexes(find_indexes(names) if names else [])
        tally.write(out, compact)
    return tally.account


def _joined(scans: list[Scan]) -> Account:
    account, lines = Account(), 0
    for scan in scans:
        if scan.error:
            raise (
                scan.error.shifted(lines)
                if isinstance(scan.error, reader.LineError)
                else scan.error
            )
        account.add(scan.account, lines)
        lines += scan.lines
    if scans[0].part.end is not None:  # a whole input was judged where it was read
        open_line = lines if scans[-1].ends_open else None
        reader.close_input(account, scans[0].place, scans[0].head, open_line)
    return account


def _copy_rejects(path: str, lines_before: int, out: BinaryIO) -> None:
    with open(path, "rb") as file:
        for line in file:
            place, _, rest = line.partition(b"\t")
            name, _, number = place.rpartition(b":")
            out.write(b"%b:%d\t%b" % (name, int(number) + lines_before, rest))
    os.unlink(path)


def _stored_size(part: Part) -> int:
    if part.end is not None:
        return part.end - part.start
    return os.path.getsize(part.name) if os.path.isfile(part.name) else 0

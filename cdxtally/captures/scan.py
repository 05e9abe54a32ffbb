"""The one way to read captures: inputs in, batches to a sink, and an account of every line."""

import os
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from typing import Any, NamedTuple

from cdxtally import messages
from cdxtally.captures import parts, planning, reading
from cdxtally.captures.account import Account, Writable
from cdxtally.captures.containers import Input, Opened, Opening
from cdxtally.captures.doubles import Doubles
from cdxtally.captures.finding import find_indexes
from cdxtally.captures.judging import Judge, RecordFilter
from cdxtally.captures.parts import Part
from cdxtally.captures.sink import Sink
from cdxtally.captures.tasks import Receipt, Task, run_remotely, run_task
from cdxtally.errors import InputError
from cdxtally.execution.budget import usable_cores
from cdxtally.execution.workers import open_pool
from cdxtally.execution.workspace import unpacked
from cdxtally.io import inputs, lines
from cdxtally.names import is_url, shown
from cdxtally.native.heap import keep_freed_memory

_LARGEST_STREAMED_TASK = 32 << 20

_Run = Callable[[Iterable[tuple[Part, ...]]], Iterator[list[Receipt]]]


class ScanOptions(NamedTuple):
    opening: Opening = Opening()
    include: frozenset[str] = frozenset()  # of rules.INCLUDABLE
    filter: RecordFilter | None = None
    strict: bool = False
    keep_going: bool = False  # leave out an input that fails, and list it in the account
    rejects: Writable | None = None  # gets every reject. The caller then applies `strict` itself
    jobs: int | None = None
    scheduler: str | None = None
    warn_of_doubles: bool = False  # of inputs that hold the same captures, where each would count


def scan(
    sources: Iterable[Input], options: ScanOptions, sink: Sink[Any], account: Account | None = None
) -> Account:
    """Give the sink the records of files, folders, URLs and pipes, and book them in the account."""
    account = account or Account()
    keep_freed_memory()
    found = list(chain.from_iterable(_expanded(source, options) for source in sources))
    names = [source for source in found if isinstance(source, str)]
    if not options.keep_going:
        inputs.total_size(names)  # a missing file fails now, and not after hours of work
    doubles = Doubles(len(found) if options.warn_of_doubles else 0)
    with closing(_receipts(found, options, sink, doubles.sample_size)) as receipts:
        so_far: list[Receipt] = []  # of the input that is under way
        for receipt in receipts:
            so_far.append(receipt)
            is_last = _ends_input(receipt)
            if is_last and not _book(so_far, options, account):
                so_far = []
            # Results wait only while their input may yet be left out.
            for position in range(len(so_far) if is_last or not options.keep_going else 0):
                for result in so_far[position].results:
                    sink.merge(result)
                so_far[position] = so_far[position]._replace(results=())
            if is_last:
                doubles.add(receipt.part.name, [each.sample for each in so_far])
                so_far = []
                if sink.per_input:
                    sink.end_input(account)
    doubles.warn(account)
    return account


def leave_out(name: str, error: InputError, options: ScanOptions, account: Account) -> None:
    """An input has failed. That ends the run, except under `keep_going`."""
    if not options.keep_going or isinstance(error, reading.StrictError):
        raise error
    messages.say(f"error: {error} (left out)")
    account.failed.append(shown(name))


def _expanded(source: Input, options: ScanOptions) -> Sequence[Input]:
    if isinstance(source, Opened):
        return [source]
    return find_indexes([source], input_format=options.opening.format)


def _receipts(
    sources: list[Input], options: ScanOptions, sink: Sink[Any], sample_size: int
) -> Generator[Receipt, None, None]:
    """One for each part, in the inputs' order. Closing this ends the workers."""
    judge = Judge(sink.wants, options.include, options.filter)
    rejects = (options.strict and not options.rejects, options.rejects is not None)
    task = Task((), sink.recipe(), sink.space, judge, options.opening, *rejects, options.keep_going)
    task = task._replace(sample_size=sample_size)
    files = [name for name in sources if isinstance(name, str) and os.path.isfile(name)]
    with messages.progress(inputs.total_size(files) if files == sources else None) as bar:
        advance = bar if messages.shows_progress() else None
        for shareable, group in groupby(sources, planning.is_shareable):
            some = list(group)
            if shareable:
                yield from _share(list(map(str, some)), task, options, sink, advance)
                continue
            if options.scheduler:
                messages.warn("a pipe is read here, since the cluster cannot see it", once="pipe")
            # For what is open already, a thread would only fight its producer for the GIL.
            ahead = (options.jobs or usable_cores()) > 1 and not isinstance(some[0], Opened)
            with open_pool(1, None, advance):
                here = task._replace(parts=tuple(map(parts.whole, some)), read_ahead=ahead)
                yield from _run_here(here, sink)


def _share(
    names: list[str],
    task: Task,
    options: ScanOptions,
    sink: Sink[Any],
    advance: messages.Advance | None,
) -> Iterator[Receipt]:
    largest = _LARGEST_STREAMED_TASK if sink.streams else planning.LARGEST_TASK
    cuts = not sink.stops_early
    if options.scheduler:
        names = [name if is_url(name) else os.path.abspath(name) for name in names]
        with open_pool(1, options.scheduler) as pool:

            def run(bundles: Iterable[tuple[Part, ...]]) -> Iterator[list[Receipt]]:
                for parcel in pool.map(run_remotely, _tasks(task, sink, bundles)):
                    receipts: list[Receipt] = unpacked(parcel, sink.space.folder)
                    if advance:
                        advance(sum(planning.stored_size(each.part) for each in receipts))
                    yield receipts

            yield from _checked(run, planning.plan(names, pool.width, task.opening, largest, cuts))
        return
    jobs = options.jobs or usable_cores()
    is_big = sum(map(planning.weight, names)) >= 2 * planning.SMALLEST_TASK
    plan = planning.plan(names, jobs if is_big else 1, task.opening, largest, cuts)
    width = min(jobs if is_big else 1, len(plan))
    space = sink.space._replace(memory=sink.space.memory // width)
    task = task._replace(space=space, read_ahead=is_big and jobs > width)
    with open_pool(width, None, advance) as pool:
        if width == 1:
            for bundle in _tasks(task, sink, plan):
                yield from _run_here(bundle, sink)
            return
        late = planning.stragglers(plan, width)
        yield from _checked(lambda some: pool.map(run_task, _tasks(task, sink, some, late)), plan)


def _tasks(
    task: Task, sink: Sink[Any], bundles: Iterable[tuple[Part, ...]], late: Container[object] = ()
) -> Iterator[Task]:
    for bundle in bundles:
        ahead = task.read_ahead or bundle in late
        yield task._replace(parts=bundle, recipe=sink.recipe(), read_ahead=ahead)


def _run_here(task: Task, sink: Sink[Any]) -> list[Receipt]:
    apart = task.keep_going or (sink.per_input and len(task.parts) > 1)
    return run_task(task, sink if sink.streams and not apart else None)


def _checked(run: _Run, plan: list[tuple[Part, ...]]) -> Iterator[Receipt]:
    """A part that was read under a wrong guess is read again."""
    before: Receipt | None = None
    for receipt in chain.from_iterable(run(plan)):
        if receipt.part.start and before:
            if before.error:
                continue  # its input has ended
            part = receipt.part._replace(legend=before.last_legend, start=before.next_start or 0)
            if part != receipt.part:
                [[receipt]] = run([(part,)])
        yield (before := receipt)


def _ends_input(receipt: Receipt) -> bool:
    part = receipt.part
    return bool(receipt.error) or not part.stamp or part.end == part.stamp.size


def _book(receipts: list[Receipt], options: ScanOptions, account: Account) -> bool:
    """Add a whole input to the account, as if one process had read it. False if it is left out."""
    first, own, starts = receipts[0], Account(), [0]
    try:
        inputs.check_stamp(first.part.name, first.part.stamp)
        for receipt in receipts:
            if isinstance(receipt.error, reading.LineError):
                raise receipt.error.shifted(starts[-1])
            if receipt.error:
                raise receipt.error
            own.add(receipt.account, starts[-1])
            starts.append(starts[-1] + receipt.lines)
        if first.part.end is not None:
            open_line = starts[-1] if receipts[-1].ends_open else None
            reading.close_input(own, first.place, first.head, open_line)
    except InputError as error:
        leave_out(first.part.name, error, options, account)
        return False
    account.add(own)
    for receipt, lines_before in zip(receipts, starts, strict=False):
        if receipt.rejects and options.rejects:
            _copy_rejects(receipt.rejects.drain(), lines_before, options.rejects)
    return True


def _copy_rejects(chunks: Iterable[bytes], lines_before: int, out: Writable) -> None:
    for line in chain.from_iterable(map(lines.split_lines, lines.line_blocks(chunks))):
        place, _, rest = line.partition(b"\t")
        name, _, number = place.rpartition(b":")
        out.write(b"%b:%d\t%b\n" % (name, int(number) + lines_before, rest))

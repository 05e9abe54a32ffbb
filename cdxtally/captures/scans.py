"""Reads many indexes in workers, and accounts for each input as if one process had read it."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from typing import Generic, NamedTuple, TypeVar

from cdxtally import messages
from cdxtally.captures import planning, reader
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening
from cdxtally.captures.formats.columns import Layout
from cdxtally.captures.parts import Part
from cdxtally.errors import InputError
from cdxtally.execution.workers import Pool, open_pool
from cdxtally.io import inputs
from cdxtally.names import is_url

Result = TypeVar("Result")


class Task(NamedTuple):
    parts: tuple[Part, ...]
    width: int = 1  # processes that share the run's memory
    in_worker: bool = False
    remote: bool = False  # on a machine that does not see our temporary folder
    read_ahead: bool = False  # there is a core to spare for inflating


class Scan(NamedTuple):
    """What became of one part's lines."""

    part: Part
    account: Account
    place: str
    lines: int
    last_legend: Layout | None
    head: bytes
    ends_open: bool
    error: InputError | None


class Done(NamedTuple, Generic[Result]):
    """What a task sends back: a scan for each part that it came to, and its own result."""

    scans: list[Scan]
    result: Result


class Step(NamedTuple, Generic[Result]):
    result: Result
    finished: list[list[Scan]]  # the inputs that this task ended, each with all its parts


@contextmanager
def scanning(part: Part, index: reader.IndexReader, scans: list[Scan]) -> Iterator[None]:
    """Around the reading of a part. Appends its scan, which holds any failure of the input."""
    error = None
    try:
        yield
        if part.end is None:  # judged here, so that the task can drop what it gathered
            index.close()
    except InputError as failure:
        error = failure
    index.account.rejects_file = None
    head = index.head if part.end and not part.start else b""
    ending = (index.number, index.parser.legend, head, index.ends_open)
    scans.append(Scan(part, index.account, index.place, *ending, error))


def joined(scans: Sequence[Scan]) -> Account:
    """One input's account from the scans of its parts. Raises what made the input fail."""
    account, lines = Account(), 0
    for scan in scans:
        if isinstance(scan.error, reader.LineError):
            raise scan.error.shifted(lines)
        if scan.error:
            raise scan.error
        account.add(scan.account, lines)
        lines += scan.lines
    if scans[0].part.end is not None:
        open_line = lines if scans[-1].ends_open else None
        reader.close_input(account, scans[0].place, scans[0].head, open_line)
    return account


def scan_inputs(
    names: Sequence[str],
    work: Callable[[Task], Done[Result]],
    opening: Opening,
    jobs: int,
    scheduler: str | None = None,
    largest_task: int = planning.LARGEST_TASK,
) -> Generator[Step[Result], None, None]:
    """Run `work`, which must pickle, on all the inputs. The steps come in the inputs' order.

    Close the generator when you stop early, which ends the workers.
    """
    known = all(map(os.path.isfile, names))
    with messages.progress(inputs.total_size(names) if known else None) as bar:
        advance = bar if messages.shows_progress() else None
        for shareable, group in groupby(names, planning.is_shareable):
            some = list(group)
            if scheduler and shareable:
                some = [name if is_url(name) else os.path.abspath(name) for name in some]
                with open_pool(1, scheduler) as pool:
                    planned = planning.plan(some, pool.width, opening, largest_task)
                    tasks = [Task(parts, in_worker=True, remote=True) for parts in planned]
                    yield from _steps(pool, work, tasks, advance)
                continue
            if scheduler:
                messages.warn("a pipe is read here, since the cluster cannot see it", once="pipe")
            is_big = sum(map(planning.weight, some)) >= 2 * planning.SMALLEST_TASK
            width = jobs if shareable and is_big else 1
            planned = planning.plan(some, width, opening, largest_task)
            width = min(width, len(planned))
            task = Task((), width, in_worker=width > 1, read_ahead=is_big and jobs > width)
            with open_pool(width, None, advance) as pool:
                yield from _steps(pool, work, [task._replace(parts=p) for p in planned], None)


def _steps(
    pool: Pool,
    work: Callable[[Task], Done[Result]],
    tasks: list[Task],
    advance: messages.Advance | None,
) -> Iterator[Step[Result]]:
    so_far: list[Scan] = []  # of the big file that is under way
    with_next = pairwise([*tasks, Task((Part(""),))])
    for (task, following), done in zip(with_next, pool.map(work, tasks), strict=True):
        if advance:
            advance(sum(map(_stored_size, task.parts)))
        part = task.parts[0]
        if part.end is None:
            yield Step(done.result, [[scan] for scan in done.scans])
            continue
        if part.start and not so_far:
            continue  # an earlier part has failed
        if part.start and (legend := so_far[-1].last_legend) != part.legend:
            # A legend inside the file has proved the guess wrong.
            [done] = pool.map(work, [task._replace(parts=(part._replace(legend=legend),))])
        so_far += done.scans
        is_last = so_far[-1].error is not None or not following.parts[0].start
        yield Step(done.result, [so_far] if is_last else [])
        if is_last:
            so_far = []


def _stored_size(part: Part) -> int:
    if part.end is not None:
        return part.end - part.start
    return os.path.getsize(part.name) if os.path.isfile(part.name) else 0

"""Hands the counted records of many indexes to workers, big files in parts."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from cdxtally.captures import reader
from cdxtally.captures.account import Account
from cdxtally.captures.capture import Capture
from cdxtally.captures.containers import Opening, Section
from cdxtally.captures.dates import within
from cdxtally.captures.parts import Part
from cdxtally.captures.scans import Done, Scan, Task, joined, scan_inputs, scanning
from cdxtally.compare.scope import EVERYTHING, Scope, scope_from
from cdxtally.execution import workers
from cdxtally.execution.budget import usable_cores
from cdxtally.io import inputs

Result = TypeVar("Result")
Record = tuple[str, Capture]  # with its year
Indexes = Sequence[str] | Section  # names, or the text of a pipe that is open already
_MEMO = 10_000
_LARGEST_TASK = 256 << 20  # what a task sends back must stay small


class Reading(NamedTuple):
    """Which records to take, and who reads them."""

    scope: Scope = EVERYTHING
    include: frozenset[str] = frozenset()
    strict: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    tmp_dir: str | None = None

    @property
    def workers(self) -> int:
        return self.jobs or usable_cores()


def reading_from(args: argparse.Namespace) -> Reading:
    strict = getattr(args, "strict", False)
    how = (strict, args.jobs, args.scheduler, args.tmp_dir)
    return Reading(scope_from(args), frozenset(args.include), *how)


def scan_indexes(
    indexes: Indexes,
    collect: Callable[[Iterable[Record]], Result],
    reading: Reading,
    account: Account | None = None,
) -> Iterator[Result]:
    """What `collect` makes of each task's records. It runs in a worker, and so must pickle.

    Without an account, rejects are reported as warnings.
    """
    total = account or Account()
    if isinstance(indexes, Section):
        scans: list[Scan] = []
        result = collect(_records(Part(indexes.place), [indexes], reading, scans))
        total.add(joined(scans))
        yield result
    else:
        inputs.total_size(indexes)  # a missing file fails now, and not after hours of work
        work, opening = partial(_run_task, collect, reading), Opening(tmp_dir=reading.tmp_dir)
        where = (reading.workers, reading.scheduler, _LARGEST_TASK)
        with closing(scan_inputs(indexes, work, opening, *where)) as steps:
            for result, finished in steps:
                for parts in finished:
                    total.add(joined(parts))
                yield result
    if account is None:
        total.warn()


def _run_task(
    collect: Callable[[Iterable[Record]], Result], reading: Reading, task: Task
) -> Done[Result]:
    scans: list[Scan] = []
    opening = Opening(tmp_dir=reading.tmp_dir).on_this_machine()

    def records() -> Iterator[Record]:
        for part in task.parts:
            sections = reader.part_sections(part, opening, workers.report_progress)
            yield from _records(part, sections, reading, scans)
            if scans[-1].error:
                break

    return Done(scans, collect(records()))


def _records(
    part: Part, sections: Iterable[Section], reading: Reading, scans: list[Scan]
) -> Iterator[Record]:
    """One part's records within the scope. Its scan is appended afterwards, with any error."""
    index = reader.IndexReader(sections, Account(reading.strict), legend=part.legend)
    scope = reading.scope
    takes_host, has_dates = lru_cache(_MEMO)(scope.takes_host), scope.has_dates
    with scanning(part, index, scans):
        for capture, host, month in index.counted(reading.include):
            in_time = not has_dates or within(capture.timestamp, scope.start, scope.end)
            if in_time and takes_host(host):
                yield month[:4], capture
